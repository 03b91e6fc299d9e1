"""Configs with every field at its default, for the files in configs/ to start from."""

import dataclasses

from ml_collections import ConfigDict

from vfi_jax.networks.hybrid import HybridConfig
from vfi_jax.networks.micnn import MicnnConfig
from vfi_jax.training import hybrid_examples, hybrid_task
from vfi_jax.training.micnn_examples import DataConfig
from vfi_jax.training.micnn_task import LossConfig
from vfi_jax.training.settings import Settings


def base_config(method: str, **sections: object) -> ConfigDict:
    """The shared settings, and a section for each dataclass given. One must be `model`."""
    fields = {name: dataclasses.asdict(section) for name, section in sections.items()}  # type: ignore[call-overload]
    return ConfigDict({"method": method, **dataclasses.asdict(Settings()), **fields}).lock()


def micnn_config() -> ConfigDict:
    """The network, loss, optimiser and data as published."""
    config = base_config("micnn", model=MicnnConfig(), loss=LossConfig(), data=DataConfig())
    config.num_steps = 320_000  # The paper does not say. This is 100 epochs of Vimeo-90K.
    # Nor does it mention a warm-up. Without one, the first step multiplies the loss by 10⁵, and
    # AdaMax then divides by that step's gradient for thousands of steps.
    config.warmup_steps = 1000
    with config.unlocked():
        config.start_as_blend = config.balance_taps = False
    return config


def hybrid_config() -> ConfigDict:
    """The shipped hybrid's network, at a size of example that suits a CPU."""
    model = HybridConfig(flow_widths=(), widths=(32, 48), matcher_width=64)
    loss = hybrid_task.LossConfig(chroma_weight=0.15, matcher_weight=0.5)
    data = hybrid_examples.DataConfig(rendered_share=0.08, staged_share=0.08, bodies_share=0.22)
    config = base_config("hybrid", model=model, loss=loss, data=data)
    config.data.update(two_frame_share=0.2, draft_share=0.3)
    config.update(num_steps=10000, batch_size=8, optimiser="muon", learning_rate=1.5e-3)
    config.update(schedule="cosine", warmup_steps=100, clip_norm=1.0, weight_decay=0.1)
    config.update(log_every=100, save_every=500, validate_every=1000, validation_size=256)
    return config
