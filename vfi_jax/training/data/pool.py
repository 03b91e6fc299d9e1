"""Examples that cost too much to use once. They wait on the device, and are varied there."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from vfi_jax.training.task import Batch

Supply = Callable[[range, range], Iterable[Batch]]
"""Makes the groups of some turns and lanes, each turn's lanes stacked on a leading axis."""


@dataclasses.dataclass(frozen=True)
class Pool:
    """It slides along an endless list of groups, so an example is a function of its index."""

    group: Callable[[int], Batch]
    """A pure function from any number to some analysed frames, stacked on a leading axis."""
    draw: Callable[[Array, Batch], Batch]
    """Makes one example of a group, from a random key. It is jitted."""
    size: int
    """Groups at hand in each lane."""
    uses: int
    """Examples that a group gives, on average."""
    lanes: int
    """Separate pools, among which the rows of a batch are divided."""
    seed: int

    def __call__(self, number: int) -> Batch:
        return self.group(number)

    def batches(
        self, supply: Supply, steps: range, rows: range, batch_size: int
    ) -> Iterator[Batch]:
        """The given rows of each step's batch."""

        def at_hand(step: int) -> range:
            newest = step * batch_size // (self.uses * self.lanes) + self.size // 4
            return range(max(newest - self.size + 1, 0), newest + 1)

        lane_of_row = np.array(rows) * self.lanes // batch_size
        lanes = range(lane_of_row[0], lane_of_row[-1] + 1)
        turns = range(at_hand(steps[0]).start, at_hand(steps[-1]).stop)
        slots, made = min(self.size, len(turns)), zip(turns, supply(turns, lanes), strict=True)
        stock, newest = None, -1
        for step in steps:
            while newest < at_hand(step)[-1]:
                newest, groups = next(made)
                stock = stock or jax.tree.map(
                    lambda x: jnp.zeros((slots, *x.shape), x.dtype), groups
                )
                stock = _stored(stock, newest % slots, groups)
            picks = np.random.default_rng([self.seed, step]).choice(at_hand(step), batch_size)
            indices = np.uint32(step * batch_size + np.array(rows))
            yield _drawn(self, stock, picks[rows] % slots, lane_of_row - lanes[0], indices)


@functools.partial(jax.jit, donate_argnums=0)
def _stored(stock: Batch, slot: int, groups: Batch) -> Batch:
    return jax.tree.map(lambda held, new: held.at[slot].set(new), stock, groups)


@functools.partial(jax.jit, static_argnums=0)
def _drawn(
    pool: Pool,
    stock: Batch,
    slots: Int[Array, " rows"],
    lanes: Int[Array, " rows"],
    indices: Array,
) -> Batch:
    def one(slot: Array, lane: Array, index: Array) -> Batch:
        key = jax.random.fold_in(jax.random.key(pool.seed), index)
        return pool.draw(key, jax.tree.map(lambda held: held[slot, lane], stock))

    return jax.vmap(one)(slots, lanes, indices)
