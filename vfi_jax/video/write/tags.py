"""Sorts a file's tags by how an output can hold them."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from vfi_jax.video.write.containers import Container

# Tags that describe the old encoding, or that are made anew.
STALE = re.compile(
    r"encoder|encoding_tool|duration|bps|number_of_\w+|_statistics_\w+|alpha_mode|timecode"
    r"|vendor_id|major_brand|minor_version|compatible_brands|itunsmpb"
    r"|has(video|audio|metadata|keyframes|cuepoints)|canseektoend|metadatacreator"
    r"|(file|data|video|audio)size|last(keyframe)?(timestamp|location)",
    re.IGNORECASE,
)
# The tags for which FFmpeg's muxers have a box.
_IN_BOTH = "title|artist|album|date|comment|description|genre|copyright|location|creation_time"
BOXED = {
    "mov": f"{_IN_BOTH}|make|model",
    "mp4": f"{_IN_BOTH}|album_artist|composer|grouping|lyrics|synopsis|show|episode_(id|sort)"
    "|network|season_number|media_type|hd_video|gapless_playback|compilation|track|disc",
}
# A tag of QuickTime, and so the room for the others, is shorter than 64 KiB.
MAX_MOV_BYTES = 60_000
MAX_TIMECODE_RATE = 120


class Tags(NamedTuple):
    usual: dict[str, str]
    """Those that the muxer writes."""
    free_form: dict[str, str]
    """Those that MP4 and QuickTime hold only as keys and values, as a phone's place and camera."""
    lost: list[str]


def fresh(tags: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in tags.items() if v and not STALE.fullmatch(k.partition("-")[0])}


def sort_tags(tags: Mapping[str, str], container: Container | None) -> Tags:
    tags = fresh(tags)
    # FFmpeg shows a tag again under its language.
    tags = {k: v for k, v in tags.items() if "-" not in k or tags.get(k.rpartition("-")[0]) != v}
    if container and container.is_matroska:
        return Tags(tags, {}, [])
    if not (container and container.is_quicktime):
        return Tags({}, {}, list(tags))
    sorted_tags, room = Tags({}, {}, []), MAX_MOV_BYTES if container.muxer == "mov" else math.inf
    for key, value in tags.items():
        size = len(f"{key}{value}".encode(errors="replace")) + 32
        if size > room:
            sorted_tags.lost.append(key)
        elif re.fullmatch(BOXED[container.muxer], key.lower()):
            sorted_tags.usual[key] = value
        else:
            sorted_tags.free_form[key], room = value, room - size
    return sorted_tags


def timecode_at(timecode: str, source_rate: Fraction, rate: Fraction) -> str | None:
    """The same moment as `timecode`, counted in frames of another rate."""
    match = re.fullmatch(r"(\d\d:\d\d:\d\d)([:;])(\d{1,3})", timecode)
    if not (match and 1 <= rate <= MAX_TIMECODE_RATE and source_rate >= 1):
        return None
    if match[2] == ";" and (rate / Fraction(30000, 1001)).denominator != 1:
        return None  # Only multiples of 29.97 drop frame numbers.
    return f"{match[1]}{match[2]}{int(match[3]) * round(rate) // round(source_rate):02}"
