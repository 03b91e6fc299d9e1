import numpy as np
import pytest

from vfi_jax.networks.matcher.camera import camera_flows, fit_camera, with_camera, without_camera
from vfi_jax.ops.bounds import whole
from vfi_jax.ops.warp import warp_each

SHAPE = (48, 64)


def random_camera(rng):
    return (rng.normal(size=(2, 2, 3)) * (4, 0.02, 0.02)).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_a_subject_does_not_drag_the_camera(seed):
    rng = np.random.default_rng(seed)
    truth = np.asarray(camera_flows(random_camera(rng), SHAPE))
    flows = truth.copy()
    flows[..., 8:40, 10:36] += rng.choice([-9, 9], (2, 2, 1, 1))
    found = camera_flows(fit_camera(flows, whole(SHAPE)), SHAPE)
    np.testing.assert_allclose(found, truth, atol=0.15)


def test_what_lies_outside_the_picture_does_not_count():
    flows = np.zeros((2, 2, *SHAPE), np.float32)
    flows[..., :20] = 3
    camera = fit_camera(flows, np.float32([[0, 0], [19, 47]]))
    np.testing.assert_allclose(camera_flows(camera, SHAPE), 3, atol=0.01)


def test_one_warp_with_the_camera_equals_two_in_turn():
    rng = np.random.default_rng(0)
    camera, own = random_camera(rng), np.float32(rng.uniform(-2, 2, (2, 2, *SHAPE)))
    y, x = np.indices(SHAPE, np.float32)
    ramps = np.stack([x + 2 * y, 3 * x - y])  # Linear taps are exact on these.
    in_turn = warp_each(warp_each(ramps, camera_flows(camera, SHAPE)), own)
    at_once = warp_each(ramps, with_camera(camera, own))
    np.testing.assert_allclose(at_once[:, 16:-16, 16:-16], in_turn[:, 16:-16, 16:-16], atol=1e-3)


def test_the_camera_comes_out_of_a_flow_as_it_went_in():
    rng = np.random.default_rng(0)
    camera, flows = rng.normal(size=(2, 2, 3)) * (5, 0.1, 0.1), rng.normal(0, 4, (2, 2, 9, 12))
    np.testing.assert_allclose(without_camera(camera, with_camera(camera, flows)), flows, atol=1e-4)
