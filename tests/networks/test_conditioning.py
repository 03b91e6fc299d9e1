import jax
import numpy as np
import pytest

from vfi_jax.networks.micnn import Micnn, MicnnConfig, conditioning

NETWORK = Micnn(MicnnConfig(stem=4, widths=(4,), depth=1, taps=7))


@pytest.fixture(scope="module")
def params():
    return jax.jit(NETWORK.initial_params)(jax.random.key(0))


def test_balancing_is_a_symmetric_positive_map_that_nearly_keeps_each_sum(params):
    """So the step is the optimiser's own on other coordinates, and every weight can be reached."""
    step = jax.tree.map(np.array, params)
    step["interpolator2"]["Head_3"]["Conv_3"]["kernel"][0, 0] = np.eye(7)
    balanced = conditioning.balance_taps(step)
    matrix = np.array(balanced["interpolator2"]["Head_3"]["Conv_3"]["kernel"][0, 0])
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-7)
    assert np.linalg.eigvalsh(matrix).min() > 0
    np.testing.assert_allclose(matrix.sum(1), 0.01 / np.array([16, 9, 4, 1, 4, 9, 16]), atol=1e-6)
    changed = jax.tree.leaves(jax.tree.map(lambda a, b: a is not b, step, balanced))
    assert sum(changed) == 2 * 4 * 2


def test_an_interpolator_starts_blind_to_brightness(params):
    layer = conditioning.started_as_blend(params)["interpolator1"]["Core_0"]["Conv_0"]
    flat_pair = np.tile([0.9, 0.2, 0.5], 2)
    assert np.abs(np.einsum("yxio,i->o", layer["kernel"], flat_pair)).max() < 1e-4
    assert layer["kernel"].std() > 1
