"""The codecs that can be written, and what the user asks of them."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import av

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.formats import SUBSAMPLINGS, Format, Pixels
from vfi_jax.video.write.storage import Metadata

ALIASES = {"h265": "hevc", "jpeg": "mjpeg", "jpg": "mjpeg", "tif": "tiff"}
# For an encoder that is not listed here: a rate factor, or else bits for each pixel.
OTHER_CRF, OTHER_BITS_PER_PIXEL = 10, 0.4


@dataclasses.dataclass(frozen=True)
class EncoderSettings:
    """The flags of the same names."""

    codec: str | None = None
    crf: float | None = None
    pix_fmt: str | None = None
    codec_options: str | None = None

    def options(self) -> dict[str, str]:
        """A value may hold commas, as long as no `name=` follows them."""
        pairs = re.split(r",(?=[\w-]+(?::v)?=)", self.codec_options) if self.codec_options else []
        options = {}
        for name, equals, value in (pair.partition("=") for pair in pairs):
            if not (name and equals):
                raise VfiError(f"--codec_options must be k=v,k=v, not {self.codec_options!r}")
            options[name.removesuffix(":v")] = value
        if quantiser := options.pop("q", options.pop("qscale", None)):  # ffmpeg's -q:v
            options |= {"qmin": quantiser, "qmax": quantiser}
        return options

    def pixel_format(self) -> str | None:
        """FFmpeg's full name for `pix_fmt`."""
        try:
            name = self.pix_fmt and av.VideoFormat(self.pix_fmt).name
        except ValueError as error:
            raise VfiError(f"unknown --pix_fmt {self.pix_fmt!r}; try yuv420p") from error
        if name and not _is_plain(name):
            raise VfiError(f"--pix_fmt={name} is not written; try yuv420p")
        return name or None


@dataclasses.dataclass(frozen=True)
class Codec:
    name: str
    encoder: str
    pix_fmts: str
    """A pattern for the encoder's pixel formats that players can be expected to read."""
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    crf: int | None = None
    """A visually lossless default."""
    max_crf: int = 0
    reorders: int = 0
    """By how many frames decoding may run ahead of display."""
    bits_per_pixel: float = 0
    """For an encoder that goes by a bit rate."""
    is_bt601: bool = False
    """Whether its YUV is always that, whatever a container says."""

    @property
    def canonical_name(self) -> str:
        return av.Codec(self.encoder, "w").canonical_name

    def all_pix_fmts(self) -> list[str]:
        listed = av.Codec(self.encoder, "w").video_formats
        names = [format.name for format in listed] if listed else sorted(av.video.format.names)
        return list(filter(_is_plain, names))

    def usual_pix_fmts(self) -> dict[Pixels, str]:
        """What it can store, with FFmpeg's name for the form that the encoder wants."""
        names = [name for name in self.all_pix_fmts() if re.fullmatch(self.pix_fmts, name)]
        names.sort(key=lambda name: (name != Pixels.of(name).name, name.startswith("yuvj")))
        return {Pixels.of(name): name for name in reversed(names)}

    def holds(self, in_container: Metadata) -> Metadata:
        if self.is_bt601:
            return in_container & ~Metadata.COLOUR_TAGS
        return (
            in_container | Metadata.HDR if self.options.keys() & _HDR_PARAMETERS else in_container
        )

    def check_options(self, asked: Mapping[str, str]) -> None:
        if unknown := asked.keys() - _option_table(self.encoder).keys():
            raise VfiError(f"--codec_options: {self.encoder} has no option {min(unknown)!r}")

    def options_for(
        self, format: Format, crf: float | None, asked: Mapping[str, str]
    ) -> dict[str, str]:
        options = dict(self.options)
        if self.crf is not None and (crf is not None or not asked.keys() & {"b", "qp"}):
            options["crf"] = f"{self.crf if crf is None else crf:g}"
        lists = options.keys() & _HDR_PARAMETERS.keys()
        for key in lists:
            options[key] = ":".join([options[key], *_hdr_parameters(format, *_HDR_PARAMETERS[key])])
        if self.name == "prores":
            options["profile"] = "4444" if format.pixels.chroma == (1, 1) else "hq"
        if self.name == "hevc" and crf == 0:
            options["x265-params"] += ":lossless=1"
        if self.name == "h264" and crf == 0:
            options["qp"] = "0"  # Above 8 bits, a rate factor of zero still loses.
            del options["crf"]
        if self.name == "vp9" and crf == 0:
            options["lossless"] = "1"
        if format.chroma_location and format.pixels.chroma != (1, 1):
            options["chroma_sample_location"] = format.chroma_location
        extended = {key: f"{options[key]}:{asked[key]}" for key in lists & asked.keys()}
        return {**options, **asked, **extended}


