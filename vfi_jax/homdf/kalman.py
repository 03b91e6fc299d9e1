"""The Kalman filter for one pixel (equations 16, 17 and 23), and its `vmap` over a frame.

Motion and light are independent, so each equation is applied to the two blocks in turn.
"""

import functools
from collections.abc import Sequence

import jax
from jaxtyping import Array

from vfi_jax.homdf.state import Belief, Covariance, State
from vfi_jax.ops.fusion import over_pixels
from vfi_jax.ops.small_matrix import Matrix
from vfi_jax.ops.types import Plane, Scalar

Triangle = tuple[Array, ...]


def transitions(stretch: Scalar) -> tuple[Matrix, Matrix]:
    """Equation 17: the blocks of A, over (p, p′, p″) and over (I, I′).

    `stretch` is the new interval's length over the old one's, which the paper takes to be 1.
    """
    motion = Matrix([[1.0, 1.0, 0.5], [0.0, stretch, stretch], [0.0, 0.0, stretch * stretch]])
    return motion, Matrix([[1.0, 1.0], [0.0, stretch]])


def advance(state: State, stretch: Scalar = 1.0) -> State:
    """Equation 16, for the mean: X⁻ = A X."""
    motion, light = transitions(stretch)
    return State(*motion.times(state.motion), *light.times(state.light))


def spread(transition: Matrix, covariance: Matrix, process_noise: Scalar) -> Matrix:
    """Equation 16, for the covariance: P⁻ = A P Aᵀ + Q."""
    return (transition @ covariance @ transition.T).plus_identity(process_noise)


def gain(covariance: Matrix, measurement_noise: Scalar) -> Matrix:
    """Equation 23, first line: K = P⁻ (P⁻ + R)⁻¹."""
    return covariance @ covariance.plus_identity(measurement_noise).symmetric_inverse()


def correct(prior: Sequence[Array], measured: Sequence[Array], gain: Matrix) -> list[Array]:
    """Equation 23, second line: X = X⁻ + K (X̃ − X⁻)."""
    innovation = [z - x for x, z in zip(prior, measured, strict=True)]
    return [x + step for x, step in zip(prior, gain.times(innovation), strict=True)]


def narrow(gain: Triangle, measurement_noise: Scalar) -> Triangle:
    """Equation 23, third line: P = (I − K) P⁻, as the equal R K, which cannot cancel below zero."""
    return tuple(measurement_noise * entry for entry in gain)


def predict(belief: Belief, process_noise: Scalar, stretch: Scalar = 1.0) -> Belief:
    """The prior for one pixel from its predecessor's posterior, with Q = `process_noise` × I."""
    blocks = (
        spread(transition, Matrix.symmetric(block), process_noise).triangle()
        for transition, block in zip(transitions(stretch), belief.covariance, strict=True)
    )
    return Belief(advance(belief.mean, stretch), Covariance(*blocks))


def update(prior: Belief, measured: State, measurement_noise: Scalar) -> Belief:
    """The posterior for one pixel, with R = `measurement_noise` × I."""
    motion, light = (
        gain(Matrix.symmetric(block), measurement_noise).triangle() for block in prior.covariance
    )
    mean = State(
        *correct(prior.mean.motion, measured.motion, Matrix.symmetric(motion)),
        *correct(prior.mean.light, measured.light, Matrix.symmetric(light)),
    )
    return Belief(mean, Covariance(*(narrow(k, measurement_noise) for k in (motion, light))))


@jax.jit
def predict_frame(belief: Belief, process_noise: Plane, stretch: Scalar = 1.0) -> Belief:
    """`predict` for every pixel."""
    return over_pixels(functools.partial(predict, stretch=stretch), belief, process_noise)


@jax.jit
def update_frame(prior: Belief, measured: State, measurement_noise: Plane) -> Belief:
    """`update` for every pixel."""
    return over_pixels(update, prior, measured, measurement_noise)
