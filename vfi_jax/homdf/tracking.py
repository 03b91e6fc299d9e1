"""The filter over time: transport, predict, measure and update, frame after frame."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from vfi_jax.homdf import kalman, noise, outlines
from vfi_jax.homdf.intensity import Pair
from vfi_jax.homdf.measurement import measure
from vfi_jax.homdf.settings import QUALITY, Settings
from vfi_jax.homdf.state import Belief, Covariance, State, displacement, transport
from vfi_jax.homdf.variational import pose, refine
from vfi_jax.homdf.window import Window
from vfi_jax.ops.filters import median
from vfi_jax.ops.pyramid import enlarge
from vfi_jax.ops.types import Field, Plane, Scalar
from vfi_jax.ops.warp import grid

# The prior variance of a pixel without a predecessor.
UNKNOWN = 1e10
LONE_NOISE = 10.0
# The misfit at which a pixel is halfway down the order of precedence in collisions.
MIDDLING_MISFIT = 5.0


class Memory(NamedTuple):
    """All that a stream needs to go on after a frame."""

    belief: Belief
    samples: Pair
    """The last two raw intensity changes along each trajectory, newest first."""
    misfit: Plane


class Estimate(NamedTuple):
    """The posterior at one frame, as synthesis needs it."""

    velocity: Field
    acceleration: Field
    variation: Plane
    earlier_variation: Plane
    """Over the interval before the frame."""
    variance: Plane
    """Of the acceleration."""
    flow_variance: Plane
    """Of the displacement to the next frame."""
    elapsed: Float[Array, ""]
    """The length of the interval before the frame."""
    surrounded: Float[Array, ""]
    """1 if the frame has both neighbours. Otherwise acceleration and curvature are unknown."""

    def displacement(self, t: Scalar) -> Field:
        return displacement(self.velocity, self.acceleration, t)


def blank_memory(shape: tuple[int, ...], settings: Settings = QUALITY) -> Memory:
    """What to start a shot with, for windows of this shape."""
    if settings.half_size:
        shape = tuple((size + 1) // 2 for size in shape)
    plane, pair = jax.device_put([np.zeros(s, np.float32) for s in (shape, (2, *shape))])
    covariance = Covariance((plane,) * 6, (plane,) * 3)
    return Memory(Belief(State(pair, pair, pair, plane, plane), covariance), pair, plane)


def blank_estimate(shape: tuple[int, ...]) -> Estimate:
    """A frame at rest, of which nothing is known."""
    plane, field, one = (
        jnp.zeros(shape, jnp.float32),
        jnp.zeros((2, *shape), jnp.float32),
        jnp.float32(1),
    )
    return Estimate(field, field, plane, plane, plane + UNKNOWN, plane + UNKNOWN, one, 0 * one)


@jax.jit
def track(memory: Memory, windows: Window, settings: Settings = QUALITY) -> tuple[Memory, Estimate]:
    """Filters consecutive frames, whose windows are stacked on a leading axis.

    Pass the returned memory to the next call to continue the stream.
    """
    return lax.scan(functools.partial(step, settings=settings), memory, windows)


def step(memory: Memory, window: Window, settings: Settings = QUALITY) -> tuple[Memory, Estimate]:
    """Filters one frame, at the size of the memory."""
    if memory.misfit.shape == window.current.shape:
        return _filter(memory, window, settings)
    memory, estimate = _filter(memory, window.halved(), settings)
    return memory, _at_whole_size(estimate, window, settings)


def _at_whole_size(half: Estimate, window: Window, settings: Settings) -> Estimate:
    """Gives a half-size posterior the outlines and the precision of the window's own pixels."""
    shape = window.current.shape
    motion = enlarge(2 * jnp.stack([half.velocity, half.acceleration]), 2, shape)
    scalars = jnp.stack([half.variation, half.earlier_variation, half.variance, half.flow_variance])
    variation, earlier_variation, variance, flow_variance = enlarge(scalars, 2, shape)
    problem = pose(window, window.expected(variation, earlier_variation), settings)
    if settings.search:
        motion = outlines.sharpen(problem, motion)
    velocity, acceleration = median(refine(problem, motion, settings))
    return Estimate(
        velocity,
        acceleration,
        variation,
        earlier_variation,
        variance,
        flow_variance,
        half.elapsed,
        half.surrounded,
    )


def _filter(memory: Memory, window: Window, settings: Settings) -> tuple[Memory, Estimate]:
    stretch = -1 / window.times[1]
    doubt = memory.misfit / (memory.misfit + MIDDLING_MISFIT)
    motion = memory.belief.mean.displacement(1.0)
    (belief, samples), reached = transport((memory.belief, memory.samples), motion, doubt)
    predicted = reached * window.present[1]
    # A first frame has no past, so the change in its mean brightness stands in for one.
    drift = jnp.mean(window.neighbours[0] - window.current)
    history = jnp.where(window.present[1] > 0, samples * stretch, drift)
    # Transport has already put each pixel on the grid.
    position = jnp.stack(grid(window.current.shape))
    guess = kalman.advance(belief.mean, stretch)

    found = measure(window, guess, predicted, history, settings)
    measured = State(position, found.motion[0], found.motion[1], window.current, found.variation)

    both = jax.tree.map(lambda *states: jnp.stack(states), guess, measured)
    misfits = lax.map(lambda state: noise.misfit(state, window, settings), both)
    process_noise, measurement_noise = noise.variance(misfits, settings)
    surrounded = window.present[0] * window.present[1]
    informed = predicted * surrounded * settings.filtering > 0
    process_noise = jnp.where(informed, settings.process_noise * process_noise, UNKNOWN)
    prior = kalman.predict_frame(belief, process_noise, stretch)
    prior = prior._replace(mean=prior.mean._replace(position=position))
    # One neighbour gives no acceleration, which the next frame must not take for a zero.
    measurement_noise = measurement_noise * jnp.where(surrounded > 0, 1, LONE_NOISE)
    posterior = kalman.update_frame(prior, measured, measurement_noise)

    mean = posterior.mean
    *_, of_velocity, between, of_acceleration = posterior.covariance.motion
    estimate = Estimate(
        velocity=mean.velocity,
        acceleration=mean.acceleration,
        variation=mean.variation,
        # Equation 18 knows one variation, which the paper applies in both directions.
        earlier_variation=jnp.where(settings.backward > 0, guess.variation, mean.variation),
        variance=of_acceleration,
        flow_variance=of_velocity + between + of_acceleration / 4,
        elapsed=-window.times[1],
        surrounded=surrounded,
    )
    return Memory(posterior, jnp.stack([found.sample, history[0]]), misfits[1]), estimate
