import jax
import numpy as np
import pytest

from vfi_jax.ops.resample import resample


@pytest.mark.parametrize("traced", [False, True], ids=["static", "traced"])
@pytest.mark.parametrize("shape", [(5, 7), (13, 4), (31, 50), (13, 23)], ids=str)
def test_it_equals_jaxs_dense_resize(shape, traced):
    planes = np.random.default_rng(0).random((2, 13, 23), np.float32)
    steps = (13 / shape[0], 23 / shape[1])
    made = jax.jit(resample, static_argnums=1 if traced else (1, 2))(planes, shape, steps)
    np.testing.assert_allclose(made, jax.image.resize(planes, (2, *shape), "linear"), atol=1e-5)


def test_the_edge_is_repeated_past_the_end():
    plane = np.arange(6, dtype=np.uint8).reshape(2, 3)
    expected = np.pad(plane, ((0, 2), (0, 3)), "edge")
    np.testing.assert_array_equal(resample(plane, (4, 6), (1, 1)), expected)
