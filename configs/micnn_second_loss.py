"""The ablation of the paper's Table 3: the published network without the first loss term.

    vfi train --config=configs/micnn_second_loss.py --data_dir=data --workdir=runs/second_loss

It has never been trained to the end. docs/micnn.md compares a narrow copy at a small budget.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import micnn_config


def get_config() -> ConfigDict:
    config = micnn_config()
    config.update(start_as_blend=True, balance_taps=True, data_workers=4)
    config.loss.first_weight = 0.0
    return config
