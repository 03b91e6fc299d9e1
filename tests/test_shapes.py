import numpy as np

from tests import shapes
from vfi_jax.ops.layers import flows_at


def test_a_wrong_shape_is_noticed():
    three_components = np.zeros((1, 3, 4, 4), np.float32)
    flows_at(three_components, three_components, 0.5)
    found, shapes.wrong = shapes.wrong, {}
    assert "vfi_jax.ops.layers.flows_at: span" in found
