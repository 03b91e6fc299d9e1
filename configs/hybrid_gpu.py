"""The hybrid as it ships, on one GPU whose host has 16 cores.

    vfi dataset VIDEOS --data_dir=data --window=13 --size=704x400 --crops=1 --runs=12
    vfi train --config=configs/hybrid_gpu.py --data_dir=data --workdir=runs/hybrid

It downloads timm/resnet18.a1_in1k, unless --config.loss.perceptual_dir names a folder that holds
it. Take the last checkpoint: the best PSNR is not the best picture. docs/hybrid.md has times and
scores.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import hybrid_config


def get_config() -> ConfigDict:
    config = hybrid_config()
    config.update(num_steps=24000, batch_size=32, warmup_steps=200, bfloat16=True, data_workers=14)
    config.update(log_every=200, save_every=4000, validate_every=4000, validation_size=128)
    config.data.update(size=224, crop=224, pool=800, uses=32)
    config.loss.perceptual_weight = 5.0
    return config
