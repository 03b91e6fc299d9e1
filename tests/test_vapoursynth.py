import collections
import random
from fractions import Fraction

import numpy as np
import pytest

from tests.cli.interpolate.media import encode, texture, video
from vfi_jax.errors import VfiError

vs = pytest.importorskip("vapoursynth")

from vfi_jax.vapoursynth import interpolate  # noqa: E402

GREY = np.full((48, 64), 128, np.uint8)


def clip_of(frames, format=vs.YUV420P8, rate=30, reads=None):
    height, width = frames[0][0].shape
    blank = vs.core.std.BlankClip(None, width, height, format, len(frames), rate, 1)

    def fill(n, f):
        if reads is not None:
            reads.append(n)
        frame = f.copy()
        for index, plane in enumerate(frames[n]):
            np.asarray(frame[index])[...] = plane
        frame.props["Number"] = n
        return frame

    node = blank.std.ModifyFrame(blank, fill)
    node.std.SetVideoCache(0)
    return node


def planes_of(frame):
    return [np.array(frame[index]) for index in range(frame.format.num_planes)]


def film(count):
    """24 pictures in 30 frames, with a cut at frame 60."""
    places = [n * 4 // 5 for n in range(count)]
    return [(texture(2 * x) if x < 48 else texture(2 * x, 96, 128).T, GREY, GREY) for x in places]


@pytest.mark.parametrize(
    ("method", "timing"),
    [
        ("blend", {"factor": 3}),
        ("blend", {"fps": 59.94}),
        ("blend", {"fps": 25}),
        pytest.param("hybrid", {"fps": 50}, marks=pytest.mark.slow),
    ],
)
def test_frames_in_any_order_are_the_commands(run_vfi, tmp_path, method, timing):
    frames = film(110)
    packed = [np.concatenate([plane.ravel() for plane in frame]) for frame in frames]
    source = encode(tmp_path / "in.y4m", packed, "yuv420p", "", rate=30, size=(128, 96))
    flags = [f"--{name}={value}" for name, value in {"method": method, **timing}.items()]
    run_vfi("interpolate", source, tmp_path / "out.y4m", *flags)
    expected = video(tmp_path / "out.y4m").planes

    smooth = interpolate(clip_of(frames), method=method, **timing)
    assert smooth.num_frames == len(expected)
    borders = [round(n * len(expected) / 110) for n in (96, 48, 60)]
    jumps = [*borders, len(expected) - 3, 1, *random.Random(0).sample(range(len(expected) - 3), 2)]
    for number in (jump + step for jump in jumps for step in (1, 0, 2, -1) if jump + step >= 0):
        for made, plane in zip(planes_of(smooth.get_frame(number)), expected[number], strict=True):
            np.testing.assert_array_equal(made, plane, f"frame {number}")


@pytest.mark.parametrize("threads", [1, 8])
def test_playing_reads_each_frame_once(monkeypatch, threads):
    monkeypatch.setattr(vs.core, "num_threads", threads)
    reads = []
    smooth = interpolate(clip_of(film(110), reads=reads), method="blend")
    assert [frame.props["Number"] for frame in smooth.frames()] == [n // 2 for n in range(220)]
    assert set(collections.Counter(reads[1:]).values()) == {1} and len(reads) == 111


@pytest.mark.parametrize(
    "name", ["GRAY8", "GRAYS", "YUV410P8", "YUV422P10", "YUV444P16", "YUV420PH", "YUV444PS",
             "RGB24", "RGBS"],
)  # fmt: skip
def test_every_planar_format_is_kept(name):
    rgb = clip_of([(t := texture(2 * n, 64, 48), 255 - t, t // 2) for n in range(3)], vs.RGB24)
    matrix = {} if name.startswith("RGB") else {"matrix_s": "709"}
    source = rgb.resize.Bicubic(format=getattr(vs, name), **matrix)
    smooth = interpolate(source, 2, method="blend")
    assert (smooth.format, smooth.fps, smooth.num_frames) == (source.format, 60, 6)
    first, second, middle = source.get_frame(0), source.get_frame(1), smooth.get_frame(1)
    assert middle.props["_Matrix"] == first.props["_Matrix"] and middle.props["_DurationDen"] == 60
    # Floats may lie above 1, so they are mixed on a curve that compresses highlights.
    step = 0.51 if source.format.sample_type == vs.INTEGER else 0.01
    kept = smooth.get_frame(0)
    for a, b, made, same in zip(*map(planes_of, (first, second, middle, kept)), strict=True):
        np.testing.assert_allclose(made, a / 2 + b / 2, atol=step)
        np.testing.assert_allclose(same, a, atol=1e-7)


def test_alpha_is_interpolated_too():
    masks = [(texture(4 * n, 64, 48),) for n in range(3)]
    source = clip_of([(GREY,)] * 3, vs.GRAY8).std.ClipToProp(clip_of(masks, vs.GRAY8), "_Alpha")
    alpha = interpolate(source, method="blend").std.PropToClip("_Alpha").get_frame(1)
    np.testing.assert_allclose(alpha[0], masks[0][0] / 2 + masks[1][0] / 2, atol=0.51)


def test_a_failed_read_can_be_tried_again():
    class Flaky(list):
        def append(self, number):
            super().append(number)
            assert self != [0, 0, 1], "a bad read"

    smooth = interpolate(clip_of(film(4), reads=Flaky()), method="blend")
    with pytest.raises(vs.Error, match="a bad read"):
        smooth.get_frame(2)
    np.testing.assert_array_equal(smooth.get_frame(4)[0], film(4)[2][0])


def test_what_cannot_be_done_is_named():
    clip = vs.core.std.BlankClip(format=vs.GRAY8, width=32, height=32, length=4)
    for node, options, cause in [
        (clip[0], {}, "two frames are needed"),
        (clip.std.BlankClip(fpsnum=0), {}, "AssumeFPS"),
        (clip.std.BlankClip(varsize=True), {}, "varies"),
        (clip, {"factor": 2, "fps": Fraction(60)}, "only one of"),
        (clip, {"fps": "fast"}, "must be a number"),
        (clip, {"method": "magic"}, "unknown method"),
    ]:
        with pytest.raises(VfiError, match=cause):
            interpolate(node, **options)
    with pytest.raises(vs.Error, match="frame 0 is interlaced"):
        interpolate(clip.std.SetFieldBased(2), method="blend").get_frame(0)
