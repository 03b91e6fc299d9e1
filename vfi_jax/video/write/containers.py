"""The containers that video is written in, and what each can hold."""

import dataclasses
from collections.abc import Mapping

from vfi_jax.video.write.codecs import AV1, FFV1, H264, HEVC, PRORES, VP9, Codec
from vfi_jax.video.write.storage import Metadata


@dataclasses.dataclass(frozen=True)
class Container:
    muxer: str
    defaults: tuple[Codec, ...]
    others: tuple[Codec, ...]
    """Listed codecs that it takes when they are asked for."""
    copies: str
    """A pattern for the sound and subtitle codecs that players read from it."""
    sound_encoder: str
    text_encoder: str | None
    holds: Metadata
    options: Mapping[str, str]
    films: str = ".*"
    """A pattern for the video codecs that it can name. The muxer has the last word."""
    is_for_delivery: bool = False
    """Whether it goes to browsers, phones and disc players, which show only 4:2:0."""

    @property
    def is_quicktime(self) -> bool:
        return self.muxer in ("mp4", "mov")

    @property
    def is_matroska(self) -> bool:
        return self.muxer in ("matroska", "webm")


_BASICS = Metadata.COLOUR_TAGS | Metadata.ASPECT
_RICH = _BASICS | Metadata.HDR | Metadata.SPHERICAL

MOV = Container(
    "mov",
    defaults=(H264, HEVC, PRORES),
    others=(FFV1,),
    copies=r"aac|mp3|e?ac3|alac|pcm_[suf]\d+([lb]e)?|mov_text",
    sound_encoder="aac",
    text_encoder="mov_text",
    holds=_RICH | Metadata.AMBIENT | Metadata.ROTATION | Metadata.PLAIN_STEREO,
    options={"movflags": "+faststart"},
)
MP4 = dataclasses.replace(
    MOV,
    muxer="mp4",
    defaults=(H264, HEVC),
    others=(AV1, VP9, FFV1),
    copies=r"aac|mp3|e?ac3|alac|flac|opus|dts|mov_text|dvd_subtitle",
    is_for_delivery=True,
)
MKV = Container(
    "matroska",
    defaults=(H264, HEVC, FFV1),
    others=(AV1, VP9, PRORES),
    copies=".*",
    sound_encoder="aac",
    text_encoder="ass",
    holds=_RICH | Metadata.ANY_STEREO,
    options={"write_crc32": "0"},  # Checksums would have to be redone as the header is completed.
)
WEBM = Container(
    "webm",
    defaults=(VP9, AV1),
    others=(),
    copies="opus|vorbis|webvtt",
    sound_encoder="libopus",
    text_encoder="webvtt",
    holds=_RICH | Metadata.PLAIN_STEREO,
    options=MKV.options,
    is_for_delivery=True,
)
TS = Container(
    "mpegts",
    defaults=(H264, HEVC),
    others=(),
    copies=r"aac(_latm)?|mp[23]|e?ac3|dts|opus|truehd|dvb_(subtitle|teletext)",
    sound_encoder="aac",
    text_encoder=None,
    holds=_BASICS,
    options={"max_delay": "700000"},
    films=r"h264|hevc|vvc|mpeg[12]video|mpeg4",
)
BLU_RAY = dataclasses.replace(
    TS,
    copies=r"e?ac3|dts|truehd|pcm_bluray|hdmv_pgs_subtitle",
    sound_encoder="ac3",
    options={**TS.options, "mpegts_m2ts_mode": "1"},
    films=r"h264|hevc|mpeg2video",
    is_for_delivery=True,
)

CONTAINERS = {
    ".mp4": MP4,
    ".m4v": MP4,
    ".mov": MOV,
    ".mkv": MKV,
    ".webm": WEBM,
    ".ts": TS,
    ".mts": TS,
    ".m2ts": BLU_RAY,
}
