"""Control over where XLA's kernels end."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Shaped

Tree = TypeVar("Tree")
Function = TypeVar("Function", bound=Callable[..., Any])

_barrier = jax.jit(lax.optimization_barrier)


def materialise(arrays: Tree) -> Tree:
    """Returns `arrays` unchanged, but makes XLA store them rather than recompute them.

    XLA copies cheap producers into every consumer, so a chain of stencils repeats its work many
    times over, and a padded or stacked producer stops the consumer from vectorising. The CPU
    compiler drops a bare optimisation barrier before it fuses; a call that may not be inlined
    survives. Other compilers choose well by themselves, so there it does nothing.
    """
    if target() != "cpu":
        return arrays
    with set_xla_metadata(inlineable="false"):
        return jax.tree.map(_barrier, arrays)


def stored(function: Function) -> Function:
    """Makes XLA store a function's result, as `materialise` does, and leaves its formula bare."""

    @functools.wraps(function)
    def storing(*arguments: Any, **options: Any) -> Any:
        return materialise(function(*arguments, **options))

    return cast(Function, storing)


def only_if(needed: Array, work: Callable[[], Array], otherwise: Array) -> Array:
    """Skips `work` on a CPU if `otherwise` will do. A GPU would wait for the host to decide."""
    if target() == "cpu":
        return lax.cond(needed, work, lambda: otherwise)
    return jnp.where(needed, work(), otherwise)


@stored
def over_pixels(step: Callable[..., Tree], *fields: Any) -> Tree:
    """Maps a function of one pixel over the last two axes of all the leaves of `fields`."""
    height, width = jax.tree.leaves(fields)[0].shape[-2:]
    pixels = jax.tree.map(lambda x: x.reshape(*x.shape[:-2], height * width), materialise(fields))
    result = jax.vmap(step, -1, -1)(*pixels)
    return jax.tree.map(lambda x: x.reshape(*x.shape[:-1], height, width), result)


def target() -> str:
    """The platform that a trace is for."""
    device = jax.config.jax_default_device or jax.default_backend()
    return getattr(device, "platform", device)


def add_up(terms: Shaped[Array, "terms *shape"] | Iterable[Array]) -> Shaped[Array, "*shape"]:
    """Sums over a short first axis by plain additions, which fuse where a reduction would not."""
    return functools.reduce(
        operator.add, jnp.unstack(terms) if isinstance(terms, jax.Array) else terms
    )
