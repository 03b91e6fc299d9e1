"""The U-Net that the interpolators and the flow network share, and the heads that follow it."""

import dataclasses
from typing import Any, TypeAlias

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.initialisers import convolution_aware
from vfi_jax.ops.pyramid import enlarge

Features: TypeAlias = Float[Array, "batch _height _width _features"]
Maps: TypeAlias = Float[Array, "batch _maps _height _width"]
"""Channels first, as everything outside the convolutions is."""

LEAK = 0.1
VECTOR = 8


@dataclasses.dataclass(frozen=True)
class CoreShape:
    """The defaults are the published network."""

    stem: int = 32
    """Width of the block at full resolution. With 0, each 2×2 pixels become channels instead."""
    widths: tuple[int, ...] = (64, 128, 256, 512)
    """Widths of the blocks at 1/2, 1/4, ... resolution."""
    depth: int = 3
    """Convolutions in a block."""
    light: bool = False
    """Enlarges by repeating, and makes each head one convolution at half resolution."""
    residual: bool = False
    """Adds skips and each layer's input, with leaky ReLUs. Under a head that starts at zero, the
    plain network can switch its coarse levels off for good before they have learned anything."""

    @property
    def stride(self) -> int:
        return 2 ** (len(self.widths) + 1)


class Core(nn.Module):
    """Maps pictures of any size to features at half that size, which is also that of `hints`."""

    shape: CoreShape
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, pictures: Maps, hints: Maps | None = None) -> Features:
        height, width = pictures.shape[-2:]
        x = self._features(pictures, *(_round_up(n, self.shape.stride) for n in (height, width)))
        x = _pool(self._block(x, self.shape.stem)) if self.shape.stem else space_to_depth(x, 2)
        if hints is not None:
            x = jnp.concatenate([x, self._features(hints, *x.shape[1:3])], -1)
        skips = []
        for features in self.shape.widths:
            skips.append(self._block(x, features))
            x = _pool(skips[-1])
        x = self._block(x, x.shape[-1])
        for level, skip in enumerate(reversed(skips)):
            features = skip.shape[-1]
            if self.shape.residual:
                x = self._layer(_add(self._double(conv(features, self.dtype)(x)), skip), features)
            else:
                x = self._block(x, features) if level else x
                x = jnp.concatenate([self._layer(self._double(x), features), skip], -1)
        return crop_or_pad(x, (height + 1) // 2, (width + 1) // 2)

    def _block(self, x: Features, features: int) -> Features:
        for _ in range(self.shape.depth):
            x = self._layer(x, features)
        return x

    def _layer(self, x: Features, features: int) -> Features:
        y = conv(features, self.dtype)(x)
        if not self.shape.residual:
            return nn.relu(y)
        y = nn.leaky_relu(y, LEAK)
        return _add(x, y) if x.shape[-1] == features else y

    def _double(self, x: Features) -> Features:
        return x.repeat(2, 1).repeat(2, 2) if self.shape.light else double(x)

    def _features(self, maps: Maps, height: Any, width: Any) -> Features:
        return crop_or_pad(jnp.moveaxis(maps, 1, -1).astype(self.dtype), height, width)


class LightHead(nn.Module):
    """Maps at the core's own resolution that start at zero, to correct a good first guess."""

    maps: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, features: Features) -> Maps:
        options = {"kernel_init": nn.initializers.zeros, "conv_general_dilated": _in_whole_vectors}
        return as_maps(nn.Conv(self.maps, (3, 3), dtype=self.dtype, **options)(features))  # type: ignore[arg-type]


class Head(nn.Module):
    """SepConv's sub-net: convolutions with ReLU, a bilinear doubling and a linear convolution."""

    hidden: tuple[int, ...]
    maps: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Features, size: tuple[Any, ...]) -> Maps:
        for features in self.hidden:
            x = nn.relu(conv(features, self.dtype)(x))
        return as_maps(conv(self.maps, self.dtype)(crop_or_pad(double(x), *size)))


def conv(features: int, dtype: DTypeLike) -> nn.Conv:
    return nn.Conv(features, (3, 3), dtype=dtype, kernel_init=convolution_aware)


def as_maps(features: Features) -> Maps:
    return jnp.moveaxis(features, -1, 1).astype(jnp.float32)


def double(x: Features) -> Features:
    """Bilinear enlargement by two."""
    batch, height, width, features = x.shape
    wide = enlarge(x, (2, 1), (2 * width, features)).reshape(batch, height, 2 * width * features)
    tall = enlarge(wide, (2, 1), (2 * height, 2 * width * features))
    return tall.reshape(batch, 2 * height, 2 * width, features)


def space_to_depth(x: Features, factor: int) -> Features:
    batch, height, width, features = x.shape
    blocks = x.reshape(batch, height // factor, factor, width // factor, factor * features)
    return blocks.swapaxes(2, 3).reshape(
        batch, height // factor, width // factor, factor**2 * features
    )


def _in_whole_vectors(x: Features, kernel: Array, *arguments: Any, **options: Any) -> Features:
    """A CPU takes twice as long over 31 features as over 32."""
    count = kernel.shape[-1]
    padded = jnp.pad(kernel, [(0, 0)] * 3 + [(0, -count % VECTOR)])
    return lax.conv_general_dilated(x, padded, *arguments, **options)[..., :count]


def _add(first: Features, second: Features) -> Features:
    return (first + second) * 0.5**0.5  # Keeps the variance.


def _pool(x: Features) -> Features:
    batch, height, width, features = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, features).mean((2, 4))


def _round_up(size: Any, multiple: int) -> Any:
    return ((size - 1) // multiple + 1) * multiple


def crop_or_pad(x: Features, height: Any, width: Any) -> Features:
    """Crops, or pads with zeros. Unlike a slice, it need not know which of symbolic sizes."""
    changes = (0, 0, 0), (0, height - x.shape[1], 0), (0, width - x.shape[2], 0), (0, 0, 0)
    return lax.pad(x, jnp.zeros((), x.dtype), changes)
