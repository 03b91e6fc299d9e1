"""Chooses the output for a name, and writes a small video plainly."""

import dataclasses
import itertools
import os
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from vfi_jax.errors import VfiError
from vfi_jax.methods.planes import Planes
from vfi_jax.outputs import OutputFile
from vfi_jax.video.clock import Timed
from vfi_jax.video.ffmpeg.formats import MATRIX_RGB, Format, Pixels
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.ffmpeg.sequence import Pattern
from vfi_jax.video.read.file import FileSource
from vfi_jax.video.read.source import Source
from vfi_jax.video.timeline import Timeline, TimeMap
from vfi_jax.video.write import codecs, gif, muxed, png, webp
from vfi_jax.video.write.codecs import Codec, EncoderSettings, find_codec
from vfi_jax.video.write.containers import CONTAINERS, Container
from vfi_jax.video.write.destination import Destination
from vfi_jax.video.write.encoding import Encoding, best_encoding, is_playable
from vfi_jax.video.write.images import ImageOutput, TiffOutput
from vfi_jax.video.write.output import Output
from vfi_jax.video.write.storage import Metadata
from vfi_jax.video.write.tracks import Tracks
from vfi_jax.video.write.y4m import Y4mOutput

# Keeps a rate within the 32 bits that FFmpeg has for it. Frames still get their own times.
MAX_DENOMINATOR = 10_010
ANIMATIONS = {".gif": gif.DELAYS, ".webp": webp.DELAYS, ".apng": png.DELAYS, ".png": png.DELAYS}
SUFFIXES = (*CONTAINERS, *ANIMATIONS, ".y4m")
FOLDER_DIGITS = 8
# The kinds of numbered images, by suffix, with what each holds. TIFF is not FFmpeg's to encode.
IMAGES: dict[str, tuple[Codec | None, Metadata]] = {
    ".png": (codecs.PNG, png.HOLDS),
    ".jpg": (codecs.JPEG, Metadata.ASPECT | Metadata.ICC_PROFILE),
    ".tif": (None, Metadata.ICC_PROFILE),
    ".exr": (codecs.EXR, Metadata.NONE),
    ".dpx": (codecs.DPX, Metadata.ASPECT),
    ".bmp": (codecs.BMP, Metadata.NONE),
    ".webp": (codecs.WEBP, Metadata.NONE),
}
IMAGE_ALIASES = {".jpeg": ".jpg", ".mjpeg": ".jpg", ".tiff": ".tif", ".libwebp": ".webp"}
# A GIF's pixel is clear or opaque. That is fair for soft edges, which are less than this share.
MAX_TRANSLUCENT_IN_GIF = 1 / 3


@dataclasses.dataclass(frozen=True)
class Film:
    """What an output is chosen for."""

    format: Format
    rate: Fraction
    codec: str | None = None
    is_lossless: bool = False


def check_choices(destination: Destination, settings: EncoderSettings) -> None:
    """Refuses what can be refused without looking at the input."""
    name, kind = destination.name, destination.kind
    settings.options()
    settings.pixel_format()
    if container := CONTAINERS.get(kind):
        codec = find_codec(settings.codec) if settings.codec else container.defaults[0]
        if codec in codecs.CODECS and codec not in container.defaults + container.others:
            raise _cannot_hold(name, kind, codec.name)
        return
    if kind not in (*SUFFIXES, "/"):
        raise VfiError(
            f"{name}: end the name in {', '.join(SUFFIXES)}; for numbered images, end it in / "
            "or give a pattern such as name_%04d.png"
        )
    if settings.crf is not None or (settings.codec and kind != "/"):
        raise VfiError(f"{name}: --codec and --crf apply to {', '.join(CONTAINERS)} only")
    image = _asked_image(destination, settings) if kind == "/" else None
    if settings.codec_options and (kind in (".gif", ".y4m") or image == ".tif"):
        raise VfiError(f"{name}: its encoder takes no --codec_options")
    if settings.pix_fmt and (kind in (".gif", ".webp") or image == ".webp"):
        raise VfiError(f"{name}: its encoder takes no --pix_fmt")


def needs_steady_rate(destination: Destination) -> bool:
    """Whether the output has no place for timestamps."""
    return destination.kind in (".y4m", "/")


def max_rate(destination: Destination) -> Fraction | None:
    """The most frames a second that browsers play from an animation."""
    delays = ANIMATIONS.get(destination.kind)
    return delays.max_rate if delays else None


