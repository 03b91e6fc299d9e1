"""The account of what a source's pictures have and an output's will not."""

import dataclasses

from vfi_jax.video.ffmpeg.convert import SAME_MATRICES
from vfi_jax.video.ffmpeg.formats import TRANSFER_HLG, TRANSFER_PQ, UNSPECIFIED, Format
from vfi_jax.video.write.storage import Metadata, PixelLoss, Storage

# Fields of `Format` that are lost if the stored form lacks them.
METADATA = {
    "mastering": "the mastering display metadata",
    "light_levels": "the light-level metadata",
    "ambient": "the HDR viewing environment",
    "stereo_mode": "the 3D tag",
    "spherical": "the 360-degree tag",
}
# The tags of ITU-T H.273 without which a player shows plainly other colours.
MATRICES = {1: "BT.709", 4: "FCC", 6: "BT.601", 7: "SMPTE 240M", 8: "YCgCo", 9: "BT.2020"}
WIDE_PRIMARIES = {8: "film", 9: "BT.2020", 10: "XYZ", 11: "DCI-P3", 12: "Display P3"}
HDR_TRANSFERS = {TRANSFER_PQ: "PQ", TRANSFER_HLG: "HLG"}


def picture_losses(storage: Storage) -> list[str]:
    source, stored = storage.source, storage.stored
    named = _pixel_losses(storage) | _colour_losses(storage)
    size = sorted((stored.width, stored.height))
    named[f"the odd size (it becomes {stored.width}x{stored.height})"] = size != sorted(
        (source.width, source.height)
    )
    named["the pixel aspect ratio"] = stored.sample_aspect_ratio == 1 != source.sample_aspect_ratio
    named[f"the number of plays ({source.plays})"] = 1 < source.plays != stored.plays
    for field, name in METADATA.items():
        named[name] = bool(getattr(source, field) and not getattr(stored, field))
    return [name for name, is_lost in named.items() if is_lost]


def _pixel_losses(storage: Storage) -> dict[str, bool]:
    source = storage.source.pixels
    loss = PixelLoss.of(source, storage.pixels)
    return {
        "transparency": loss.alpha,
        "colour": loss.colour,
        "values above 1": loss.highlights,
        f"{loss.bits} of the {source.bits} bits of depth": loss.bits > 0,
        "full colour resolution": loss.chroma > 0,
    }


def _colour_losses(storage: Storage) -> dict[str, bool]:
    source, stored = storage.source, storage.stored
    tags = []
    if Metadata.COLOUR_TAGS not in storage.holds:
        tags = [WIDE_PRIMARIES.get(stored.primaries), HDR_TRANSFERS.get(source.transfer)]
        # Without a tag, players guess the matrix from the size.
        if source.pixels.colour == stored.pixels.colour == "yuv" and not storage.is_bt601:
            guess = dataclasses.replace(stored, matrix=UNSPECIFIED).assumed_matrix
            tags.insert(0, _matrix_name(stored) if _matrix(stored) != guess else None)
    is_unread = source.icc_profile and not (stored.icc_profile or storage.profile)
    return {
        f"the colour tags ({', '.join(dict.fromkeys(filter(None, tags)))})": any(tags),
        "the ICC profile": bool(is_unread),
        "the ICC profile (the colours become sRGB)": storage.profile_to_apply is not None,
    }


def _matrix(format: Format) -> int:
    return SAME_MATRICES.get(format.assumed_matrix, format.assumed_matrix)


def _matrix_name(format: Format) -> str:
    return MATRICES.get(_matrix(format), f"matrix {_matrix(format)}")
