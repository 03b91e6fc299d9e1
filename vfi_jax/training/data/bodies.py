"""Rendered bodies with exact flow: hinged limbs, thin bats and balls, all made of capsules."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vfi_jax.ops.warp import grid, warp_each

CAPSULES = 12
# In radians a frame.
FASTEST_SWING = 1.1
# Scenes of nothing but bats and balls in fast, straight flight. A network that seldom sees these
# learns to erase them, since the background behind them matches too.
FLYING_SHARE = 0.55

Colours = Float[np.ndarray, "3 rows columns"]
"""Y in 0..1, and U and V around zero."""


class Bodies(NamedTuple):
    """Capsules from back to front. Each lies along x in its own coordinates, from the origin."""

    poses: Float[np.ndarray, "times 4 capsules"]
    """The (x, y) of the origin, and of the unit step along the capsule."""
    smears: Float[np.ndarray, "times 4 capsules"]
    """How far the pose moves while the shutter is open."""
    sizes: Float[np.ndarray, "3 capsules"]
    """The length, and the radius at each end."""
    paints: Float[np.ndarray, "times 4 capsules"]
    """Y, U, V and the contrast of the texture."""
    patches: Float[np.ndarray, "2 capsules"]
    """Where in the texture each is cut from."""
    rim: Float[np.ndarray, "2"]
    """The darkness of a cartoon's outline, and of the shading towards the edge."""

    def at(self, indices: list[int]) -> "Bodies":
        """At only some of its times."""
        return self._replace(
            poses=self.poses[indices], smears=self.smears[indices], paints=self.paints[indices]
        )


class _Capsule(NamedTuple):
    origin: np.ndarray
    step: np.ndarray
    size: tuple[float, float, float]


def random_bodies(
    rng: np.random.Generator,
    texture: Colours,
    times: Sequence[float],
    size: int,
    speed: float,
    scale: float = 1.0,
    cartoon: bool = False,
) -> Bodies:
    """Bodies that are in a square of `size` at time 0, and move up to about `speed` a frame."""
    shutter = 0.0 if cartoon or rng.random() < 0.3 else rng.uniform(0, 0.45)
    moments = np.concatenate([times, np.add(times, shutter)])
    capsules: list[_Capsule] = []
    paints, wanted = [], rng.integers(3, CAPSULES + 1)
    flying = rng.random() < FLYING_SHARE
    while len(capsules) < wanted:
        pace = rng.uniform(0.45, 1.3) if flying else rng.uniform(0.05, 1) ** 0.8
        body = _body(rng, moments, size, pace * speed, scale, flying)
        palette = [_paint(rng, texture, cartoon) for _ in range(rng.integers(1, 4))]
        capsules += body
        paints += [palette[rng.integers(len(palette))] for _ in body]
    capsules, paints = capsules[:CAPSULES], paints[:CAPSULES]
    absent = _Capsule(np.full(len(moments), -1e3 + 0j), np.ones(len(moments), complex), (0, 1, 1))
    paints += [np.zeros(4)] * (CAPSULES - len(capsules))
    capsules += [absent] * (CAPSULES - len(capsules))
    origins, steps, sizes = (np.array(field).T for field in zip(*capsules, strict=True))
    poses, later = np.split(np.stack([origins.real, origins.imag, steps.real, steps.imag], 1), 2)
    flicker = rng.normal(0, 0.03 * rng.random() * (not cartoon), (len(times), 1, CAPSULES))
    bodies = Bodies(
        poses=poses,
        smears=later - poses,
        sizes=sizes,
        paints=np.transpose(paints) + flicker * np.array([1, 0, 0, 0])[:, None],
        patches=rng.uniform(0.15, 0.75, (2, CAPSULES)) * np.array(texture.shape[:0:-1])[:, None],
        rim=np.array([rng.random() < 0.6, 0] if cartoon else [0, rng.uniform(-0.1, 0.5)]),
    )
    return Bodies(*(np.asarray(field, np.float32) for field in bodies))


