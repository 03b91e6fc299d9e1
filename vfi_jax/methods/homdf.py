"""HOMDF as a method. It needs no weights."""

import functools

from vfi_jax.homdf import synthesis
from vfi_jax.homdf.settings import FAST, PAPER, QUALITY, Settings
from vfi_jax.methods.motion.planned import Planned
from vfi_jax.methods.motion.tracked import Tracked
from vfi_jax.ops.layers import Plan
from vfi_jax.ops.types import Scalar
from vfi_jax.programs import program

PRESETS = {"quality": QUALITY, "fast": FAST, "paper": PAPER}


def build(preset: str, weights: None) -> Planned:
    return with_settings(PRESETS[preset], fast=preset == "fast")


def with_settings(settings: Settings, *, fast: bool = False) -> Planned:
    return Planned(functools.partial(_planner, settings), settings, fast)


def _planner(settings: Settings, interval: Tracked, t: Scalar) -> Plan:
    return _plan(interval.span, t, settings)


@program()
def _plan(span: synthesis.Span, t: Scalar, settings: Settings) -> Plan:
    return synthesis.plan(span, t, settings)
