"""What every interpolation method provides."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeVar

from jax import lax

from vfi_jax.methods.planes import Layout, Planes
from vfi_jax.ops.types import Flow, Scalar

Tree = TypeVar("Tree")


class Frame(NamedTuple):
    """A source frame. Only the ratios of time differences matter to a method."""

    planes: Planes
    time: Fraction


class Interval(NamedTuple):
    """The analysed span between two consecutive frames."""

    render: Callable[[Scalar], Planes]
    """Draws the frame at fraction t of the span, in the layout of the sources."""

    motion: Callable[[], Flow] | None = None
    """Flow from the first frame to the second, in the first plane's pixels, for display."""


class Method(Protocol):
    """Splits work into analysis, once per interval, and rendering, once per output time."""

    @property
    def run_in(self) -> int:
        """How many earlier frames to feed when analysis restarts in the middle of a shot."""

    @property
    def look_ahead(self) -> int:
        """How many frames past an interval's end `analyse` reads before yielding it."""

    def analyse(self, shot: Iterable[Frame], layout: Layout) -> Iterator[Interval]:
        """Lazily yields N - 1 intervals for N frames without a cut. Calls share no state.

        It dispatches jitted functions and never reads their results, so it also runs under
        `jax.jit` and `jax.vmap`.
        """


def scan_intervals(
    method: Method, clip: Planes, layout: Layout, use: Callable[[Interval], Tree]
) -> Tree:
    """Stacks what `use` makes of each interval of `analyse`, in one `lax.scan` over time.

    The planes have evenly timed frames on their first axis. A method that carries a state from
    frame to frame does this itself, in a `scan(clip, layout, use)`.
    """
    if hasattr(method, "scan"):
        return method.scan(clip, layout, use)

    def alone(pair: tuple[Planes, Planes]) -> Tree:
        (interval,) = method.analyse([Frame(p, Fraction(k)) for k, p in enumerate(pair)], layout)
        return use(interval)

    return lax.map(alone, (tuple(p[:-1] for p in clip), tuple(p[1:] for p in clip)))
