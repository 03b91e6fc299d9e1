"""The named scenes. Distances are stated for CIF and grow with the frame."""

import cmath
import math
from collections.abc import Callable

import numpy as np

from vfi_jax.evaluation.scenes import shapes
from vfi_jax.evaluation.scenes.composer import Composer
from vfi_jax.evaluation.scenes.layers import Curve, FloatRgb, Layer
from vfi_jax.evaluation.scenes.scene import Scene

CIF_HEIGHT, CIF_WIDTH = 288, 352
HARD_LENGTH = 6


def accmot(make: Composer) -> Scene:
    """The HOMDF paper's AccMot: up the diagonal at 40 px a frame, slowing by 2, and back.

    The paper counts frames before every second one is dropped, hence 80 and 8 here.
    """
    diagonal = complex(make.width, make.height)
    step = -diagonal / abs(complex(CIF_WIDTH, CIF_HEIGHT))
    path = Curve(0.94 * diagonal, 80 * step, -8 * step)
    figure = make.sprite(shapes.blob(make.rng, 75 * _scale(make)), path)
    return _scene(make, [make.background(), figure], 21)


def accelerating(make: Composer) -> Scene:
    """A large object is thrown across a still background and falls back."""
    scale = _scale(make)
    path = Curve(make.centre - scale * (60 - 48j), scale * (15 - 24j), scale * 6j)
    figure = make.sprite(shapes.blob(make.rng, 90 * scale), path)
    return _scene(make, [make.background(), figure], 9)


def varillu(make: Composer) -> Scene:
    """The HOMDF paper's VarIllu: a still whose gamma rises from 0.1, by 0.1 a half interval."""
    return _scene(make, [make.background()], 50, lambda picture, t: picture ** (0.1 + 0.2 * t))


def fading_pan(make: Composer) -> Scene:
    """A pan that fades to a fifth of its brightness."""
    pan = make.background(Curve(rate=_scale(make) * (-6.6 + 1.4j)))
    return _scene(make, [pan], 9, lambda picture, t: picture * (1 - 0.1 * t))


def pulsing_light(make: Composer) -> Scene:
    """A still under a light that pulses once in eight frames."""

    def light(picture: FloatRgb, t: float) -> FloatRgb:
        return picture * (0.7 + 0.3 * math.sin(2 * math.pi * t / 8))

    return _scene(make, [make.background()], 13, light)


def subtitles(make: Composer) -> Scene:
    """Two still lines of text over a pan and a passing object."""
    scale = _scale(make)
    layers = [make.background(Curve(rate=scale * make.heading(6, 18))), _passer(make, 60, 6, 14)]
    size, outline = max(round(scale * make.rng.uniform(14, 22)), 8), int(make.rng.integers(3))
    for line in range(2):
        centre = complex(make.centre.real, 0.9 * make.height - 1.3 * size * line)
        layers.append(make.caption(size, centre, outline))
    return _scene(make, layers, HARD_LENGTH)


def occlusion(make: Composer) -> Scene:
    """Three objects cross each other and a drifting background, behind a moving post."""
    scale = _scale(make)
    background = make.background(Curve(rate=scale * make.heading(0, 5)))
    objects = [_passer(make, radius, 8, 20) for radius in (75, 60, 45)]
    post = shapes.box(make.height, scale * make.rng.uniform(6, 14))
    path = _through(make.anywhere(0.5), scale * make.rng.choice([-1, 1]) * make.rng.uniform(8, 16))
    return _scene(make, [background, *objects, make.sprite(post, path)], HARD_LENGTH)


def small_objects(make: Composer) -> Scene:
    """Balls that move further than their own size between frames."""
    scale = _scale(make)
    layers = [make.background(Curve(rate=scale * make.heading(0, 4)))]
    for _ in range(6):
        velocity, pull = scale * make.heading(16, 36), scale * make.heading(0, 2)
        path = _through(make.anywhere(0.7), velocity, pull)
        layers.append(make.ball(scale * make.rng.uniform(4, 9), path))
    return _scene(make, layers, HARD_LENGTH)


def showcase(make: Composer) -> Scene:
    """A bit of everything, for the demo: a pan, a thrown object, a wheel and a caption."""
    scale = _scale(make)
    throw = Curve(make.centre - scale * (130 - 40j), scale * (11 - 9j), scale * 0.75j)
    roll = Curve(make.centre + scale * (130 + 45j), -9 * scale)
    foot = complex(make.centre.real, 0.92 * make.height)
    layers = [
        make.background(Curve(rate=-5 * scale)),
        make.sprite(shapes.blob(make.rng, 48 * scale, roughness=0), roll, Curve(rate=-0.08j)),
        make.sprite(shapes.blob(make.rng, 60 * scale), throw, Curve(1j * cmath.pi, 0.03j)),
        make.caption(max(round(18 * scale), 8), foot, 1, "This caption should stay still"),
    ]
    return _scene(make, layers, 25)


MOTION_AND_LIGHT = (accmot, accelerating, varillu, fading_pan, pulsing_light)
HARD_CASES = (subtitles, occlusion, small_objects)
SCENES = {recipe.__name__: recipe for recipe in (*MOTION_AND_LIGHT, *HARD_CASES, showcase)}


def named_scene(
    name: str, height: int = CIF_HEIGHT, width: int = CIF_WIDTH, seed: int = 0
) -> Scene:
    """One of `SCENES`. The seed picks the textures, and the motion of the hard cases."""
    rng = np.random.default_rng([seed, *name.encode()])
    return SCENES[name](Composer(rng, height, width))


def _scale(make: Composer) -> float:
    return make.height / CIF_HEIGHT


def _scene(
    make: Composer,
    layers: list[Layer],
    length: int,
    light: Callable[[FloatRgb, float], FloatRgb] | None = None,
) -> Scene:
    return Scene(make.height, make.width, tuple(layers), light, length)


def _through(point: complex, velocity: complex, acceleration: complex = 0) -> Curve:
    """The path that passes `point` at `velocity` halfway through a hard case."""
    t = (HARD_LENGTH - 1) / 2
    start = point - velocity * t + acceleration * t * t / 2
    return Curve(start, velocity - acceleration * t, acceleration)


def _passer(make: Composer, radius: float, slowest: float, fastest: float) -> Layer:
    scale = _scale(make)
    path = _through(make.anywhere(0.5), scale * make.heading(slowest, fastest))
    spin = Curve(rate=1j * make.rng.normal(0, 0.02))
    return make.sprite(shapes.blob(make.rng, scale * radius), path, spin)
