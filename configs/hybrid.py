"""Trains all of the hybrid together, on its frame's pixels. Fine-tune with it too.

    vfi train --config=configs/hybrid.py --weights=hybrid --data_dir=data --workdir=runs/mine

From nothing, train the matcher first: launch/train_hybrid.sh runs every stage.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import hybrid_config


def get_config() -> ConfigDict:
    return hybrid_config()
