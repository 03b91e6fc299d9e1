import itertools
import math

import numpy as np
import pytest

from vfi_jax.networks.matcher.cost_volume import correlate, displacements, soft_argmax


@pytest.mark.parametrize("t", [0.0, 0.3, 0.5, 1.0])
def test_each_entry_is_the_product_at_the_ends_of_its_path(t):
    pair = np.random.default_rng(0).normal(size=(2, 4, 6, 3)).astype(np.float32)
    expected = np.zeros((4, 6, 49))
    for y, x, (k, (dx, dy)) in itertools.product(range(4), range(6), enumerate(displacements(3))):
        row, column = y - math.floor(t * dy + 0.5), x - math.floor(t * dx + 0.5)
        ends = (row, column), (row + int(dy), column + int(dx))
        if all(0 <= r < 4 and 0 <= c < 6 for r, c in ends):
            expected[y, x, k] = pair[0][ends[0]] @ pair[1][ends[1]]
    np.testing.assert_allclose(correlate(pair, t, 3), expected, atol=1e-5)


def test_the_soft_argmax_lands_on_the_stronger_of_two_matches():
    steps = displacements(3)
    logits = 12.0 * (steps == (2, -1)).all(1) + 9.0 * (steps == (-3, 3)).all(1)
    np.testing.assert_allclose(soft_argmax(logits[None, None], 3)[0, 0], (2, -1), atol=0.02)
