"""The hybrid's matcher by itself, on exact and taught flow. The other networks stay as they are.

    vfi train --config=configs/hybrid_matcher.py --data_dir=data --workdir=runs/matcher

With --weights=hybrid it goes on from the shipped matcher. docs/hybrid.md has times and scores.
"""

from ml_collections import ConfigDict

from vfi_jax.training.defaults import matcher_config


def get_config() -> ConfigDict:
    return matcher_config()
