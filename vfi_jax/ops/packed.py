"""Warps integer planes with a few gathers, by packing neighbouring samples into 32-bit words."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int32, UInt, UInt32

from vfi_jax.ops.fusion import add_up, materialise
from vfi_jax.ops.types import Plane
from vfi_jax.ops.warp import TAPS, Kernel, pad_edges, take, tap_weights

WORD_BITS = 32
MOST_FRACTION_BITS = 8
# Adding this leaves a float's nearest integer in its lowest bits, sooner than a conversion does.
ROUNDER = np.float32(1.5 * 2**23)


class Packed(NamedTuple):
    words: UInt32[Array, "channels padded_height padded_width"]
    """Each holds a sample and those to its right, the first in the lowest bits."""
    sample_bits: int
    kernel: Kernel


def pack(planes: UInt[Array, "channels height width"], kernel: Kernel) -> Packed:
    taps, bits = TAPS[kernel], 8 * planes.dtype.itemsize
    count = min(WORD_BITS // bits, taps)
    padded = pad_edges(planes, taps // 2 - 1, taps // 2 + count - 1)
    height, width = (size + taps - 1 for size in planes.shape[1:])
    shifted = (
        padded[:, :height, k : k + width].astype(jnp.uint32) << k * bits for k in range(count)
    )
    return Packed(materialise(add_up(shifted)), bits, kernel)


def warp_packed(packed: Packed, across: Plane, down: Plane) -> list[Plane]:
    """Like `warp_each`, with positions rounded to as fine a step as fits in a word with the pixel.

    That is 1/128 of a pixel at CIF, 1/32 at 1080p and 1/16 at 4K.
    """
    taps, (channels, rows, stride) = TAPS[packed.kernel], packed.words.shape
    height, width = rows - taps + 1, stride - taps + 1
    fine = min((WORD_BITS - (height * stride - 1).bit_length()) // 2, MOST_FRACTION_BITS)
    x, y = (
        jnp.clip(_position(flow, axis, fine), 0, size - 1 << fine)
        for flow, axis, size in ((across, 1, width), (down, 0, height))
    )
    below = 2**fine - 1
    code = ((y >> fine) * stride + (x >> fine) << fine | y & below) << fine | x & below
    code = materialise(code)
    horizontal, vertical = (
        tap_weights((code >> shift & below).astype(jnp.float32) / 2**fine, packed.kernel)
        for shift in (0, fine)
    )
    corner = code.astype(jnp.uint32) >> 2 * fine
    table, count = packed.words.reshape(channels, -1), WORD_BITS // packed.sample_bits
    span = (height - 1) * stride + width

    def filtered_row(words: Array, row: int) -> Plane:
        def sample(tap: int) -> Plane:
            start = row * stride + tap // count * count
            word = take(lax.slice(words, (start,), (start + span,)), corner).astype(jnp.int32)
            value = word >> tap % count * packed.sample_bits & 2**packed.sample_bits - 1
            return value.astype(jnp.float32)

        return add_up(weight * sample(tap) for tap, weight in enumerate(horizontal))

    return [
        add_up(w * filtered_row(words, row) for row, w in enumerate(vertical)) for words in table
    ]


def _position(flow: Plane, axis: int, fraction_bits: int) -> Int32[Array, "height width"]:
    """Where one component of a flow points, in fixed point."""
    rounded = lax.bitcast_convert_type(flow * 2**fraction_bits + ROUNDER, jnp.int32)
    start = lax.broadcasted_iota(jnp.int32, flow.shape, axis) << fraction_bits
    return start + (rounded - ROUNDER.view(np.int32))
