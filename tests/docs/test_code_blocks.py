"""Runs every code block of the README and of docs/, each page in a folder of its own.

This checks names, flags and files; what the methods draw is tested elsewhere. So the inputs are
tiny, each recipe is the smoke recipe for two steps, and a method is built but then cross-fades.
"""

import importlib
import importlib.util
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

from vfi_jax import api, perceptual
from vfi_jax.cli.main import main
from vfi_jax.evaluation.colour import quantise, to_yuv420
from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.methods.blend import Blend
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.registry import METHODS, load_method

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# These install software, run the tests themselves, work for many minutes, or need a player.
NOT_RUN = re.compile(r"(git|make|pip|uv|source|pytest|\.ci/\w+|python -m benchmarks|vspipe|mpv)\b")
SYNOPSIS = re.compile(r"\[flags\]")
# Each of these becomes the plain command that it would start, on this machine alone.
LOCALLY = {
    r"^launch/interpolate_hosts\.sh \S+": "vfi interpolate",
    r"^(sbatch )?launch/\S+( \d+)?(?= (train|interpolate) )": "vfi",
    r" --(coordinator|process_count|process_index|distributed)\S*|gs://|~/": "",
}
# Nothing else is ever started: another program might reach another machine.
PROGRAMS = {"vfi", "ffmpeg"}
BRIEFLY = {"train": ["--config.num_steps=2"], "evaluate": ["--frames=5"]}
# The fields that tests/training uses, whose compiled step this shares.
TINY_RECIPE = """
import runpy
def get_config():
    config = runpy.run_path({smoke!r})["get_config"]()
    config.model.update(taps=3, channels=1)
    config.data.update(height=16, width=16)
    config.update(batch_size=2)
    return config
"""
CLIP = np.stack([named_scene("occlusion", 96, 128).picture(t) for t in range(4)])


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def write_video(path, rate="24", seconds=0.7):
    pan = f"testsrc2=size=64x48:rate={rate}:duration={seconds},scroll=horizontal=0.03125"
    sources = pan, f"sine=duration={seconds}:sample_rate=8000"
    inputs = [word for s in sources for word in ("-f", "lavfi", "-i", s)]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, f"file:{path}"], check=True)


