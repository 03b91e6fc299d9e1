import itertools
import os
import subprocess
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import vfi_jax
from vfi_jax.errors import VfiError
from vfi_jax.evaluation.metrics import psnr
from vfi_jax.evaluation.scenes.catalogue import named_scene

WIDE = np.round(255 * named_scene("varillu", 128, 192).picture(4.5)).astype(np.uint8)
INNER = np.s_[8:-8, 8:-8]


def shifted(step):
    return WIDE[step : step + 96, 3 * step : 3 * step + 128]


def converted(picture, dtype):
    peak = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1
    return (picture * (peak / 255)).astype(dtype)


@pytest.mark.parametrize("method", ["homdf", "hybrid"])
@pytest.mark.parametrize("step", [1, 2, 3])
def test_a_whole_pixel_shift_is_rebuilt(method, step):
    made = vfi_jax.interpolate(shifted(0), shifted(4), step / 4, method=method)
    assert made.dtype == np.uint8
    assert psnr(np.asarray(made), shifted(step)) >= 38


@pytest.mark.parametrize("method", ["homdf", "hybrid", "blend"])
def test_the_ends_are_the_inputs_and_a_still_stays_still(method):
    first, second = shifted(0), shifted(4)
    np.testing.assert_array_equal(vfi_jax.interpolate(first, second, 0, method=method), first)
    np.testing.assert_array_equal(vfi_jax.interpolate(first, second, 1, method=method), second)
    np.testing.assert_array_equal(vfi_jax.interpolate(first, first, 0.3, method=method), first)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [(), (1,), (3,)], ids=str)
def test_dtype_and_shape_come_back(dtype, channels):
    first, second, middle = (converted(np.full((4, 6, *channels), v), dtype) for v in (50, 150, 75))
    alone = vfi_jax.interpolate(first, second, 0.25, method="blend")
    streamed = list(vfi_jax.upconvert([first, second], 4, method="blend"))[1]
    for made in (alone, streamed):
        assert (made.dtype, made.shape) == (first.dtype, first.shape)
        np.testing.assert_allclose(made, middle, 1e-3)


def test_hidden_colour_does_not_show():
    clear, red = np.uint8([[[0, 255, 0, 0]]]), np.uint8([[[255, 0, 0, 255]]])
    made = vfi_jax.interpolate(clear, red, method="blend")
    np.testing.assert_array_equal(made, [[[255, 0, 0, 128]]])


@pytest.mark.slow
def test_the_default_method_works_under_jit_vmap_and_grad():
    def brightness(first, second, t):
        made = vfi_jax.interpolate(first, second, t)
        return jnp.sum(made[INNER]), made

    first, second = (np.float32([shifted(k), shifted(k + 1)]) / 320 + 0.1 for k in (0, 4))
    run = jax.jit(jax.vmap(jax.grad(brightness, (0, 1), has_aux=True)))
    gradients, made = run(first, second, jnp.array([0.25, 0.5]))
    for picture, step in zip(made, (1, 3), strict=True):
        assert psnr(320 * (np.asarray(picture) - 0.1), shifted(step)) > 38
    # Brightening a source brightens the result by that source's share.
    shares = np.array([g.sum((1, 2, 3)) for g in gradients]) / made[0][INNER].size
    np.testing.assert_allclose(shares, [[0.75, 0.5], [0.25, 0.5]], atol=0.1)


def test_upconvert_keeps_sources_and_duration():
    made = list(vfi_jax.upconvert((shifted(3 * k) for k in range(4)), factor=3))
    assert len(made) == 12
    for step, frame in enumerate(made):
        if step % 3 == 0 or step > 9:
            np.testing.assert_array_equal(frame, shifted(min(step, 9)))
        else:
            assert psnr(frame, shifted(step)) > 38


def test_upconvert_streams_from_a_reused_buffer():
    buffer, read = np.zeros((4, 6, 3), np.uint8), []

    def camera():
        for k in itertools.count():
            buffer[:] = 10 * k
            read.append(k)
            yield buffer

    made = itertools.islice(vfi_jax.upconvert(camera(), method="blend"), 6)
    assert [frame[0, 0, 0] for frame in made] == [0, 5, 10, 15, 20, 25]
    assert len(read) == 4


@pytest.mark.parametrize(("count", "expected"), [(0, 0), (1, 2)])
def test_upconvert_of_too_few_frames(count, expected):
    assert len(list(vfi_jax.upconvert([shifted(0)] * count))) == expected


