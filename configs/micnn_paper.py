"""micnn as published: three full cores, 51 taps, both L1 terms, AdaMax at 0.001, batches of 16.

    vfi dataset vimeo_triplet --data_dir=data
    vfi train --config=configs/micnn_paper.py --data_dir=data --workdir=runs/paper

It has never been trained to the end. On small crops it scores 32.3 dB on the CIF clips, 1.5 above
a blend, after 80 minutes of one CPU core. docs/micnn.md has that command, its curve and its aids.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import micnn_config


def get_config() -> ConfigDict:
    config = micnn_config()
    config.update(start_as_blend=True, balance_taps=True, data_workers=4)
    return config
