"""HOMDF as a method. It needs no weights."""

from vfi_jax.homdf import synthesis
from vfi_jax.homdf.settings import PAPER, QUALITY, Settings
from vfi_jax.methods.motion.planned import Planned


def build(preset: str, weights: None) -> Planned:
    return with_settings(PAPER if preset == "paper" else QUALITY, fast=preset == "fast")


def with_settings(settings: Settings, *, fast: bool = False) -> Planned:
    return Planned(lambda interval, t: synthesis.plan(interval.span, t, settings), settings, fast)
