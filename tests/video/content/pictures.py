"""Small shots with known motion."""

import functools
from fractions import Fraction

import numpy as np

from vfi_jax.evaluation.colour import to_yuv420
from vfi_jax.evaluation.scenes import textures
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout

YUV = Layout("yuv")


@functools.cache
def world(shot):
    return textures.natural(np.random.default_rng(shot), 108, 800)


def view(shot, x):
    return world(shot)[:, x : x + 192].copy()


def pan(shot, count, speed=4):
    return [view(shot, speed * n) for n in range(count)]


def frames_of(pictures, to_planes=to_yuv420, rate=1):
    return (Frame(to_planes(np.clip(p, 0, 1)), Fraction(n) / rate) for n, p in enumerate(pictures))
