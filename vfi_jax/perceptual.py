"""A perceptual distance between two lumas: how far apart their ResNet-18 features lie.

It is LPIPS without the learned channel weights. Unlike PSNR, it punishes blur, torn edges and lost
objects. Evaluation reports it, and the hybrid's training ends on it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.errors import VfiError
from vfi_jax.ops.types import Plane

HUB_NAME, FILE_NAME = "timm/resnet18.a1_in1k", "model.safetensors"
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEVELS = 4
CELL_PIXELS, WORST_SHARE = 32, 0.05

Network: TypeAlias = dict[str, tuple[Float[np.ndarray, "*kernel"], Float[np.ndarray, " bias"]]]
"""Each convolution's kernel and bias, with its batch normalisation folded in."""
Features: TypeAlias = Float[Array, "batch _rows _columns _features"]


def load_network(folder: Path | None = None) -> Network:
    """Reads `model.safetensors` from the folder, or else downloads it from the Hugging Face Hub."""
    path = _download() if folder is None else folder / FILE_NAME
    try:
        tensors = safetensors.numpy.load_file(path)
        return {name: _fold(tensors, name, norm) for name, norm in _layers()}
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise VfiError(f"{path}: not the weights of {HUB_NAME} ({error})") from error


@jax.jit
def distances(network: Network, made: Plane, truth: Plane) -> tuple[Array, Array]:
    """Over the frame and over its worst twentieth, times 100. Brightness is in 0..1."""
    rows, columns = (max(1, side // CELL_PIXELS) for side in truth.shape)
    levels = [
        _pooling(rows, errors.shape[1]) @ errors[0] @ _pooling(columns, errors.shape[2]).T
        for errors in feature_errors(network, made[None], truth[None])
    ]
    cells = 100 * jnp.mean(jnp.stack(levels), 0).ravel()
    return cells.mean(), lax.top_k(cells, max(1, int(WORST_SHARE * len(cells))))[0].mean()


def feature_errors(
    network: Network,
    made: Float[Array, "batch height width"],
    truth: Float[Array, "batch height width"],
) -> list[Float[Array, "batch _rows _columns"]]:
    """The squared distance between unit feature vectors, at each depth."""
    pairs = zip(_features(network, made), _features(network, truth), strict=True)
    return [jnp.sum((_unit(ours) - _unit(true)) ** 2, -1) for ours, true in pairs]


def _features(network: Network, lumas: Float[Array, "batch height width"]) -> Iterator[Features]:
    def convolve(x: Features, name: str, stride: int = 1) -> Features:
        kernel, bias = map(jnp.asarray, network[name])
        padding, layout = [(len(kernel) // 2,) * 2] * 2, ("NHWC", "HWIO", "NHWC")
        return (
            lax.conv_general_dilated(x, kernel, (stride, stride), padding, None, None, layout)
            + bias
        )

    x = (lumas[..., None] - jnp.array(IMAGENET_MEAN)) / jnp.array(IMAGENET_SPREAD)
    x = jax.nn.relu(convolve(x, "conv1", 2))
    yield x
    x = _max_pool(x)
    for level in range(1, LEVELS):
        for block in (f"layer{level}.0", f"layer{level}.1"):
            stride = 2 if f"{block}.downsample.0" in network else 1
            skip = convolve(x, f"{block}.downsample.0", 2) if stride == 2 else x
            x = jax.nn.relu(convolve(x, f"{block}.conv1", stride))
            x = jax.nn.relu(convolve(x, f"{block}.conv2") + skip)
        yield x


def _max_pool(x: Features) -> Features:
    """Over 3×3 with stride 2, from slices, whose gradient is quicker than a window's."""
    for axis in (1, 2):
        size = x.shape[axis]
        x = jnp.pad(x, [(1, 1) if k == axis else (0, 0) for k in range(4)])
        a, b, c = (lax.slice_in_dim(x, k, k + size, 2, axis) for k in range(3))
        x = jnp.maximum(jnp.maximum(a, b), c)
    return x


def _unit(x: Features) -> Features:
    return x * lax.rsqrt(jnp.sum(x * x, -1, keepdims=True) + 1e-12)


def _pooling(cells: int, size: int) -> Float[np.ndarray, "cells size"]:
    """The means over `cells` equal runs, each widened to whole pixels."""
    edges, at = np.arange(cells + 1)[:, None] * size, np.arange(size)
    covered = (at >= edges[:-1] // cells) & (at < -(-edges[1:] // cells))
    return (covered / covered.sum(1, keepdims=True)).astype(np.float32)


def _layers() -> Iterator[tuple[str, str]]:
    yield "conv1", "bn1"
    for level in range(1, LEVELS):
        for block in (f"layer{level}.0", f"layer{level}.1"):
            yield from ((f"{block}.conv{k}", f"{block}.bn{k}") for k in (1, 2))
        if level > 1:
            yield f"layer{level}.0.downsample.0", f"layer{level}.0.downsample.1"


def _fold(tensors: dict[str, np.ndarray], name: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
    bias = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
    return tensors[f"{name}.weight"].transpose(2, 3, 1, 0) * gain, bias


def _download() -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise VfiError(f"downloading {HUB_NAME} needs: pip install huggingface_hub") from error
    try:
        return Path(hf_hub_download(HUB_NAME, FILE_NAME))
    except Exception as error:  # The hub's errors have no common base.
        raise VfiError(f"{HUB_NAME}: could not be downloaded ({type(error).__name__})") from error
