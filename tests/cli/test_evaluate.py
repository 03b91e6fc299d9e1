import html.parser
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import av
import jax
import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from vfi_jax import perceptual
from vfi_jax.cli.main import main
from vfi_jax.methods.registry import DEFAULT_METHOD
from vfi_jax.methods.weights import Weights, save_weights, shipped_path
from vfi_jax.networks.micnn import Micnn, MicnnConfig

# Multiples of four, so that their mean needs no rounding.
NOISE = 4 * np.random.default_rng(0).integers(64, size=(6, 24, 32, 3), dtype=np.uint8)


def blend_psnr(first, truth, last):
    return peak_signal_noise_ratio(truth, first // 2 + last // 2)


def write_clip(path, lumas):
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = lumas[0].shape
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 24, width=width, height=height)
        for n, luma in enumerate(lumas):
            planes = np.vstack([luma, np.full((height // 2, width), 100 + 40 * (n % 2), np.uint8)])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


def write_images(root, names, pictures=NOISE):
    for name, picture in zip(names, pictures, strict=False):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / name)


@pytest.fixture
def scores(capsys):
    def run(*words):
        assert main(["evaluate", *map(str, words), "--method=blend", "--json=-"]) == 0
        return json.loads(capsys.readouterr().out)["results"]

    return run


@pytest.fixture
def refusal(capsys):
    def run(*words):
        assert main(["evaluate", *map(str, words), "--method=blend"]) == 1
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        return printed.err

    return run


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mkv", NOISE[..., 0])


def test_a_clip_is_scored_on_the_luma_of_every_second_frame(scores, clip):
    (result,) = scores(clip)
    expected = [blend_psnr(*NOISE[n : n + 3, ..., 0]) for n in (0, 2)]
    assert [frame["frame"] for frame in result["frames"]] == [1, 3]
    assert [frame["psnr"] for frame in result["frames"]] == pytest.approx(expected)
    assert result["psnr"] == pytest.approx(np.mean(expected))
    assert len(scores(clip, "--frames=4")[0]["frames"]) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["Urban/frame10.png", "Urban/frame10i11.png", "Urban/frame11.png"],
        [
            "other-data/A/frame10.png",
            "other-gt-interp/A/frame10i11.png",
            "other-data/A/frame11.png",
        ],
        ["1/frame_00.png", "1/frame_01_gt.png", "1/frame_02.png", "1/frame_01_ours.png"],
        [
            "sequences/00001/0001/im1.png",
            "sequences/00001/0001/im2.png",
            "sequences/00001/0001/im3.png",
        ],
        ["im1.png", "im2.png", "im3.png"],
    ],
    ids=["middlebury", "middlebury_apart", "ucf101", "vimeo", "one_triplet"],
)
def test_triplets_are_scored_on_rgb(scores, tmp_path, names):
    write_images(tmp_path, names)
    (result,) = scores(tmp_path)
    assert (result["channels"], len(result["frames"])) == ("RGB", 1)
    assert result["psnr"] == pytest.approx(blend_psnr(*NOISE[:3]))


def test_only_the_test_list_of_vimeo_is_scored(scores, refusal, tmp_path):
    write_images(tmp_path, [f"sequences/1/{s}/im{n}.png" for s in "ab" for n in (1, 2, 3)])
    (tmp_path / "tri_testlist.txt").write_bytes(b"\xef\xbb\xbf1/b\r\n\r\n")
    assert scores(tmp_path)[0]["psnr"] == pytest.approx(blend_psnr(*NOISE[3:]))
    (tmp_path / "sequences/1/b/im2.png").unlink()
    assert "im2.png" in refusal(tmp_path)


def test_a_folder_of_images_is_one_clip_scored_on_luma(scores, tmp_path):
    write_images(tmp_path, [f"frame_{n}.png" for n in (8, 9, 10)])
    first, truth, last = NOISE[:3] @ np.array([0.299, 0.587, 0.114])
    expected = peak_signal_noise_ratio(truth, (first + last) / 2, data_range=255)
    assert scores(tmp_path)[0]["psnr"] == pytest.approx(expected)


def test_a_folder_of_videos_gets_a_row_each_and_a_mean(tmp_path, capsys):
    for name, lumas in {"a|b.mkv": NOISE[:3, ..., 0], "more/c.mkv": NOISE[3:, ..., 0]}.items():
        write_clip(tmp_path / name, lumas)
    (tmp_path / "notes.txt").write_text("not a video")
    assert main(["evaluate", str(tmp_path), "--method=blend", f"--json={tmp_path}/s.json"]) == 0
    _, _, first, _, mean = capsys.readouterr().out.splitlines()
    expected = np.mean([blend_psnr(*NOISE[n : n + 3, ..., 0]) for n in (0, 3)])
    assert r"a\|b.mkv" in first
    assert "mean of 2 clips" in mean
    assert f"| {expected:.2f} " in mean
    assert json.loads((tmp_path / "s.json").read_text())["means"][0]["psnr"] == pytest.approx(
        expected
    )


def test_hard_cases_are_scored_by_category(scores):
    results = scores("--scenes=hard", "--frames=3")
    assert [result["input"] for result in results] == ["subtitles", "occlusion", "small_objects"]
    assert all(len(result["frames"]) == 3 and 10 < result["psnr"] < 35 for result in results)


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_the_report_shows_the_worst_frames_and_their_motion(tmp_path):
    y, x = np.mgrid[:96, :128]
    lumas = [
        120 + 50 * np.sin((x - 2 * n) / 5 + np.sin(y / 7)) + 40 * np.cos(y / 4) for n in range(7)
    ]
    lumas[3] = lumas[3] + 30
    clip = write_clip(tmp_path / "<script>&.mkv", np.uint8(lumas))
    assert main(["evaluate", str(clip), f"--report={tmp_path}/report"]) == 0

    source = (tmp_path / "report/index.html").read_text("utf-8")
    page = Page(tmp_path / "report/index.html")
    assert "<script>&.mkv" in page.text
    assert "script" not in [tag for tag, _ in page.tags]
    curves = ElementTree.fromstring(source[source.index("<svg") : source.index("</svg>") + 6])
    lengths = [len(line.get("points").split()) for line in curves.iterfind("{*}polyline")]
    assert lengths.count(3) == 2

    assert re.search(rf"{DEFAULT_METHOD}: [\d.]+ dB on frame (\d)", page.text)[1] == "3"
    images = [(a["alt"], tmp_path / "report" / a["src"]) for tag, a in page.tags if tag == "img"]
    error = next(np.asarray(Image.open(path)) for alt, path in images if alt.startswith("Error"))
    assert np.median(error, axis=(0, 1)) == pytest.approx([255, 255 * (90 / 64 - 1), 0], abs=15)
    motion = next(np.asarray(Image.open(path)) for alt, path in images if alt.startswith("Motion"))
    assert np.median(motion, axis=(0, 1)) == pytest.approx([255, 0, 0], abs=50)
    beside_the_truth = [alt.split(",")[0] for alt, _ in images[: 2 + 3 + 4] if alt.endswith("dB")]
    assert images[0][0] == "Truth" and beside_the_truth == ["blend", DEFAULT_METHOD]


def test_bad_input_gets_one_line(refusal, tmp_path, clip):
    assert "give something" in refusal()
    assert "missing.mp4" in refusal(clip, tmp_path / "missing.mp4")
    assert "unknown scene" in refusal("--scenes=easy")
    assert "unknown method" in refusal(clip, "--method=magic")
    assert "three frames" in refusal(write_clip(tmp_path / "two.mkv", NOISE[:2, ..., 0]))
    assert "11 pixels" in refusal(write_clip(tmp_path / "low.mkv", NOISE[:, :8, :, 0]))


def test_nothing_is_overwritten_unasked(refusal, tmp_path, clip):
    (tmp_path / "index.html").write_text("mine")
    assert "--overwrite" in refusal(clip, f"--report={tmp_path}")
    assert "--overwrite" in refusal(clip, f"--json={tmp_path}/index.html")
    assert "is the input" in refusal(clip, f"--json={clip}", "--overwrite")
    assert (tmp_path / "index.html").read_text() == "mine"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_input_is_overwritten_even_when_asked(refusal, tmp_path, model):
    write_images(tmp_path, [f"site/pictures/{n}.png" for n in range(1, 7)])
    write_images(tmp_path, [f"set/a/im{n}.png" for n in (1, 2, 3)])
    weights = shutil.copy(shipped_path("micnn"), tmp_path / "w.safetensors")
    images, code = tmp_path / "site/pictures", model("fade")
    before = snapshot(tmp_path)
    for words in (
        [images, f"--report={tmp_path}/site"],
        [images, f"--json={images}/3.png"],
        [tmp_path / "set", f"--json={tmp_path}/set/a/im2.png"],
        [images, f"--weights={weights}", f"--json={weights}"],
        [images, f"--method={code}", f"--json={tmp_path}/mine.py"],
    ):
        assert "is the input" in refusal(*words, "--overwrite")
    assert snapshot(tmp_path) == before


def test_a_report_replaces_only_an_earlier_one_and_only_when_whole(run_vfi, tmp_path, clip, model):
    report, fade, broken = tmp_path / "report", model("fade"), model("broken")
    run_vfi("evaluate", clip, f"--method=blend,{fade}", f"--report={report}")
    (report / "pictures/999.png").write_text("mine")
    before, again = snapshot(report), ["evaluate", clip, f"--report={report}", "--overwrite"]
    assert run_vfi(*again, f"--method={broken}", check=False).returncode == 1
    assert snapshot(report) == before
    run_vfi(*again, "--method=blend", f"--json={report}/scores.json")
    shown = {report / a["src"] for tag, a in Page(report / "index.html").tags if tag == "img"}
    assert set((report / "pictures").iterdir()) == shown | {report / "pictures/999.png"}


MODELS = """
import numpy as np
from vfi_jax.methods.blend import Blend

def fade(first, second, t):
    print("chatter")
    assert first.dtype == np.float32 and first.shape[2] == 3 and abs(first - 0.5).max() <= 0.5
    first += t * (second - first)
    return first

def green(first, second, t):
    return np.zeros(first.shape, np.uint8) + np.uint8([0, 255, 0])

def broken(first, second, t):
    return first.nope

class Fading(Blend):
    pass

class Lazy(Blend):
    def analyse(self, shot, layout):
        yield next(super().analyse(shot, layout))

timeless = lambda first, second: first
small = lambda first, second, t: first[1:]
bright = lambda first, second, t: 255 * first
blank = lambda first, second, t: np.nan * first
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "mine.py").write_text(MODELS)
    return lambda name: f"{tmp_path}/mine.py:{name}"


@pytest.mark.parametrize("kind", ["yuv", "rgb", "grey16", "rgba"])
def test_a_function_that_fades_scores_as_blend_does(scores, tmp_path, clip, model, kind):
    """Noise is far outside what RGB holds, so this also shows that the conversion costs nothing."""
    pictures = {
        "rgb": NOISE,
        "grey16": NOISE[..., 0].astype(np.uint16) * 256,
        "rgba": np.concatenate([NOISE, np.full_like(NOISE[..., :1], 128)], -1),
    }
    write_images(tmp_path, [f"clip/{n}.png" for n in range(5)], pictures.get(kind, []))
    methods = f"--method={model('fade')},{model('Fading')}"
    function, method, blend = scores(clip if kind == "yuv" else tmp_path / "clip", methods)
    assert (function["method"], method["method"]) == (model("fade"), model("Fading"))
    assert function["psnr"] == pytest.approx(blend["psnr"]) == method["psnr"]


@pytest.mark.parametrize(("height", "luma"), [(16, 145), (600, 173)], ids=["bt601", "bt709"])
def test_a_function_draws_in_the_colours_of_the_clip(scores, tmp_path, model, height, luma):
    clip = write_clip(tmp_path / "grey.mkv", np.full((3, height, 16), 120, np.uint8))
    assert scores(clip, f"--method={model('green')}")[0]["mae"] == luma - 120


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("broken", "mine.py:15: AttributeError"),
        ("absent", "defines no 'absent'"),
        ("timeless", "must take (first, second, t)"),
        ("small", "shape (24, 32, 3), not (23, 32, 3)"),
        ("bright", "must return 0..1"),
        ("blank", "not finite"),
        ("Lazy", "stopped before the last interval"),
    ],
)
def test_a_faulty_model_gets_one_line(refusal, clip, model, name, message):
    assert message in refusal(clip, f"--method={model(name)}")


def test_a_faulty_file_gets_one_line(refusal, clip, tmp_path):
    (tmp_path / "typo.py").write_text("\ndef f(:\n")
    assert "typo.py:2: SyntaxError" in refusal(clip, f"--method={tmp_path}/typo.py:f")
    assert "name the function" in refusal(clip, f"--method={tmp_path}/typo.py")
    assert "no such file" in refusal(clip, f"--method={tmp_path}/absent.py:f")


def test_several_weights_are_scored_under_their_own_names(scores, tmp_path, clip):
    model = {"stem": 0, "widths": [2], "depth": 1, "taps": 1, "second_branch": False}
    shapes = jax.eval_shape(Micnn(MicnnConfig.of(model)).initial_params, jax.random.key(0))
    # With only biases b, each frame is weighted by b².
    weights = {tmp_path / "black.safetensors": 0, tmp_path / "fade.safetensors": 0.5**0.5}
    for path, bias in weights.items():
        params = jax.tree.map(lambda x, b=bias: np.full(x.shape, b * (x.ndim == 1)), shapes)
        save_weights(Weights("micnn", model, params), path)
    blend, black, fade = scores(clip, *(f"--weights={path}" for path in weights))
    assert [black["method"], fade["method"]] == list(map(str, weights))
    assert black["mae"] == pytest.approx(NOISE[[1, 3], ..., 0].mean())
    assert fade["psnr"] == pytest.approx(blend["psnr"])


def test_a_factor_rebuilds_every_frame_between_two_kept_ones(scores, refusal, tmp_path):
    lumas = np.random.default_rng(1).integers(64, size=(10, 16, 16), dtype=np.uint8) * 4
    clip = write_clip(tmp_path / "clip.mkv", lumas)
    (result,) = scores(clip, "--factor=4")
    assert [frame["frame"] for frame in result["frames"]] == [1, 2, 3, 5, 6, 7]
    fifth = peak_signal_noise_ratio(lumas[5], lumas[4] // 4 * 3 + lumas[8] // 4)
    assert result["frames"][3]["psnr"] == pytest.approx(fifth)
    assert ["seconds" in frame for frame in result["frames"]] == [False] * 3 + [True] * 3
    assert "at least 13 frames" in refusal(clip, "--factor=12")
    write_images(tmp_path, [f"set/im{n}.png" for n in (1, 2, 3)])
    assert "only the midpoint" in refusal(tmp_path / "set", "--factor=4")


def test_scenes_are_rendered_at_the_factor(scores):
    (result,) = scores("--scenes=accmot", "--factor=3", "--frames=4")
    assert [frame["frame"] for frame in result["frames"]] == [1, 2]


@pytest.mark.parametrize("lists", [".", "eval_modes"])
@pytest.mark.parametrize("pictures", ["test", "data/SNU-FILM/test"])
def test_each_list_of_snu_film_gets_a_row(scores, run_vfi, tmp_path, lists, pictures):
    write_images(tmp_path / pictures, [f"{s}/{n}.png" for s in "ab" for n in range(3)])
    a, b = (" ".join(f"data/SNU-FILM/test/{s}/{n}.png" for n in range(3)) for s in "ab")
    (tmp_path / lists).mkdir(exist_ok=True)
    (tmp_path / lists / "test-easy.txt").write_text(f"{a}\r\n{b}\r\n{b}\r\n")
    (tmp_path / lists / "test-hard.txt").write_text(b)
    easy, hard = scores(tmp_path)
    expected = [blend_psnr(*NOISE[:3]), blend_psnr(*NOISE[3:])]
    assert [sequence["psnr"] for sequence in easy["sequences"]] == pytest.approx(expected)
    assert hard["input"].endswith("test-hard.txt") and hard["psnr"] == pytest.approx(expected[1])
    table = run_vfi("evaluate", easy["input"], "--method=blend").stdout
    assert re.search(rf"test/b +\| 2 +\| {expected[1]:.2f}", table)


def test_the_json_keeps_every_field_of_its_first_version(run_vfi, clip):
    document = json.loads(run_vfi("evaluate", clip, "--method=blend", "--json=-").stdout)
    figures, (result,) = {"psnr", "ssim", "rms", "mae"}, document["results"]
    assert document["version"] == 1 and document["protocol"].startswith("Every second frame")
    assert document["means"][0].keys() >= figures | {"kind", "method"}
    assert result.keys() >= figures | {"input", "kind", "channels", "method"}
    assert result["frames"][0].keys() >= figures | {"take", "frame"}


def test_the_perceptual_distance_is_asked_for_and_sees_luma(run_vfi, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(perceptual, "load_network", lambda folder: asked.append(folder) or {})
    monkeypatch.setattr(perceptual, "distances", lambda _, made, truth: (truth.mean(), made.max()))
    write_images(tmp_path, [f"im{n}.png" for n in (1, 2, 3)])
    words = "evaluate", tmp_path, "--method=blend"
    assert "Perceptual" not in run_vfi(*words).stdout and not asked
    assert "Worst 5%" in run_vfi(*words, "--perceptual").stdout
    (mean,) = json.loads(run_vfi(*words, "--perceptual_dir=net", "--json=-").stdout)["means"]
    assert asked == [None, Path("net")]
    first, truth, last = NOISE[:3] @ np.array([0.299, 0.587, 0.114]) / 255
    assert mean["perceptual"] == pytest.approx(truth.mean())
    assert mean["perceptual_worst"] == pytest.approx(((first + last) / 2).max())
