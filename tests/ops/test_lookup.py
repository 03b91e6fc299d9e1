import jax
import numpy as np
from scipy import ndimage

from vfi_jax.ops import lookup

SHAPE = (12, 20)


def test_a_look_up_is_a_bilinear_warp_that_marks_what_lies_outside():
    rng = np.random.default_rng(0)
    plane = rng.uniform(-50, 255, SHAPE).astype(np.float32)
    field = np.float32(rng.integers(-36, 37, (2, *SHAPE)) / 4)
    bounds = np.float32([[2, 1], [17, 11]])

    def warped():
        places = lookup.origins(SHAPE, 0) + lookup.offsets(field)
        return lookup.look_up(lookup.tabulate(plane, bounds), places)

    made, (y, x) = np.asarray(jax.jit(warped)()), np.indices(SHAPE) + field[::-1]
    within = (x >= 2) & (x < 18) & (y >= 1) & (y < 12)
    np.testing.assert_array_equal(made != lookup.OUTSIDE, within)
    expected = ndimage.map_coordinates(plane, [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(made[within] / 16, expected[within], atol=0.1)


def test_the_cheapest_candidate_wins_and_of_equals_the_first():
    costs = np.random.default_rng(0).integers(5, size=(9, *SHAPE), dtype=np.int32)
    np.testing.assert_array_equal(lookup.cheapest(lambda c: c, costs, SHAPE), costs.argmin(0))
