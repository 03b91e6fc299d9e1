"""Plain SepConv, the baseline of the paper's Table 2: the first interpolator alone.

    vfi train --config=configs/sepconv.py --data_dir=data --workdir=runs/sepconv

It has never been trained to the end. docs/micnn.md compares a narrow copy at a small budget.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import micnn_config


def get_config() -> ConfigDict:
    config = micnn_config()
    config.update(start_as_blend=True, balance_taps=True, data_workers=4)
    config.model.second_branch = False
    return config