# x264 is told its threads and to ignore the processor: a chunk must not depend on the machine.
# Short look-aheads bound the memory at 4K; a chunk is too short to gain from long ones.
H264 = Codec(
    "h264",
    "libx264",
    r"yuv4(20|22|44)p(10le)?",
    {
        "preset": "fast",
        "x264-params": "stitchable=1:cpu-independent=1:threads=4:rc-lookahead=5:sync-lookahead=0",
    },
    crf=14,
    max_crf=51,
    reorders=2,
)
HEVC = Codec(
    "hevc",
    "libx265",
    r"yuv4(20|22|44)p(1[02]le)?",
    {"preset": "fast", "x265-params": "log-level=none:open-gop=0:rc-lookahead=4:bframes=3:ref=2"},
    crf=14,
    max_crf=51,
    reorders=2,
)
AV1 = Codec(
    "av1",
    "libsvtav1",
    r"yuv420p(10le)?",
    {"preset": "8", "svtav1-params": "lookahead=16"},
    crf=18,
    max_crf=63,
)
VP9 = Codec(
    "vp9",
    "libvpx-vp9",
    r"yuv4(20|22|44)p(1[02]le)?|yuva420p",
    {"cpu-used": "4", "row-mt": "1", "lag-in-frames": "16"},
    crf=15,
    max_crf=63,
)
PRORES = Codec("prores", "prores_ks", r"yuv(422|a?444)p10le")
FFV1 = Codec("ffv1", "ffv1", r"(yuva?\d+p|gbra?p|gray)(\d+le)?|bgr[0a]", {"level": "3"})
CODECS = (H264, HEVC, AV1, VP9, PRORES, FFV1)

PNG = Codec("png", "png", r"rgb(24|48be)|rgba(64be)?|gray(16be)?", {"compression_level": "3"})
JPEG = Codec("mjpeg", "mjpeg", r"yuvj4\d\dp", {"qmin": "2", "qmax": "2"}, is_bt601=True)
WEBP = Codec("webp", "libwebp", r"bgra|yuva?420p", {"quality": "90"}, is_bt601=True)
# When lossless, `quality` is effort.
LOSSLESS_WEBP = Codec("webp", "libwebp", "bgra", {"lossless": "1", "quality": "25"})
BMP = Codec("bmp", "bmp", r"bgra|bgr24")
DPX = Codec("dpx", "dpx", r"gray(16be)?|rgb(24|48be)|rgba(64be)?|gbrp1[02]be")
EXR = Codec("exr", "exr", r".*f32le", {"compression": "zip1", "format": "float"})
HALF_EXR = dataclasses.replace(EXR, options={**EXR.options, "format": "half"})


def find_codec(name: str) -> Codec:
    """One of the codecs above, or any other video encoder that PyAV has."""
    wanted = ALIASES.get(name.lower(), name.lower())
    for codec in (*CODECS, PNG, JPEG):
        if wanted in (codec.name, codec.encoder):
            return codec
    try:
        encoder = av.Codec(wanted, "w")
    except ValueError:
        encoder = None
    if encoder is None or encoder.type != "video":
        names = ", ".join(codec.name for codec in CODECS)
        raise VfiError(f"unknown codec {name!r}; choose from {names}, or name an encoder of PyAV")
    crf = _option_table(encoder.name).get("crf")
    return Codec(
        encoder.name,
        encoder.name,
        ".*",
        crf=OTHER_CRF if crf else None,
        max_crf=int(min(crf.max, 63)) if crf else 0,
        bits_per_pixel=OTHER_BITS_PER_PIXEL,
    )


def _option_table(encoder: str) -> dict[str, Any]:
    options = av.CodecContext.create(encoder, "w").supported_options
    return {option.name: option for option in (*options.generic, *options.private)}


def _is_plain(pix_fmt: str) -> bool:
    """Whether it holds whole samples of 8 bits or more: no palette, mosaic or hardware handle."""
    format = av.VideoFormat(pix_fmt, 64, 64)
    if format.has_palette or format.is_bayer or not format.components:
        return False
    pixels = Pixels.of(pix_fmt)
    is_whole = min(part.bits for part in format.components) >= 8
    return is_whole and pixels.chroma in SUBSAMPLINGS and (pixels.bits <= 16 or pixels.is_float)


# For each encoder's parameter list: its names for the two kinds of HDR metadata, and whether it
# counts in the bitstream's whole units.
_HDR_PARAMETERS = {
    "x264-params": ("mastering-display", "cll", True),
    "x265-params": ("master-display", "max-cll", True),
    "svtav1-params": ("mastering-display", "content-light", False),
}


def _hdr_parameters(format: Format, display_key: str, light_key: str, whole: bool) -> list[str]:
    def pair(values: tuple, units: int) -> str:
        return ",".join(str(round(v * units) if whole else float(v)) for v in values)

    parameters = []
    if display := format.mastering:
        points = {"G": display.green, "B": display.blue, "R": display.red, "WP": display.white}
        colours = "".join(f"{name}({pair(point, 50_000)})" for name, point in points.items())
        nits = pair((display.brightest, display.darkest), 10_000)
        parameters.append(f"{display_key}={colours}L({nits})")
    if format.light_levels:
        parameters.append(f"{light_key}={format.light_levels[0]},{format.light_levels[1]}")
    return parameters
