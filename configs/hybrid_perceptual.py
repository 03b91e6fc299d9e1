"""The hybrid's last stage: all but the matcher, under a perceptual loss.

    vfi train --config=configs/hybrid_perceptual.py --weights=runs/hybrid --data_dir=data \\
        --workdir=runs/perceptual

It downloads timm/resnet18.a1_in1k, unless --config.loss.perceptual_dir names a folder that holds
it. Take the last checkpoint: the best PSNR is not the best picture. docs/hybrid.md has times and
scores.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import hybrid_config


def get_config() -> ConfigDict:
    config = hybrid_config()
    config.update(num_steps=6000, learning_rate=8e-4, frozen=("matcher",))
    config.loss.perceptual_weight = 8.0
    return config
