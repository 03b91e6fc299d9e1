"""The hybrid, top to bottom: match, select, warp and interpolate."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vfi_jax.networks.core import Core, CoreShape, LightHead
from vfi_jax.networks.correction import Corrector
from vfi_jax.networks.evidence import Evidence, blank_evidence
from vfi_jax.networks.hybrid import subjects, synthesis
from vfi_jax.networks.hybrid.draft import of_homdf
from vfi_jax.networks.hybrid.interpolator import Interpolator
from vfi_jax.networks.hybrid.samples import sample
from vfi_jax.networks.hybrid.selector import Selector
from vfi_jax.networks.matcher.network import Matcher
from vfi_jax.ops.layers import Plan, flows_at

Strength = float | Float[Array, " batch"]
"""Of the interpolator after a selector. With 0, the plan is the draft."""

# Far above any useful network, and low enough that a made-up weights file is refused at once.
MOST_LEVELS, MOST_DEPTH, MOST_TAPS, MOST_REACH = 6, 16, 51, 32


@dataclasses.dataclass(frozen=True)
class HybridConfig:
    flow_widths: tuple[int, ...] = (40, 56)
    """Of the flow network, from 1/4 resolution down. With none, HOMDF's motion is used as it is."""
    widths: tuple[int, ...] = (32, 48, 64)
    """Of the interpolator, from 1/2 resolution down."""
    depth: int = 2
    taps: int = 5
    matcher_width: int = 0
    """A multiple of four. With 0 there is neither a matcher nor a selector."""
    matcher_reach: int = 8
    selector_widths: tuple[int, ...] = (64, 80, 128)
    """From 1/4 resolution down."""

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "HybridConfig":
        widths = {name: tuple(value) for name, value in fields.items() if name.endswith("widths")}
        config = cls(**{**fields, **widths})
        if config.taps % 2 == 0 or not 3 <= config.taps <= MOST_TAPS:
            raise ValueError(f"taps must be odd, and from 3 to {MOST_TAPS}")
        if not (0 < config.depth <= MOST_DEPTH and 0 < config.matcher_reach <= MOST_REACH):
            raise ValueError(
                f"depth must be 1 to {MOST_DEPTH}, and matcher_reach 1 to {MOST_REACH}"
            )
        if (
            not (config.widths and config.selector_widths)
            or max(map(len, widths.values())) > MOST_LEVELS
        ):
            raise ValueError(f"widths must not be empty, and a network has up to {MOST_LEVELS}")
        if config.matcher_width < 0 or config.matcher_width % 4:
            raise ValueError("matcher_width must be 0 or a multiple of 4")
        return config


class Hybrid(nn.Module):
    config: HybridConfig = HybridConfig()
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, evidence: Evidence, strength: Strength = 1.0) -> Plan:
        config, dtype = self.config, self.dtype
        if config.flow_widths:
            flows = Corrector(self._shape(config.flow_widths), dtype)(evidence)
        else:
            flows = jax.vmap(flows_at)(evidence.span, evidence.acceleration, evidence.t)

        if config.matcher_width:
            matcher = Matcher(config.matcher_width, config.matcher_reach, dtype, name="matcher")
            match = matcher(jax.vmap(subjects.stabilise)(evidence), evidence.t)
            self.sow("intermediates", "match", match)
            found = jax.vmap(subjects.in_region)(evidence, match.stages[-1], match.features)
            selector = Selector(config.selector_widths, dtype, name="selector")
            draft, context = selector(evidence, flows, found)
        else:
            draft = jax.vmap(of_homdf)(evidence, flows)

        # Flows learn through the painting of the plan, and not through what is seen here.
        samples = jax.vmap(sample)(evidence, lax.stop_gradient(draft.flows))
        inputs = jax.vmap(synthesis.describe)(evidence, samples, lax.stop_gradient(draft))
        counts = synthesis.map_counts(config.taps, draft.has_matcher)
        if config.matcher_width:
            interpolator = Interpolator(config.widths, sum(counts), dtype, name="interpolator")
            maps = jnp.reshape(strength, (-1, 1, 1, 1)) * interpolator(*inputs, context)
        else:
            maps = LightHead(sum(counts), dtype)(Core(self._shape(config.widths), dtype)(*inputs))
        named = synthesis.Maps(*lax.split(maps, counts, axis=1))
        return jax.vmap(synthesis.plan)(evidence, samples, draft, named)

    def initial_params(self, key: Array) -> Any:
        return self.init(key, jax.tree.map(lambda leaf: leaf[None], blank_evidence(16)))["params"]

    def _shape(self, widths: tuple[int, ...]) -> CoreShape:
        return CoreShape(stem=0, widths=widths, depth=self.config.depth, light=True, residual=True)
