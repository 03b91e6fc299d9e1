"""The optimisers and the learning-rate schedule."""

import jax
import optax

from vfi_jax.methods.weights import Params
from vfi_jax.training.settings import Settings


def learning_rate(settings: Settings) -> optax.Schedule:
    """By the number of steps already taken. The cosine spans the whole run, warm-up included."""
    peak, steps = settings.learning_rate, settings.warmup_steps
    warm_up = optax.linear_schedule(peak / (steps + 1), peak, steps)
    if settings.schedule == "constant":
        return warm_up
    decay = optax.cosine_decay_schedule(1.0, settings.num_steps)
    return lambda step: warm_up(step) * decay(step)


def make_optimiser(settings: Settings) -> optax.GradientTransformation:
    rate = learning_rate(settings)
    clip = optax.clip_by_global_norm(settings.clip_norm) if settings.clip_norm else optax.identity()
    if settings.optimiser == "muon":
        # Steps are as large as Adam's, so that one learning rate suits both.
        muon = optax.contrib.muon(
            rate,
            weight_decay=settings.weight_decay,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=_matrices,
        )
        return optax.chain(clip, muon)
    update = optax.adam(rate) if settings.optimiser == "adam" else optax.adamax(rate)
    # As one long vector, which compiles far sooner than an update for each array.
    return optax.flatten(optax.chain(clip, update))


def _matrices(params: Params) -> Params:
    """Muon takes each convolution as a matrix from patches to features. Biases get Adam."""
    kernel = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)
    return jax.tree.map(lambda leaf: kernel if leaf.ndim == 4 else None, params)