GREY = np.zeros((4, 6), np.float32)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((GREY, GREY[:2]), r"frame 1 is float32 \(2, 6\)"),
        ((GREY, GREY.astype(np.uint8)), "frame 1 is uint8"),
        ((GREY.astype(np.int32),) * 2, "uint8, uint16 or float"),
        ((np.zeros((2, 4, 6, 3)),) * 2, "jax.vmap"),
        ((GREY, GREY + 255), r"0\.\.1"),
        ((GREY * np.nan, GREY), "not finite"),
        ((GREY, GREY, 1.5), "t must be"),
        ((GREY, GREY, [0.5, -1]), "t must be"),
        ((GREY, GREY, "0.5"), "t must be"),
        ((GREY, GREY, None), "t must be"),
        ((GREY.tolist(), GREY), "not list"),
        (("a.png", "b.png"), "not str"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(VfiError, match=cause):
        vfi_jax.interpolate(*arguments, method="blend")


@pytest.mark.parametrize("factor", [0, 1.5, 1025])
def test_a_bad_factor_is_refused_at_once(factor):
    with pytest.raises(VfiError, match="factor"):
        vfi_jax.upconvert([], factor)


@pytest.mark.parametrize("clip", [None, [], GREY, [GREY, GREY[:2]], np.zeros((1, 2, 4, 6, 3))])
@pytest.mark.parametrize("call", ["interpolate_clip", "estimate_motion"])
def test_what_is_no_clip_is_refused(call, clip):
    with pytest.raises(VfiError):
        getattr(vfi_jax, call)(clip)


def test_several_times_give_a_stack():
    def frames(times):
        return vfi_jax.interpolate(GREY, GREY + 1, times, method="blend")

    times = [0, 0.25, 1]
    for made in (frames(times), jax.jit(frames)(np.float32(times))):
        np.testing.assert_array_equal(made, [GREY + t for t in times])


def test_traced_floats_outside_the_range_give_nan_and_not_a_white_frame():
    middle = jax.jit(lambda a, b: vfi_jax.interpolate(a, b, method="blend"))
    assert np.isnan(middle(GREY + 50, GREY + 150)).all()
    np.testing.assert_array_equal(middle(GREY, GREY + 1), GREY + 0.5)


def test_a_palette_image_is_mixed_by_its_colours():
    first, second = (Image.new("P", (6, 4), index) for index in (0, 2))
    for image in (first, second):
        image.putpalette([200, 0, 0, 0, 255, 0, 0, 0, 100])
    made = vfi_jax.interpolate(first, second, method="blend")
    assert (made.mode, made.getpixel((0, 0))) == ("RGB", (100, 0, 50))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16"])
def test_pil_images_come_back_in_their_mode(mode):
    pair = [Image.new(mode, (6, 4), (v,) * Image.getmodebands(mode)) for v in (50, 150)]
    for made in (
        vfi_jax.interpolate(*pair, [0.5], method="blend")[0],
        list(vfi_jax.upconvert(pair, method="blend"))[1],
        vfi_jax.interpolate_clip(pair, method="blend")[1],
    ):
        assert (made.mode, made.size) == (mode, (6, 4))
        assert np.atleast_3d(made)[0, 0, -1] == 100


def test_torch_tensors_keep_their_order_of_axes(monkeypatch):
    class Tensor:
        """The little of torch that is used."""

        device, dtype = "cpu", "float32"
        detach = cpu = float = to = lambda self, *target: self
        is_floating_point = lambda self: True  # noqa: E731

        def __init__(self, array):
            self.shape, self.numpy = array.shape, lambda: array

    monkeypatch.setitem(
        sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, from_numpy=Tensor)
    )
    for shape in [(3, 5, 6), (5, 6, 3)]:
        first = np.random.default_rng(0).random(shape, np.float32)
        made = vfi_jax.interpolate(Tensor(first), Tensor(0 * first), method="blend")
        np.testing.assert_allclose(made.numpy(), first / 2)


CLIP = np.stack([shifted(2 * k) for k in range(4)])


@pytest.mark.parametrize("method", ["blend", pytest.param("homdf", marks=pytest.mark.slow)])
def test_a_scanned_batch_of_clips_gives_the_frames_of_upconvert(method):
    clips = np.stack([CLIP, CLIP[::-1]])
    made = jax.jit(jax.vmap(lambda clip: vfi_jax.interpolate_clip(clip, 3, method=method)))(clips)
    for frames, clip in zip(np.asarray(made), clips, strict=True):
        streamed = np.stack(list(vfi_jax.upconvert(clip, 3, method=method)))
        np.testing.assert_array_equal(vfi_jax.interpolate_clip(clip, 3, method=method), streamed)
        assert np.mean(np.abs(np.int16(frames) - streamed) > 1) < 1e-3


SHARDED = """
import jax, numpy as np, vfi_jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

by_clip = NamedSharding(Mesh(np.array(jax.devices()), "batch"), PartitionSpec("batch"))
clips = jax.device_put(np.load("clips.npy"), by_clip)
made = jax.jit(jax.vmap(lambda clip: vfi_jax.interpolate_clip(clip, method="homdf")))(clips)
assert len(jax.devices()) == 2 and made.sharding.is_equivalent_to(by_clip, made.ndim)
np.save("made.npy", made)
"""


@pytest.mark.slow
def test_a_sharded_batch_stays_sharded_and_gives_the_frames_of_upconvert(tmp_path):
    np.save(tmp_path / "clips.npy", clips := np.stack([CLIP, CLIP[::-1]]))
    two_devices = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", SHARDED], cwd=tmp_path, env=two_devices, check=True)
    streamed = [list(vfi_jax.upconvert(clip, method="homdf")) for clip in clips]
    assert np.mean(np.abs(np.int16(np.load(tmp_path / "made.npy")) - streamed) > 1) < 1e-3


def test_the_program_of_a_clip_does_not_grow_with_its_length():
    def size(length):
        clip = jax.ShapeDtypeStruct((length, *CLIP.shape[1:]), CLIP.dtype)
        program = jax.make_jaxpr(lambda c: vfi_jax.interpolate_clip(c, method="homdf"))(clip)
        assert length in [equation.params.get("length") for equation in program.eqns]
        return len(program.eqns)

    assert size(4) == size(40)


def test_the_motion_of_an_accelerating_pan():
    motion = vfi_jax.estimate_motion(np.stack([shifted(step) for step in (0, 1, 3, 6)]))
    assert motion.flow.shape == motion.acceleration.shape == (3, 96, 128, 2)
    np.testing.assert_allclose(
        np.median(motion.flow, (1, 2)), np.outer([1, 2, 3], [-3, -1]), atol=0.1
    )
    np.testing.assert_allclose(
        np.median(motion.acceleration, (1, 2)), np.outer([0, 1, 1], [-3, -1]), atol=0.2
    )
    # What enters the frame at its right edge has no past.
    assert np.median(motion.variance[2, :, -4:]) > np.median(motion.variance[2]) > 0