@jax.jit
def render(
    bodies: Bodies,
    texture: Float[Array, "3 rows columns"],
    background: Float[Array, "3 height width"],
) -> tuple[Array, Float[Array, "times 2 height width"], Float[Array, "height width"]]:
    """The frame at the first time; the flow from there to each time; and where a body shows."""
    x, y = grid(background.shape[-2:])
    poses, smears = (jnp.asarray(p[0, ..., None, None]) for p in (bodies.poses, bodies.smears))
    length, near, far = bodies.sizes[..., None, None]
    u, v = _into(poses, x, y)
    along = jnp.clip(u, 0, length)
    radius = near + (far - near) * along / (length + 1e-3)
    distance = jnp.sqrt((u - along) ** 2 + v**2 + 1e-6)
    # An edge is smeared by as much of the motion as crosses it.
    moved = _out_of(smears, u, v)
    normal = _out_of((0, 0, poses[2], poses[3]), u - along, v)
    softness = 1 + jnp.abs(moved[0] * normal[0] + moved[1] * normal[1]) / distance
    opacity = jnp.clip(0.5 + (radius - distance) / softness, 0, 1)
    opacity -= jnp.clip(0.5 - (radius + distance) / softness, 0, 1)
    outline = bodies.rim[0] * jnp.clip(distance - radius + 1.3, 0, 0.8)
    shade = 1 - outline - bodies.rim[1] * jnp.minimum(distance / radius, 1) ** 2

    clear, shown = jnp.ones_like(opacity[0]), []
    for layer in jnp.unstack(opacity)[::-1]:
        shown.append(clear * layer)
        clear -= shown[-1]
    visible, paints = jnp.stack(shown[::-1]), bodies.paints[0]
    painted = jnp.einsum("kc,chw->khw", paints, visible)
    luma = jnp.einsum("c,chw->hw", paints[0], visible * shade)
    foremost = jnp.argmax(visible, 0)
    own = jnp.moveaxis(bodies.poses, 1, 0)[..., foremost]
    u, v = _into(own[:, 0], x, y)
    lookup = jnp.stack([u - x, v - y]) + bodies.patches[:, foremost]
    pattern = warp_each(texture - jnp.mean(texture, (1, 2), keepdims=True), lookup)
    colours = jnp.concatenate([luma[None], painted[1:3]]) + painted[3] * pattern
    ends = _out_of(own, u, v)
    return colours + clear * background, jnp.stack([ends[0] - x, ends[1] - y], 1), clear < 0.75


def _into(pose: Sequence[Array] | Array, x: Array, y: Array) -> tuple[Array, Array]:
    """From the frame's coordinates to a capsule's."""
    x, y, square = x - pose[0], y - pose[1], pose[2] ** 2 + pose[3] ** 2
    cosine, sine = pose[2] / square, pose[3] / square
    return x * cosine + y * sine, y * cosine - x * sine


def _out_of(pose: Sequence[Array | int] | Array, u: Array, v: Array) -> tuple[Array, Array]:
    return pose[0] + u * pose[2] - v * pose[3], pose[1] + u * pose[3] + v * pose[2]


def _body(
    rng: np.random.Generator,
    moments: np.ndarray,
    size: int,
    speed: float,
    scale: float,
    flying: bool,
) -> list[_Capsule]:
    def heading(most: float) -> complex:
        return most * np.exp(2j * np.pi * rng.random())

    def capsule(origin: np.ndarray, length: float, radius: float, pace: float) -> _Capsule:
        length, radius = length * scale, radius * scale
        swing = np.clip(rng.normal(0, pace / (length + 4 * scale)), -FASTEST_SWING, FASTEST_SWING)
        twist = (1j * swing + rng.normal(0, 0.02 + 0.15 * abs(swing))) * moments
        step = heading(1) * np.exp(twist * (1 + rng.normal(0, 0.08) * moments))
        return _Capsule(origin, step, (length, radius, radius * rng.uniform(0.6, 1.3)))

    odds = [0, 0.65, 0.35, 0] if flying else [0.55, 0.15, 0.15, 0.15]
    kind = rng.choice(["figure", "bat", "ball", "slab"], p=odds)
    velocity = heading(speed * (rng.random() if kind in ("figure", "slab") else 1))
    path = velocity * moments + heading(0.1 * speed * rng.random()) * moments**2 / 2
    origin = complex(*rng.uniform(0.1, 0.9, 2)) * size + path
    if kind == "ball":
        return [capsule(origin, rng.uniform(0, 3), rng.uniform(1.2, 7), 0.1 * speed)]
    if kind == "bat":
        swing = speed * (0.05 if flying else 0.6)
        return [capsule(origin, rng.uniform(8, 40), rng.uniform(0.6, 3.5), swing)]
    if kind == "slab":
        return [capsule(origin, rng.uniform(0, 60), rng.uniform(8, 26), 0.2 * speed)]
    stature = rng.uniform(0.5, 1.5)
    parts = [capsule(origin, stature * rng.uniform(8, 24), stature * rng.uniform(3, 9), speed / 5)]
    for index in range(rng.integers(2, 8)):
        parent = parts[-1] if index and rng.random() < 0.6 else parts[0]
        at = rng.integers(2) if parent is parts[0] else 1
        joint = parent.origin + at * parent.size[0] * parent.step
        length, radius = stature * rng.uniform(6, 20), stature * rng.uniform(1.3, 4.5)
        parts.append(capsule(joint, length, radius, 0.45 * speed))
    return [parts[k] for k in rng.permutation(len(parts))]


def _paint(rng: np.random.Generator, texture: Colours, cartoon: bool) -> np.ndarray:
    if rng.random() < 0.4:  # Much like what lies behind it.
        colour = texture[:, *rng.integers(texture.shape[1:])]
    else:
        colour = np.array([rng.uniform(0.03, 0.97), *rng.normal(0, 0.2 * rng.random(), 2)])
    return np.array([*colour, 0 if cartoon else rng.random() ** 1.5])
