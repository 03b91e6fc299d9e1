"""micnn as a method: the network draws the midpoint once, and other times follow its flows."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame, Interval
from vfi_jax.methods.planes import (
    Layout,
    Planes,
    chroma_averaged,
    chroma_repeated,
    from_unit,
    luma,
    subsampling,
    to_unit,
)
from vfi_jax.methods.weights import Params, Weights, check_params
from vfi_jax.networks.flow import warp_planes
from vfi_jax.networks.matching import Fields, Pair, inside
from vfi_jax.networks.micnn import Micnn, MicnnConfig
from vfi_jax.ops.pyramid import Resized
from vfi_jax.ops.types import Flow, Plane, Scalar
from vfi_jax.programs import program

Channels = Float[Array, "channels height width"]
"""All planes of a frame, at the size of the first."""


class _Middle(NamedTuple):
    frame: Channels
    flows: Fields
    """To the first frame and to the second."""


@dataclasses.dataclass(frozen=True)
class MicnnMethod:
    network: Micnn
    params: Params
    fast: bool
    run_in = 0
    look_ahead = 0

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        for first, second in itertools.pairwise(shot):
            pair = first.planes, second.planes
            middle = _midpoint(self.network, self.fast, layout, self.params, pair)
            yield Interval(
                functools.partial(_render, layout, pair, middle),
                functools.partial(_motion, middle.flows),
            )


def build(preset: str, weights: Weights) -> MicnnMethod:
    try:
        network = Micnn(MicnnConfig.of(weights.model))
    except (TypeError, ValueError) as error:
        raise VfiError(f"the weights are for a micnn that this version lacks: {error}") from error
    if preset == "paper" and network.config.normalised:
        raise VfiError(
            "these micnn weights are not of the published network, so they have no `paper` preset; "
            "use `quality`, or weights trained with configs/micnn_paper.py"
        )
    check_params(weights, network.initial_params)
    with jax.ensure_compile_time_eval():  # The method may be built under a trace, and outlive it.
        return MicnnMethod(network, jax.device_put(weights.params), preset == "fast")


@program(static=3)
def _midpoint(
    network: Micnn, fast: bool, layout: Layout, params: Params, frames: tuple[Planes, Planes]
) -> _Middle:
    pair = jnp.stack([_as_channels(planes, layout) for planes in frames])
    view = functools.partial(_view, layout, network.config.channels)
    frame, _, flows = network.bind({"params": params}).midpoint(pair[:, None], view, fast=fast)
    still = jnp.all(pair[0] == pair[1])
    return _Middle(
        jnp.where(still, (pair[0] + pair[1]) / 2, frame[0]), jnp.where(still, 0, flows[:, 0])
    )


def _render(layout: Layout, pair: tuple[Planes, Planes], middle: _Middle, t: Scalar) -> Planes:
    if not isinstance(t, jax.Array) and t == 0.5:
        return _as_planes(layout, middle.frame, pair[0])
    return _at_time(layout, pair, middle, t)


@program(static=1)
def _at_time(layout: Layout, pair: tuple[Planes, Planes], middle: _Middle, t: Scalar) -> Planes:
    """Moves the midpoint and the nearer source to t, and fades from one to the other."""
    early, nearness = t < 0.5, jnp.abs(1 - 2 * t)
    source = _as_channels(jax.tree.map(functools.partial(jnp.where, early), *pair), layout)
    flow = jnp.where(early, middle.flows[0], middle.flows[1])
    flow = warp_planes(flow, -nearness * flow)  # Now starting from the pixels of time t
    to_source, to_middle = (1 - nearness) * flow, -nearness * flow
    weight = nearness * (inside(to_source) + 1e-3)
    weight /= weight + (1 - nearness) * (inside(to_middle) + 1e-3)
    far, near = (
        warp_planes(middle.frame, to_middle, "cubic"),
        warp_planes(source, to_source, "cubic"),
    )
    return _as_planes(layout, near + (1 - weight) * (far - near), pair[0])


@program()
def _motion(flows: Fields) -> Flow:
    return jnp.moveaxis(warp_planes(flows[1] - flows[0], -flows[0]), 0, -1)


def _view(layout: Layout, channels: int, pair: Pair) -> Float[Array, "2 batch _shown height width"]:
    """Luma or RGB for the network to look at. It need not be exact: it is never drawn."""
    planes = jnp.unstack(pair, axis=2)
    if channels == 1 or layout.colour == "grey":
        return jnp.stack([luma(planes, layout)] * channels, 2)
    if layout.colour == "rgb":
        return pair[:, :, :3]
    y, u, v = planes[0], planes[1] - 0.5, planes[2] - 0.5
    return jnp.stack([y + 1.402 * v, y - 0.344 * u - 0.714 * v, y + 1.772 * u], 2)


def _as_channels(planes: Planes, layout: Layout) -> Channels:
    unit = to_unit(planes, layout)
    size = unit[0].shape
    return jnp.stack(
        [
            p if p.shape == size else chroma_repeated(p, subsampling(size, p.shape), size)
            for p in unit
        ]
    )


@program(static=1)
def _as_planes(layout: Layout, channels: Channels, like: Planes) -> Planes:
    def reduced(plane: Plane, size: tuple[int, ...]) -> Resized:
        return (
            plane if plane.shape == size else chroma_averaged(plane, subsampling(plane.shape, size))
        )

    pairs = zip(channels, like, strict=True)
    return from_unit(tuple(reduced(plane, old.shape) for plane, old in pairs), layout)