def keeps_unused_alpha(destination: Destination, settings: EncoderSettings) -> bool:
    """Numbered images keep the channels of the source, if their kind has a place for alpha."""
    return destination.is_folder and _asked_image(destination, settings) != ".jpg"


def choose_output(
    destination: Destination, source: Source, timeline: Timeline, settings: EncoderSettings
) -> Output:
    name, kind, time_map = destination.name, destination.kind, timeline.time_map
    film = Film(source.format, timeline.rate, source.codec, source.is_lossless)
    tracks = None
    if isinstance(source, FileSource):
        with blame(source.name):
            tracks = Tracks(source, CONTAINERS.get(kind), time_map, timeline.rate)
    if kind == "/":
        output = _image_output(destination, film, settings)
    else:
        output = _file_output(name, kind, film, settings, tracks)
    if kind == ".gif":
        output.losses += _gif_alpha_losses(name, source, time_map)
    output.losses += [*(tracks.losses if tracks else ()), *source.losses]
    return output


def _file_output(
    name: str, kind: str, film: Film, settings: EncoderSettings, tracks: Tracks | None
) -> Output:
    if container := CONTAINERS.get(kind):
        encoding = _video_encoding(name, container, film, settings)
        if encoding.codec not in codecs.CODECS and not muxed.takes(container, encoding):
            raise _cannot_hold(name, kind, encoding.codec.name)
        return muxed.MuxedOutput(container, encoding, tracks)
    if kind == ".y4m":
        return Y4mOutput(film.format, film.rate, settings.pixel_format())
    if film.rate > (most := ANIMATIONS[kind].max_rate):
        raise VfiError(
            f"{name}: browsers play {kind} at {most} frames a second at most, "
            f"not {float(film.rate):.4g}; use --fps={most}"
        )
    if kind == ".gif":
        return gif.GifOutput(film.format)
    if kind == ".webp":
        return webp.WebpOutput(_still_encoding(name, codecs.WEBP, webp.HOLDS, film, settings))
    holds = png.HOLDS | Metadata.PLAYS
    return png.ApngOutput(_still_encoding(name, codecs.PNG, holds, film, settings))


def _video_encoding(
    name: str, container: Container, film: Film, settings: EncoderSettings
) -> Encoding:
    format, crf = film.format, settings.crf
    choices = [find_codec(settings.codec)] if settings.codec else None
    choices = choices or _default_codecs(container, film, settings)
    first = choices[0]
    if crf is not None and first.crf is None:
        raise VfiError(f"{name}: {first.name} takes no --crf")
    if crf is not None and not 0 <= crf <= first.max_crf:
        raise VfiError(f"{name}: --crf must be from 0 to {first.max_crf} for {first.name}")
    # To ask for no loss is to ask for the source's own pixels.
    delivers = container.is_for_delivery and crf != 0 and first is not codecs.FFV1
    is_plain = settings == EncoderSettings(settings.codec)
    is_own = film.is_lossless and first.name == film.codec
    if is_plain and is_own and (not delivers or is_playable(format.pixels)):
        choices, settings = choices[:1], dataclasses.replace(settings, crf=0)
    return best_encoding(
        name,
        format,
        film.rate.limit_denominator(MAX_DENOMINATOR),
        choices,
        container.holds,
        settings,
        delivers=delivers,
        global_header=container.muxer != "mpegts",
    )


def _default_codecs(container: Container, film: Film, settings: EncoderSettings) -> list[Codec]:
    choices, pix_fmt = list(container.defaults), settings.pixel_format()
    pixels = Pixels.of(pix_fmt) if pix_fmt else film.format.pixels
    if pixels.bits > 8 and codecs.H264 in choices:
        choices.append(choices.pop(choices.index(codecs.H264)))  # Little hardware plays it deep.
    if settings.crf is not None:
        return [codec for codec in choices if codec.crf is not None]
    # A lossless or editing codec was chosen on purpose.
    own = [codec for codec in choices if codec.name == film.codec]
    if own and (film.is_lossless or own[0] in (codecs.FFV1, codecs.PRORES)):
        return own + [codec for codec in choices if pix_fmt and codec not in own]
    return choices


def _cannot_hold(name: str, kind: str, codec: str) -> VfiError:
    takes = CONTAINERS[kind].defaults + CONTAINERS[kind].others
    names = ", ".join(each.name for each in takes)
    return VfiError(f"{name}: {kind} cannot hold {codec}; choose from {names}")


