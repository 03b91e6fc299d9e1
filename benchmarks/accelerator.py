"""Times new frames on JAX's default device, with the sources and the results left there.

    python -m benchmarks.accelerator --run vfi vfi:fast

It needs no PyAV. A stream is how `vfi interpolate` calls a method. A batch is one program that
scans several clips side by side, as `jax.vmap(vfi_jax.interpolate_clip)` does.
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import jax
import numpy as np
from scipy import ndimage

from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame, Method
from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.methods.registry import load_method

LAYOUT = Layout("yuv")
HEIGHT, WIDTH, FRAMES, PAN = 1080, 1920, 25, 6
CLIPS = 16

Work = tuple[Callable[[], Any], int]
"""A call, and the new frames that it makes."""


def panning_clip() -> Planes:
    noise = np.random.default_rng(0).normal(size=(HEIGHT, WIDTH + PAN * FRAMES))
    wall = (128 + 300 * ndimage.gaussian_filter(noise, 3)).clip(0, 255).astype(np.uint8)
    lumas = np.stack([wall[:, PAN * k :][:, :WIDTH] for k in range(FRAMES)])
    return jax.device_put((lumas, lumas[:, ::2, ::2], lumas[:, 1::2, 1::2]))


def stream(method: Method, clip: Planes, factor: int) -> Work:
    shot = [Frame(planes, Fraction(k)) for k, planes in enumerate(zip(*clip, strict=True))]
    times = [k / factor for k in range(1, factor)]
    intervals = functools.partial(method.analyse, shot, LAYOUT)
    return lambda: [i.render(t) for i in intervals() for t in times], (FRAMES - 1) * len(times)


def batch(method: Method, clip: Planes) -> Work:
    clips = jax.tree.map(lambda plane: plane[None].repeat(CLIPS, 0), clip)
    scan = jax.jit(jax.vmap(lambda one: method.scan(one, LAYOUT, lambda i: i.render(0.5))))
    return functools.partial(scan, clips), (FRAMES - 1) * CLIPS


WAYS = {
    "stream": functools.partial(stream, factor=2),
    "stream8": functools.partial(stream, factor=8),
    "batch": batch,
}


def frames_a_second(work: Work) -> float:
    """The median of three calls, after one that compiles."""
    (call, count), seconds = work, []
    for _ in range(4):
        start = time.perf_counter()
        jax.block_until_ready(call())
        seconds.append(time.perf_counter() - start)
    return count / statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="+", default=["vfi", "vfi:fast"])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    options, clip, rows = parser.parse_args(), panning_clip(), []
    for name in options.run:
        method = load_method(preset=name.partition(":")[2] or "quality")
        rows.append([name, *(frames_a_second(WAYS[way](method, clip)) for way in options.ways)])
    print(format_table([jax.devices()[0].device_kind, *options.ways], rows))


if __name__ == "__main__":
    main()
