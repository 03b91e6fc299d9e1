import jax
import numpy as np
import pytest

from vfi_jax.homdf import kalman
from vfi_jax.homdf.state import Belief, Covariance, State, transport

SHAPE = (2, 3)
# By the decades that the noises span either way. Float32 loses digits to the wider one.
TOLERANCE = {1: 2e-5, 4: 2e-3}
# Equation 17, over (x, y, u, v, w, z, I, I').
TRANSITION = np.zeros((8, 8))
TRANSITION[:6, :6] = np.kron([[1, 1, 0.5], [0, 1, 1], [0, 0, 1]], np.eye(2))
TRANSITION[6:, 6:] = [[1, 1], [0, 1]]


def as_state(vectors):
    x = np.float32(np.moveaxis(vectors, -1, 0))
    return State(x[0:2], x[2:4], x[4:6], x[6], x[7])


def as_dense(belief, pixel):
    def block(triangle, size):
        matrix = np.zeros((size, size))
        matrix[np.triu_indices(size)] = [entry[pixel] for entry in triangle]
        return matrix + np.triu(matrix, 1).T

    covariance = np.zeros((8, 8))
    covariance[:6, :6] = np.kron(block(belief.covariance.motion, 3), np.eye(2))
    covariance[6:, 6:] = block(belief.covariance.light, 2)
    return np.hstack([leaf[..., *pixel] for leaf in belief.mean]), covariance


def dense_step(mean, covariance, measured, q, r, stretch):
    a = np.diag(stretch ** np.array([0, 0, 1, 1, 2, 2, 0, 1])) @ TRANSITION
    mean, covariance = a @ mean, a @ covariance @ a.T + q * np.eye(8)
    gain = covariance @ np.linalg.inv(covariance + r * np.eye(8))
    return mean + gain @ (measured - mean), (np.eye(8) - gain) @ covariance


@pytest.mark.parametrize("decades", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_equal_a_dense_filter(seed, decades):
    rng = np.random.default_rng(seed)
    start, zero = rng.normal(size=(*SHAPE, 8)), np.zeros(SHAPE, np.float32)
    belief = Belief(as_state(start), Covariance((zero,) * 6, (zero,) * 3))
    dense = {pixel: (start[pixel], np.zeros((8, 8))) for pixel in np.ndindex(SHAPE)}
    for stretch in (1.0, 1.0, 0.5, 2.0, 1.0, 1.0):
        measured = rng.normal(size=(*SHAPE, 8))
        q, r = np.float32(10 ** rng.uniform(-decades, decades, (2, *SHAPE)))
        prior = kalman.predict_frame(belief, q, stretch)
        belief = jax.device_get(kalman.update_frame(prior, as_state(measured), r))
        for pixel, old in dense.items():
            dense[pixel] = dense_step(*old, measured[pixel], q[pixel], r[pixel], stretch)
            (mean, covariance), (true_mean, true_covariance) = as_dense(belief, pixel), dense[pixel]
            np.testing.assert_allclose(
                mean, true_mean, rtol=TOLERANCE[decades], atol=TOLERANCE[decades]
            )
            # Each entry is held to its own two variances, however large the others are.
            scale = np.sqrt(np.outer(*[np.diag(true_covariance)] * 2))
            np.testing.assert_allclose(
                covariance / scale, true_covariance / scale, atol=TOLERANCE[decades]
            )


def test_transport_follows_the_motion_and_marks_uncovered_pixels():
    values = np.random.default_rng(0).random((3, 6, 10), np.float32)
    motion = np.broadcast_to(np.float32([3.2, 0])[:, None, None], (2, 6, 10))
    moved, reached = jax.jit(transport)(values, motion, np.zeros((6, 10)))
    np.testing.assert_array_equal(moved[..., 3:], values[..., :-3])
    assert reached[:, 3:].all()
    assert not reached[:, :2].any()