def _asked_image(destination: Destination, settings: EncoderSettings) -> str | None:
    """The kind of numbered image that the name or `--codec` asks for, as a suffix."""
    by_name = destination.pattern and destination.pattern.suffix
    by_codec = settings.codec and f".{settings.codec.lower()}"
    asked = {IMAGE_ALIASES.get(suffix, suffix) for suffix in (by_name, by_codec) if suffix}
    if len(asked) > 1 or not asked <= IMAGES.keys():
        choices = by_name[1:] if by_name else ", ".join(suffix[1:] for suffix in IMAGES)
        raise VfiError(f"{destination.name}: --codec for these images must be one of {choices}")
    return min(asked, default=None)


def _image_output(destination: Destination, film: Film, settings: EncoderSettings) -> Output:
    own = ".dpx" if film.codec == "dpx" else ".png"
    if film.format.pixels.is_float:
        own = ".tif" if film.codec == "tiff" else ".exr"
    suffix = _asked_image(destination, settings) or own
    pattern = destination.pattern or Pattern("", FOLDER_DIGITS, suffix)
    codec, holds = IMAGES[suffix]
    if codec is None:
        return TiffOutput(film.format, pattern, settings.pixel_format())
    return ImageOutput(_still_encoding(destination.name, codec, holds, film, settings), pattern)


def _still_encoding(
    name: str, codec: Codec, holds: Metadata, film: Film, settings: EncoderSettings
) -> Encoding:
    pixels = film.format.pixels
    if codec is codecs.EXR and pixels.bits <= (16 if pixels.is_float else 8):
        codec = codecs.HALF_EXR
    if codec is codecs.WEBP:
        # Lossy WebP is 4:2:0, so it is for what has been through that already.
        is_exact = pixels.chroma != (2, 2) and (film.is_lossless or film.codec != "webp")
        options = settings.options()
        if options.get("lossless", str(int(is_exact and "quality" not in options))) != "0":
            codec = codecs.LOSSLESS_WEBP
    rate = film.rate.limit_denominator(MAX_DENOMINATOR)
    return best_encoding(name, film.format, rate, [codec], holds, settings)


def _gif_alpha_losses(name: str, source: Source, time_map: TimeMap) -> list[str]:
    if not source.format.pixels.alpha or source.codec == "gif":
        return []
    share = source.translucent_share(time_map.origin, time_map.end) if source.files else None
    if share and share > MAX_TRANSLUCENT_IN_GIF:
        raise VfiError(
            f"{name}: a GIF cannot hold the partial transparency of {source.name}; "
            ".webp and .apng can"
        )
    return [] if share == 0 else ["the soft edges of its transparency"]


def write_rgb(
    path: str | os.PathLike[str],
    frames: Iterable[UInt8[np.ndarray, "height width 3"]],
    rate: Fraction | int,
    *,
    overwrite: bool = False,
) -> None:
    """Writes pictures as an animation, as y4m, or as 4:2:0 video that plays anywhere."""
    name, kind = os.fspath(path), Path(path).suffix.lower()
    if kind not in SUFFIXES:
        raise VfiError(f"{name}: end the name in {', '.join(SUFFIXES)}")
    guard, rate, frames = OutputFile(path, overwrite=overwrite), Fraction(rate), iter(frames)
    if (first := next(frames, None)) is None:
        raise VfiError(f"{name}: there are no frames to write")
    format = Format(first.shape[1], first.shape[0], Pixels("rgb"), MATRIX_RGB)
    settings = EncoderSettings(pix_fmt="yuv420p" if kind in CONTAINERS else None)
    output = _file_output(name, kind, Film(format, rate), settings, None)

    def planes(frame: np.ndarray) -> Planes:
        if (frame.dtype, frame.shape) != (np.uint8, (*first.shape[:2], 3)):
            wanted = f"uint8 [{format.height}, {format.width}, 3]"
            raise VfiError(f"{name}: frames must be {wanted}, not {frame.dtype} {frame.shape}")
        return tuple(np.moveaxis(frame, -1, 0))

    timed = (
        Timed(planes(np.asarray(frame)), index / rate, (index + 1) / rate)
        for index, frame in enumerate(itertools.chain([first], frames))
    )
    with guard.writing() as staged, blame(path):
        output.write(output.encode(timed), staged)
