import jax
import numpy as np
import pytest
from scipy import signal

from vfi_jax.ops import winograd


@pytest.mark.parametrize("seed", range(6))
def test_it_is_a_correlation_at_any_size(seed):
    rng = np.random.default_rng(seed)
    height, width, inputs, outputs = rng.integers(1, (14, 14, 5, 5))
    x, kernel = rng.normal(size=(height, width, inputs)), rng.normal(size=(3, 3, inputs, outputs))
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
    slow = [signal.correlate(padded, kernel[..., k], "valid", "direct") for k in range(outputs)]
    made = jax.jit(winograd.convolve)(x, kernel)
    np.testing.assert_allclose(made, np.concatenate(slow, -1), atol=1e-4)
