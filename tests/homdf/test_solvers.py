import dataclasses
import itertools

import jax
import numpy as np
import pytest

from vfi_jax.homdf import intensity, variational
from vfi_jax.homdf.settings import PAPER, QUALITY
from vfi_jax.ops import sor
from vfi_jax.ops.bounds import whole

SHAPE = (24, 32)
Y, X = np.indices(SHAPE)
VELOCITY, ACCELERATION = np.array([0.6, -0.3]), np.array([0.3, 0.2])


def residual(system, fields):
    """The left side of the equations minus the right, by plain NumPy."""
    result = np.einsum("ijhw,jhw->ihw", system.matrix, fields) - system.target
    across = system.link[:, :-1] * np.diff(fields, axis=2)
    down = system.link[:-1] * np.diff(fields, axis=1)
    result[:, :, :-1] -= across
    result[:, :, 1:] += across
    result[:, :-1] -= down
    result[:, 1:] += down
    return result


def test_sor_solves_its_equations():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(3, 3, 5, 6))
    matrix = np.einsum("ikhw,jkhw->ijhw", root, root)
    system = sor.System(matrix, rng.normal(size=(3, 5, 6)), rng.uniform(0.5, 2, (5, 6)))
    solved = jax.jit(sor.solve, static_argnums=2)(system, np.zeros((3, 5, 6)), 150)
    np.testing.assert_allclose(residual(system, np.asarray(solved)), 0, atol=1e-3)


def picture(t):
    x, y = np.array([X, Y]) - (VELOCITY * t + ACCELERATION * t * t / 2)[:, None, None]
    return 128 + 50 * np.sin(x / 3 + y / 7) + 50 * np.cos(y / 3.5 - x / 9)


def problem(settings):
    return variational.Problem(
        expected=np.stack([picture(0)] * 2),
        neighbours=np.stack([picture(1), picture(-1)]),
        times=np.array([1.0, -1.0]),
        weights=np.array([1.0, settings.backward]),
        bounds=whole(SHAPE),
        predicted_velocity=VELOCITY[:, None, None] * np.ones(SHAPE),
        predicted=np.ones(SHAPE),
        steadiness=0.01,
    )


@pytest.mark.parametrize("preset", [QUALITY, PAPER], ids=["two-sided", "forward only"])
def test_refining_lowers_the_energy_and_separates_velocity_from_acceleration(preset):
    settings = dataclasses.replace(preset, sweeps=200)
    motion, energies = np.zeros((2, 2, *SHAPE), np.float32), []
    for _ in range(12):
        energies.append(jax.jit(variational.energy)(problem(preset), motion, settings))
        motion = jax.jit(variational.refine)(problem(preset), motion, settings)
    assert energies[0] > energies[1] > energies[-1]
    truth = np.float32([VELOCITY, ACCELERATION])[..., None, None] * np.ones_like(motion)
    least = jax.jit(variational.energy)(problem(preset), truth, settings)
    assert energies[-1] - least < 0.02 * (energies[0] - least)
    found = np.median(motion, (2, 3))
    np.testing.assert_allclose(found, [VELOCITY, ACCELERATION], atol=0.05)


def test_the_linear_system_is_the_gradient_of_the_energy():
    """On ramps, where finite differences are exact derivatives, and away from the edges."""
    rng = np.random.default_rng(0)
    ramp = 3.0 * X - 2.0 * Y
    posed = problem(QUALITY)._replace(
        expected=np.stack([ramp] * 2), neighbours=np.stack([ramp + 4, ramp - 7])
    )
    settings = dataclasses.replace(QUALITY, gradient_constancy=0.0, consistency=3.0)
    slopes = rng.normal(0, 2e-4, (2, 2, 2, 1, 1))
    motion = np.float32(0.3 + slopes[0] * X**2 / 20 + slopes[1] * Y**2 / 20)
    system = jax.device_get(jax.jit(variational.linearise)(posed, motion, settings))
    gradient = jax.jit(jax.grad(variational.energy, 1))(posed, motion, settings)
    inner = np.s_[:, 4:-4, 4:-4]
    made = residual(system, motion.reshape(4, *SHAPE))
    np.testing.assert_allclose(made[inner], gradient.reshape(4, *SHAPE)[inner], atol=0.01)


@pytest.fixture
def samples():
    """Three changes of a pulsing light, each pixel at its own phase. They obey one recurrence."""
    rng = np.random.default_rng(0)
    phase = rng.uniform(0, 7, (8, 9))
    now, *history = (np.float32(20 * np.sin(phase - 0.8 * k)) for k in range(3))
    return now, np.stack(history)


def test_the_intensity_energy_matches_a_slow_reference(samples):
    now, history = samples
    weights = np.random.default_rng(1).normal(size=history.shape)
    expected = 0
    for y, x in np.ndindex(now.shape):
        for dy, dx in itertools.product(range(-2, 3), repeat=2):
            q = np.clip(y + dy, 0, 7), np.clip(x + dx, 0, 8)
            expected += np.sqrt((now[q] - weights[:, y, x] @ history[:, *q]) ** 2 + 1e-4)
        steps = weights[:, [y, min(y + 1, 7)], [min(x + 1, 8), x]] - weights[:, y, x, None]
        expected += 10 * np.sqrt(np.sum(steps**2, 1) + 1e-4).sum()
    assert jax.jit(intensity.energy)(weights, now, history, 10) == pytest.approx(expected, 1e-4)


def test_lbfgs_lowers_the_energy_and_finds_the_recurrence_despite_outliers(samples):
    now, history = samples
    now = now + 60 * (np.arange(72).reshape(8, 9) % 13 == 0)
    start = intensity.least_squares(now, history)
    weights = jax.jit(intensity.fit, static_argnums=3)(now, history, 10.0, 40)
    before, after = (jax.jit(intensity.energy)(w, now, history, 10) for w in (start, weights))
    assert after < 0.9 * before
    np.testing.assert_allclose(np.median(weights, (1, 2)), [2 * np.cos(0.8), -1], atol=0.03)
