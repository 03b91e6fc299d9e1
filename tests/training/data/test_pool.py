import collections

import jax
import numpy as np
import pytest

from vfi_jax.training.data.pool import Pool

BATCH = 8


def drawn(pool, steps, rows=range(BATCH), made=None):
    def supply(turns, lanes):
        for turn in turns:
            numbers = [turn * pool.lanes + lane for lane in lanes]
            (made if made is not None else []).extend(numbers)
            yield {"number": np.array([pool(number)["number"] for number in numbers])}

    batches = pool.batches(supply, steps, rows, BATCH)
    return np.array([np.stack([batch["number"], batch["noise"]], 1) for batch in batches])


def pool_of(size=6, uses=5, lanes=1):
    def draw(key, group):
        return {"number": group["number"][0], "noise": jax.random.uniform(key)}

    return Pool(lambda number: {"number": np.int32([number])}, draw, size, uses, lanes, seed=3)


@pytest.mark.parametrize("lanes", [1, 2, 3])
def test_an_example_is_the_same_however_the_run_is_resumed_or_spread(lanes):
    pool = pool_of(lanes=lanes)
    whole = drawn(pool, range(30))
    np.testing.assert_array_equal(drawn(pool, range(17, 20)), whole[17:20])
    np.testing.assert_array_equal(drawn(pool, range(4, 30), range(2, 4)), whole[4:, 2:4])
    assert len(np.unique(whole[..., 1])) == 30 * BATCH


def test_each_group_is_made_once_and_used_as_often_as_asked():
    made = []
    counts = collections.Counter(drawn(pool_of(), range(100), made=made)[..., 0].ravel())
    assert made == list(range(len(made)))
    assert np.mean([counts[number] for number in made[10:-10]]) == pytest.approx(5, abs=0.2)


def test_processes_with_lanes_of_their_own_share_no_group():
    first, second = [], []
    drawn(pool_of(lanes=2), range(20), range(4), first)
    drawn(pool_of(lanes=2), range(20), range(4, 8), second)
    assert first and second and not {*first} & {*second}
