import jax
import numpy as np

from vfi_jax.homdf.search import Reach, improve
from vfi_jax.ops.bounds import whole


def test_a_wide_false_match_in_a_repeating_pattern_is_mended():
    rng = np.random.default_rng(0)
    wall = np.tile(rng.uniform(40, 200, (64, 16)), 10) + rng.uniform(-8, 8, (64, 160))
    image, other = np.float32([wall[:, 3:131], wall[:, :128]])
    field = np.zeros((2, 64, 128), np.float32)
    # One period off, over a region wider than any neighbour or step can reach across.
    field[0] = np.where(np.arange(128) < 40, 3 + 16, 3)
    no_guesses = np.zeros((0, *field.shape), np.float32)
    found = jax.jit(improve, static_argnums=5)(
        image, other, field, no_guesses, whole(image.shape), Reach(2)
    )
    np.testing.assert_allclose(found[0, :, :120], 3, atol=0.1)
    np.testing.assert_allclose(found[1, :, :120], 0, atol=0.1)
