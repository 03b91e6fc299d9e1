import dataclasses
import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from vfi_jax.networks import matching
from vfi_jax.networks.core import double
from vfi_jax.networks.initialisers import convolution_aware
from vfi_jax.networks.micnn import Micnn, MicnnConfig
from vfi_jax.networks.micnn.shipped import levels_used
from vfi_jax.networks.tiles import in_tiles

NARROW = MicnnConfig(stem=4, widths=(4,), depth=1, taps=3)


def traced(network, height=17, width=9):
    frame = jnp.zeros((2, height, width, network.config.channels))
    return jax.eval_shape(network.init_with_output, jax.random.key(0), frame, frame)


def test_the_published_interpolator_has_the_layers_of_the_paper():
    def chain(*widths):
        return sum(9 * a * b + b for a, b in itertools.pairwise(widths))

    encoder = chain(6, *np.repeat([32, 64, 128, 256, 512], 3))
    decoder = sum(chain(a, *[b] * 4) for a, b in [(512, 512), (1024, 256), (512, 128), (256, 64)])
    heads = 4 * chain(128, 64, 64, 51, 51)
    _, variables = traced(Micnn(MicnnConfig(second_branch=False)))
    assert sum(leaf.size for leaf in jax.tree.leaves(variables)) == encoder + decoder + heads


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalised": True, "stem": 0},
        {"normalised": True, "match": True},
        {"normalised": True, "match": True, "light": True, "second_branch": False},
        {"normalised": True, "light": True, "channels": 1},
    ],
    ids=str,
)
def test_options_combine_at_odd_sizes_and_keep_float32_outside_bfloat16(options):
    config = dataclasses.replace(NARROW, **options)
    drawn, variables = traced(Micnn(config, jnp.bfloat16))
    assert drawn.frame.shape == drawn.draft.shape == (2, 17, 9, config.channels)
    assert drawn.to_first.shape == drawn.to_second.shape == (2, 17, 9, 2)
    assert {leaf.dtype.name for leaf in jax.tree.leaves((drawn, variables))} == {"float32"}


@pytest.mark.parametrize(
    "fields", [{"taps": 4}, {"widths": ()}, {"match": True}, {"pyramid": True}]
)
def test_impossible_networks_are_refused(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        MicnnConfig(**fields)


def test_initial_filters_are_orthogonal_in_the_fourier_domain_at_he_variance():
    filters = np.asarray(convolution_aware(jax.random.key(0), (3, 3, 6, 200)))
    assert filters.var() == pytest.approx(2 / 54, rel=0.01)

    def overlap(filters):
        """Of the spectra's second column, the only one that a real filter keeps whole."""
        column = np.fft.rfft2(filters, axes=(0, 1))[:, 1].real
        gram = np.einsum("aio,bio->oab", column, column)
        return np.abs(gram[:, 0, 1] / gram[:, 0, 0]).mean()

    assert overlap(filters) < 0.6 * overlap(np.random.default_rng(0).normal(size=filters.shape))


def test_doubling_is_bilinear():
    x = np.random.default_rng(0).random((2, 3, 5, 4), np.float32)
    expected = jax.image.resize(x, (2, 6, 10, 4), "linear")
    np.testing.assert_allclose(jax.jit(double)(x), expected, atol=1e-6)


class Pooled(nn.Module):
    """Sees under 8 pixels far, and depends on where its blocks of 4 start."""

    tiled: bool

    def setup(self):
        self.conv = nn.Conv(1, (3, 3))

    def __call__(self, planes):
        if not self.tiled:
            return self.stage(planes)
        return in_tiles(Pooled.stage, self, planes, largest=24, halo=8, stride=4)

    def stage(self, planes):
        height, width = planes.shape[-2:]
        padded = jnp.pad(planes, [(0, 0), (0, -height % 4), (0, -width % 4)])[..., None]
        coarse = self.conv(nn.avg_pool(padded, (4, 4), (4, 4)))[..., 0]
        return planes + coarse.repeat(4, 1).repeat(4, 2)[:, :height, :width]


@pytest.mark.parametrize("size", [(77, 101), (9, 90)])
def test_tiles_leave_no_seams(size):
    planes = np.random.default_rng(0).random((2, *size), np.float32)
    variables = {"params": {"conv": {"kernel": np.ones((3, 3, 1, 1)), "bias": np.ones(1)}}}
    tiled, whole = (jax.jit(Pooled(flag).apply)(variables, planes) for flag in (True, False))
    np.testing.assert_allclose(tiled, whole, atol=1e-5)


@pytest.mark.parametrize(
    ("size", "levels"),
    [((9, 17), [1]), ((288, 352), [1, 2, 3, 4]), ((4352, 8192), [3, 4, 5, 6])],
)
def test_the_pyramid_suits_the_frame(size, levels):
    sizes = [tuple(-(-side // 2**level) for side in size) for level in range(9)]
    assert list(levels_used(sizes, most_pixels=2**20)) == levels


def waves(shift_x, shift_y):
    """A smooth texture, before and after moving by twice the shift."""
    y, x = np.mgrid[:24, :24]
    rng = np.random.default_rng(0)
    fx, fy, phase = rng.uniform(-0.8, 0.8, (3, 12, 1, 1))
    moved = [np.sin(fx * (x - s * shift_x) + fy * (y - s * shift_y) + 9 * phase) for s in (-1, 1)]
    return np.mean(moved, 1, dtype=np.float32)[:, None]


def test_the_cost_volume_is_lowest_at_the_half_flow():
    textures = waves(2, -1)
    cost = jax.jit(matching.cost_volume, static_argnums=2)(textures, np.ones_like(textures), 7)
    assert np.unravel_index(cost[0, :, :, 6, 6].argmin(), (7, 7)) == (3 - 1, 3 + 2)


def test_lucas_kanade_finds_a_fraction_of_a_pixel():
    textures = waves(0.2, -0.1)
    step, _ = jax.jit(matching.lucas_kanade)(textures, np.ones_like(textures))
    np.testing.assert_allclose(step[0, :, 6, 6], [0.2, -0.1], atol=0.03)
