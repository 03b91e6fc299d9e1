"""The baseline: a cross-fade."""

import functools
import itertools
from collections.abc import Iterable, Iterator

from vfi_jax.methods.interface import Frame, Interval
from vfi_jax.methods.planes import Layout, Planes, from_unit, to_unit
from vfi_jax.ops.types import Scalar
from vfi_jax.programs import program


class Blend:
    run_in = 0
    look_ahead = 0

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        for first, second in itertools.pairwise(shot):
            yield Interval(functools.partial(cross_fade, layout, first.planes, second.planes))


def build(preset: str, weights: None) -> Blend:
    return Blend()


@program(static=1)
def cross_fade(layout: Layout, first: Planes, second: Planes, t: Scalar) -> Planes:
    pairs = zip(to_unit(first, layout), to_unit(second, layout), strict=True)
    return from_unit(tuple(a + t * (b - a) for a, b in pairs), layout)
