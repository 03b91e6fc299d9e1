import itertools

import numpy as np
import pytest
import safetensors.numpy
from scipy import ndimage, signal

from vfi_jax import perceptual
from vfi_jax.errors import VfiError


@pytest.fixture(scope="module")
def tensors():
    """A narrow ResNet-18 with random weights, named as timm names them."""
    rng, made = np.random.default_rng(0), {}

    def add(conv, norm, size, inputs, outputs):
        made[f"{conv}.weight"] = rng.normal(0, 1 / size, (outputs, inputs, size, size))
        for name in ("weight", "bias", "running_mean", "running_var"):
            made[f"{norm}.{name}"] = rng.uniform(0.3, 1, outputs)

    add("conv1", "bn1", 7, 3, 4)
    for level, block, k in itertools.product((1, 2, 3), (0, 1), (1, 2)):
        add(f"layer{level}.{block}.conv{k}", f"layer{level}.{block}.bn{k}", 3, 4, 4)
    for level in (2, 3):
        add(f"layer{level}.0.downsample.0", f"layer{level}.0.downsample.1", 1, 4, 4)
    return {name: np.float32(array) for name, array in made.items()}


def slow_features(tensors, luma):
    def layer(x, conv, norm, stride=1):
        y = [
            sum(signal.correlate2d(*pair, "same") for pair in zip(x, kernels, strict=True))
            for kernels in tensors[f"{conv}.weight"]
        ]
        gain, bias, mean, variance = (
            tensors[f"{norm}.{name}"][:, None, None]
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        return (np.array(y)[:, ::stride, ::stride] - mean) / np.sqrt(variance + 1e-5) * gain + bias

    x = [(luma - m) / s for m, s in ((0.485, 0.229), (0.456, 0.224), (0.406, 0.225))]
    yield (x := layer(x, "conv1", "bn1", 2).clip(0))
    x = ndimage.maximum_filter(x, (1, 3, 3), mode="nearest")[:, ::2, ::2]
    for level, block in itertools.product((1, 2, 3), (0, 1)):
        at, stride = f"layer{level}.{block}.", 1 + (level > 1 and block == 0)
        skip = layer(x, at + "downsample.0", at + "downsample.1", 2) if stride == 2 else x
        x = layer(x, at + "conv1", at + "bn1", stride).clip(0)
        x = (layer(x, at + "conv2", at + "bn2") + skip).clip(0)
        if block:
            yield x


def test_the_distance_equals_a_slow_reference(tensors, tmp_path):
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    truth = np.float32(np.random.default_rng(1).random((64, 96)))
    made = truth.copy()
    made[:32, :32] = ndimage.uniform_filter(truth[:32, :32])
    cells = 0
    for pair in zip(*(slow_features(tensors, luma) for luma in (made, truth)), strict=True):
        ours, true = (x / np.maximum(np.linalg.norm(x, axis=0), 1e-12) for x in pair)
        errors = np.square(ours - true).sum(0)
        cells += 25 * errors.reshape(2, len(errors) // 2, 3, -1).mean((1, 3))
    found = perceptual.distances(perceptual.load_network(tmp_path), made, truth)
    np.testing.assert_allclose(found, (cells.mean(), cells.max()), rtol=1e-3)


def test_another_network_is_refused(tensors, tmp_path):
    safetensors.numpy.save_file({"other": tensors["bn1.bias"]}, tmp_path / "model.safetensors")
    with pytest.raises(VfiError, match="not the weights of timm/resnet18"):
        perceptual.load_network(tmp_path)