def write_input(path, line):
    """Makes up what a command reads, by its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".png", ".jpg"):
        Image.fromarray(quantise(CLIP[len(list(path.parent.iterdir())) % len(CLIP)])).save(path)
    elif path.suffix and "--start" in line:
        write_video(path, rate="1", seconds=800)
    elif path.suffix:
        write_video(path)
    elif re.search(r"triplet|middlebury", path.name, re.IGNORECASE):
        for number in (1, 2, 3):
            write_input(path / f"a/im{number}.png", line)
    else:
        holds_videos = re.search(r"vfi (evaluate|dataset)|--output_dir", line)
        for number in range(3):
            write_input(path / f"{number}.{'mp4' if holds_videos else 'png'}", line)


class CrossFade(Blend):
    def analyse(self, shot, layout):
        for interval in super().analyse(shot, layout):
            yield interval._replace(motion=lambda i=interval: np.zeros((*i.render(0)[0].shape, 2)))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A folder with the recipes, a dataset and a workdir."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    folder = tmp_path_factory.mktemp("docs")
    (folder / "configs").mkdir()
    for recipe in ROOT.glob("configs/*.py"):
        text = TINY_RECIPE.format(smoke=str(ROOT / "configs/micnn_smoke.py"))
        (folder / "configs" / recipe.name).write_text(text)
    write_input(folder / "videos", "vfi dataset")
    data, recipe = f"--data_dir={folder}/data", f"--config={folder}/configs/micnn.py"
    assert main(["dataset", f"{folder}/videos", data]) == 0
    assert main(["train", recipe, data, f"--workdir={folder}/run", "--config.num_steps=2"]) == 0
    shim = folder / "vfi"
    shim.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m vfi_jax.cli "$@" --method=blend\n')
    shim.chmod(0o755)
    return folder


class Reader:
    """Follows a page from top to bottom."""

    def __init__(self, template, monkeypatch):
        self.template, self.monkeypatch = template, monkeypatch
        shutil.copytree(template / "configs", "configs")
        self.names = {}

    def run(self, language, text):
        assert language in ("sh", "python", "text"), "a block must name its language"
        with self.monkeypatch.context() as patch:
            if not re.search("interpolate_clip|estimate_motion", text):
                patch.setattr(api, "_shipped", load_method)  # Else other tests would get these.
                for name in METHODS:
                    module = importlib.import_module(f"vfi_jax.methods.{name}")
                    patch.setattr(module, "build", lambda *a, f=module.build: f(*a) and CrossFade())
            if language == "python":
                self.python(text)
            elif language == "sh":
                for line in re.sub(r"\\\n|(?<=\|)\n", " ", text).splitlines():
                    self.shell(re.sub(r"(^|\s)#.*", "", line).strip())

    def python(self, text):
        if file := re.match(r"# (\w+\.py)\n", text):
            Path(file[1]).write_text(text)
        if "vapoursynth" in text:
            core = pytest.importorskip("vapoursynth").core
            node = core.std.BlankClip(width=32, height=32, length=4)
            self.names |= {"node": node, "video_in": node, "container_fps": 23.976}
        if '"in.mp4"' in text and not Path("in.mp4").exists():
            write_video(Path("in.mp4"))
        self.names |= given_names(text)
        exec(compile(text, "block", "exec"), self.names)

    def shell(self, line):
        if not line or NOT_RUN.match(line) or SYNOPSIS.search(line):
            return
        if ".onnx" in line and not importlib.util.find_spec("jax2onnx"):
            return
        for pattern, replacement in LOCALLY.items():
            line = re.sub(pattern, replacement, line)
        programs = {part.split()[0] for part in re.split(r"[|;&]+", line)}
        assert programs <= PROGRAMS and "://" not in line, f"add it to NOT_RUN or LOCALLY: {line}"
        self.prepare(line)
        if line.startswith("vfi ") and not re.search(r"[|<>$*]", line):
            words = shlex.split(line)[1:]
            assert main(words + BRIEFLY.get(words[0], [])) == 0, line
            return
        path = f"{self.template}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
        options = {"env": environment, "stdin": subprocess.DEVNULL, "check": True}
        subprocess.run(["bash", "-o", "pipefail", "-c", line], **options)

    def prepare(self, line):
        """Provides what the line reads and no earlier line wrote, and clears what it writes."""
        reads, writes = re.findall(r"-i ([^-\s]\S*)", line), []
        for words in map(shlex.split, line.split("|")):
            paths = [word for word in words[2:] if not word.startswith("--")]
            if words[0] == "ffmpeg":
                writes.append(words[-1])
            elif words[:2] == ["vfi", "interpolate"] and "--output_dir" not in line:
                reads += paths[:-1]
                writes.append(paths[-1])
            elif words[0] == "vfi" and words[1] != "demo":
                reads += paths
        for path in (Path(name) for name in reads if name != "-"):
            if not path.exists():
                write_input(path, line)
        for path in map(Path, writes):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for weights in re.findall(r"--weights=(\S+)", line):
            if not Path(weights).exists() and (weights not in METHODS or "vfi train" in line):
                shutil.copytree(self.template / "run", weights)
        data = re.match(r"vfi (?:train.*|dataset )--data_dir=(\S+)", line)
        if data and not Path(data[1]).exists():
            shutil.copytree(self.template / "data", data[1])


def given_names(text):
    """What a block takes for granted."""
    first, second = CLIP[1:3]
    if "network.apply" in text:
        first, second = CLIP[1:3, None, :16, :16, :1]
    yuv = [to_yuv420(picture) for picture in CLIP]
    timed = [Frame(planes, Fraction(n, 24)) for n, planes in enumerate(yuv)]
    return {
        "first": first,
        "second": second,
        "clip": CLIP,
        "frames": timed if "layout" in text else list(CLIP),
        "layout": Layout("yuv"),
        "planes": [[4 * plane.astype(np.uint16) for plane in planes] for planes in yuv],
        "lumas": 255 * CLIP[:, :32, :32, 0],
    }


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_blocks_of_a_page_run_in_order(page, template, tmp_path, monkeypatch):
    def refuse(*arguments, **_):
        pytest.fail(f"reached for the network: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(jax.distributed, "initialize", refuse)
    monkeypatch.setattr(perceptual, "load_network", lambda folder=None: {})
    monkeypatch.setattr(perceptual, "distances", lambda *_: (0.0, 0.0))
    monkeypatch.chdir(tmp_path)
    reader = Reader(template, monkeypatch)
    for language, text in blocks(page):
        reader.run(language, text)
