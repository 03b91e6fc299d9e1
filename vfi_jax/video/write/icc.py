"""Matrix ICC profiles, which cameras and editors attach, at any depth. Pillow's reach 8 bits."""

import dataclasses
import functools
import struct
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from vfi_jax.video.ffmpeg.convert import PEAK_16, linear_to_srgb, srgb_to_linear
from vfi_jax.video.ffmpeg.formats import PRIMARIES_BT709, PRIMARIES_P3

HEADER_SIZE = 128
LEVELS = np.linspace(0, 1, PEAK_16 + 1)
# The XYZ of red, green and blue under D50, as profiles give them.
COLORANTS = {
    PRIMARIES_BT709: [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)],
    PRIMARIES_P3: [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
}
# Vendors' versions of one space differ by less than this, in XYZ and in linear light.
SAME_SPACE = 2e-3
# How many numbers each type of parametric curve has.
PARAMETER_COUNTS = (1, 3, 4, 5, 7)


@dataclasses.dataclass(frozen=True, eq=False)
class Profile:
    colorants: Float[np.ndarray, "rgb=3 xyz=3"]
    curves: Float[np.ndarray, "rgb=3 levels"]
    """The linear light at each 16-bit level."""

    @classmethod
    def parse(cls, data: bytes) -> "Profile | None":
        """Gives None for a profile that has only look-up tables, or is damaged."""
        try:
            (count,) = struct.unpack_from(">I", data, HEADER_SIZE)
            table = struct.iter_unpack(">4sII", data[HEADER_SIZE + 4 :][: 12 * count])
            tags = {name: memoryview(data)[at : at + size] for name, at, size in table}
            if b"kTRC" in tags:
                grey = _curve(tags[b"kTRC"])
                return cls(np.array(COLORANTS[PRIMARIES_BT709]), np.stack([grey] * 3))
            colorants = [_fixed(tags[name + b"XYZ"], 8, 3) for name in (b"r", b"g", b"b")]
            curves = [_curve(tags[name + b"TRC"]) for name in (b"r", b"g", b"b")]
        except (struct.error, LookupError, ValueError):
            return None
        return cls(np.array(colorants), np.stack(curves))

    @functools.cached_property
    def primaries(self) -> int | None:
        """The tag that, with the sRGB transfer, says the same as this profile."""
        if np.abs(self.curves - srgb_to_linear(LEVELS)).max() > SAME_SPACE:
            return None
        errors = {tag: np.abs(self.colorants - known).max() for tag, known in COLORANTS.items()}
        return next((tag for tag, error in errors.items() if error < SAME_SPACE), None)

    def to_srgb(self, planes: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        """Takes and gives red, green and blue at 8 or 16 bits. Other colours are clipped."""
        dtype = planes[0].dtype
        peak = np.iinfo(dtype).max
        curves = (PEAK_16 * self.curves[:, :: PEAK_16 // peak]).astype(np.float32)
        light = [curve[plane] for curve, plane in zip(curves, planes, strict=True)]
        mixing = (self.colorants @ np.linalg.inv(COLORANTS[PRIMARIES_BT709])).astype(np.float32)
        encoded = np.rint(linear_to_srgb(LEVELS) * peak).astype(dtype)
        mixed = (
            light[0] * red + light[1] * green + light[2] * blue for red, green, blue in mixing.T
        )
        return tuple(encoded[np.rint(plane.clip(0, PEAK_16)).astype(np.uint16)] for plane in mixed)


def _fixed(tag: memoryview, at: int, count: int) -> Float[np.ndarray, " count"]:
    return np.frombuffer(tag, ">i4", count, at) / 65536


def _curve(tag: memoryview) -> Float[np.ndarray, " levels"]:
    if tag[:4] == b"curv":
        table = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(table) > 1:
            return np.interp(LEVELS, np.linspace(0, 1, len(table)), table / PEAK_16)
        return LEVELS ** (table[0] / 256 if len(table) else 1)
    # ICC.1, parametricCurveType: y = (a x + b)^g + e from x = d on, and c x + f before.
    kind = int.from_bytes(tag[8:10])
    given = _fixed(tag, 12, PARAMETER_COUNTS[kind])
    g, a, b, c, d, e, f = np.append(given, [1, 1, 0, 0, 0, 0, 0][len(given) :])
    if kind == 2:  # Here c is an offset, and there is no straight part.
        c, e = 0, c
    with np.errstate(all="ignore"):
        light = np.where(d <= LEVELS, np.maximum(a * LEVELS + b, 0) ** g + e, c * LEVELS + f)
    return np.nan_to_num(light).clip(0, 1)
