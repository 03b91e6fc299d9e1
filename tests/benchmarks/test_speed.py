import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import ndimage

from benchmarks import contenders, peers, ratios, speed, timing
from benchmarks.footage import Footage
from vfi_jax.evaluation.metrics import psnr


@pytest.mark.parametrize("has_pyav", [True, False])
def test_the_benchmark_scores_the_frames_that_it_times(tmp_path, monkeypatch, has_pyav):
    rivals = ["minterpolate"] if has_pyav else []
    words = ["--sizes=128x96", "--frames=4", "--peer_frames=3", "--skip_cold", "--run", "blend"]
    monkeypatch.setattr(sys, "argv", ["speed", f"--output={tmp_path}", *words, *rivals])
    monkeypatch.setattr(contenders, "HAS_PYAV", has_pyav)
    speed.main()

    ours, *others = json.loads((tmp_path / "speed.json").read_text())["rows"]
    frames = [planes[0] for planes in Footage(None, "128x96", 3, tmp_path)._frames]
    expected = np.mean([psnr(frames[n - 1] / 2 + frames[n + 1] / 2, frames[n]) for n in (1, 3)])
    assert ours["psnr"] == pytest.approx(expected, abs=0.05)
    assert [row["contender"] for row in others] == rivals
    assert "blend" in ElementTree.parse(tmp_path / "128x96.svg").getroot().itertext()


@pytest.mark.parametrize("peer", ["mvtools", "svp"])
def test_the_vapoursynth_peers_give_a_frame_for_each_interval(peer):
    if not peers.is_installed(peer):
        pytest.skip(f"needs {peer}")
    wall = ndimage.gaussian_filter(np.random.default_rng(0).uniform(-300, 555, (96, 160)), 2)
    grey = np.full((48, 64), 128, np.uint8)
    frames = [(np.uint8(wall[:, 2 * k : 2 * k + 128]), grey, grey) for k in range(5)]
    made = [planes[0] for planes in peers.PEERS[peer](frames[::2])]
    assert [middle.shape for middle in made] == [(96, 128)] * 2
    if peer == "mvtools":  # SVP does not follow this texture.
        for middle, truth in zip(made, frames[1::2], strict=True):
            assert psnr(middle[:, 8:-8], truth[0][:, 8:-8]) > 40


@pytest.mark.slow
def test_the_ratios_are_over_mvtools(monkeypatch, capsys):
    if not peers.is_installed("mvtools"):
        pytest.skip("needs mvtools")
    monkeypatch.setattr(ratios, "PEER_RUNS", {"128x96": ("mvtools", "blend")})
    monkeypatch.setattr(sys, "argv", ["ratios", "--frames=4", "--only", "peers"])
    ratios.main()
    peer, ours = capsys.readouterr().out.splitlines()
    assert peer.endswith("1.00 times MVTools' speed")
    assert ours.startswith("128x96, blend: ")


def test_peak_memory_is_the_contenders_own():
    small, large = (timing.run([sys.executable, "-c", f"b'x' * {n}"]) for n in (1, 2**27))
    assert small.gibibytes < 1 / 16 < 1 / 8 < large.gibibytes
