"""The video codecs that can be written, and the containers that take them."""

import dataclasses
import re
from collections.abc import Mapping

import av

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.formats import Format, Pixels


@dataclasses.dataclass(frozen=True)
class Codec:
    name: str
    encoder: str
    packings: str
    """A pattern for the encoder's pixel formats that players can be expected to read."""
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    crf: int | None = None
    """A visually lossless default."""
    max_crf: int = 0
    reorders: int = 0
    """By how many frames decoding may run ahead of display."""

    def holds(self) -> dict[Pixels, str]:
        """What it can store, with FFmpeg's name for the form that the encoder wants."""
        names = (format.name for format in av.Codec(self.encoder, "w").video_formats or ())
        return {Pixels.of(name): name for name in names if re.fullmatch(self.packings, name)}

    def options_for(self, format: Format, crf: float | None) -> dict[str, str]:
        options = dict(self.options)
        if self.crf is not None:
            options["crf"] = f"{self.crf if crf is None else crf:g}"
        for key in options.keys() & _HDR_PARAMETERS.keys():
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
        return options


# Short look-aheads bound the memory at 4K; a chunk is too short to gain from long ones.
H264 = Codec(
    "h264",
    "libx264",
    r"yuv4(20|22|44)p(10le)?",
    {"preset": "fast", "x264-params": "stitchable=1:rc-lookahead=10"},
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
PNG = Codec("png", "png", r"rgb(24|48be)|rgba(64be)?|gray(16be)?", {"compression_level": "3"})

CODECS = (H264, HEVC, AV1, VP9, PRORES, FFV1)


@dataclasses.dataclass(frozen=True)
class Container:
    muxer: str
    defaults: tuple[Codec, ...]
    others: tuple[Codec, ...]
    """Codecs that it takes when they are asked for."""
    copies: str
    """A pattern for the sound and subtitle codecs that players read from it."""
    sound_encoder: str
    text_encoder: str | None
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @property
    def is_quicktime(self) -> bool:
        return self.muxer in ("mp4", "mov")

    @property
    def is_matroska(self) -> bool:
        return self.muxer in ("matroska", "webm")


_INDEX_FIRST = {"movflags": "+faststart"}
# Checksums would have to be redone when the header is completed.
_NO_CHECKSUMS = {"write_crc32": "0"}
_MP4_TRACKS = r"aac|mp3|e?ac3|alac|flac|opus|dts|mov_text|dvd_subtitle"
_MOV_TRACKS = r"aac|mp3|e?ac3|alac|pcm_[suf]\d+([lb]e)?|mov_text"
_TS_TRACKS = r"aac(_latm)?|mp[23]|e?ac3|dts|opus|truehd|dvb_(subtitle|teletext)"

MP4 = Container("mp4", (H264, HEVC), (AV1, VP9, FFV1), _MP4_TRACKS, "aac", "mov_text", _INDEX_FIRST)
MOV = Container("mov", (H264, HEVC, PRORES), (FFV1,), _MOV_TRACKS, "aac", "mov_text", _INDEX_FIRST)
MKV = Container(
    "matroska", (H264, HEVC, FFV1), (AV1, VP9, PRORES), ".*", "aac", "ass", _NO_CHECKSUMS
)
WEBM = Container("webm", (VP9, AV1), (), "opus|vorbis|webvtt", "libopus", "webvtt", _NO_CHECKSUMS)
TS = Container("mpegts", (H264, HEVC), (), _TS_TRACKS, "aac", None, {"max_delay": "700000"})

CONTAINERS = {
    ".mp4": MP4,
    ".m4v": MP4,
    ".mov": MOV,
    ".mkv": MKV,
    ".webm": WEBM,
    ".ts": TS,
    ".mts": TS,
    ".m2ts": TS,
}


def find_codec(name: str) -> Codec:
    for codec in CODECS:
        if name.lower().replace("h265", "hevc") in (codec.name, codec.encoder):
            return codec
    raise VfiError(f"unknown codec {name!r}; choose from {', '.join(c.name for c in CODECS)}")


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
