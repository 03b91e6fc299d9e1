import numpy as np
import pytest

from vfi_jax.training.optimisers import learning_rate
from vfi_jax.training.settings import Settings


@pytest.mark.parametrize("warmup_steps", [0, 7, 30])
@pytest.mark.parametrize("schedule", ["constant", "cosine"])
def test_the_rate_is_a_ramp_times_a_cosine(schedule, warmup_steps):
    settings = Settings(num_steps=20, schedule=schedule, warmup_steps=warmup_steps)
    steps = np.arange(20)
    ramp = np.minimum((steps + 1) / (warmup_steps + 1), 1)
    decay = np.cos(np.pi / 2 * steps / 20) ** 2 if schedule == "cosine" else 1
    np.testing.assert_allclose(learning_rate(settings)(steps), 1e-3 * ramp * decay, rtol=1e-4)
