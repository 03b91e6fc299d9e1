"""Trains all of the hybrid together, on its frame's pixels. Fine-tune with it too.

    vfi train --config=configs/hybrid.py --weights=hybrid --data_dir=data --workdir=runs/mine

It suits a CPU. hybrid_gpu.py is the recipe of the shipped weights.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import hybrid_config


def get_config() -> ConfigDict:
    return hybrid_config()
