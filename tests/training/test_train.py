"""`vfi train` on one tiny network, so that nearly every test reuses the same programs."""

import itertools
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import psutil
import pytest

import vfi_jax
from vfi_jax.cli.main import main
from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import checkpoints_in, load_weights
from vfi_jax.training import loop
from vfi_jax.training.settings import Settings
from vfi_jax.training.step import Stepper

ROOT = Path(__file__).parents[2]
SMOKE = ROOT / "configs/micnn_smoke.py"
TINY = {
    "model.taps": 3,
    "model.channels": 1,
    "data.height": 16,
    "data.width": 16,
    "batch_size": 2,
    "validate_every": 120,
}


@pytest.fixture(scope="module")
def command(data_dir):
    def words(workdir, *flags):
        tiny = [f"--config.{name}={value}" for name, value in TINY.items()]
        places = [f"--data_dir={data_dir}", f"--workdir={workdir}"]
        return ["train", f"--config={SMOKE}", *places, *tiny, *flags]

    return words


@pytest.fixture(scope="module")
def finished(command, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("finished")
    assert main(command(workdir)) == 0
    return workdir


@pytest.fixture
def config():
    config = runpy.run_path(str(SMOKE))["get_config"]()
    config.update_from_flattened_dict(TINY)
    return config.to_dict()


def log_lines(workdir):
    return list(map(json.loads, (workdir / "metrics.jsonl").read_text().splitlines()))


def logged(workdir):
    return [(line["step"], line["loss"]) for line in log_lines(workdir) if line["step"]]


def steps_saved(workdir):
    return [int(path.name) for path in checkpoints_in(workdir)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_step(process, workdir, step):
    lines, deadline = workdir / "metrics.jsonl", time.monotonic() + 300
    while not (lines.exists() and f'"step": {step},' in lines.read_text()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def test_the_loss_falls_and_the_run_leaves_its_records(finished):
    steps, losses = zip(*logged(finished), strict=True)
    assert steps == tuple(range(10, 121, 10)) and losses[-1] < losses[0] / 3
    assert steps_saved(finished) == [50, 100, 120]
    before, *lines = log_lines(finished)
    assert before.keys() == {"step", "validation_psnr"} and before["step"] == 0
    assert before["validation_psnr"] < lines[-1]["validation_psnr"]
    for line in lines:
        assert line["learning_rate"] == pytest.approx(4e-3) and line["gradient_norm"] > 0
        assert 0 < line["data_wait_seconds"] < TINY["batch_size"] / line["examples_per_second"]
    (events,) = (finished / "tensorboard").iterdir()
    assert b"validation_psnr" in events.read_bytes() and b"\x89PNG" in events.read_bytes()


@pytest.mark.slow
def test_a_killed_run_goes_on_to_the_same_end(command, finished, tmp_path):
    endless = command(tmp_path, "--config.num_steps=100000", "--config.data_workers=2")
    with subprocess.Popen([sys.executable, "-m", "vfi_jax.cli", *endless]) as process:
        try:
            wait_for_step(process, tmp_path, 60)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()
    deadline = time.monotonic() + 60
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert len(workers) >= 2
    (tmp_path / "checkpoints/100.orbax-checkpoint-tmp").mkdir(exist_ok=True)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 7')
    assert main(command(tmp_path)) == 0
    assert logged(tmp_path) == logged(finished)
    assert load_weights(tmp_path).checksum() == load_weights(finished).checksum()


@pytest.mark.slow
def test_ctrl_c_reaches_the_workers_too_and_the_step_is_saved(command, tmp_path):
    endless = command(tmp_path, "--config.num_steps=100000", "--config.data_workers=1")
    words, options = [sys.executable, "-m", "vfi_jax.cli", *endless], {"start_new_session": True}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            wait_for_step(process, tmp_path, 10)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 128 + signal.SIGINT and "Traceback" not in said
    assert f"step {steps_saved(tmp_path)[-1]} of 100000 is saved" in said


@pytest.mark.slow
def test_two_processes_match_one_and_save_on_sigterm_for_one_to_go_on(command, finished, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    launch = [
        ROOT / "launch/local_processes.sh",
        "2",
        *command(tmp_path, "--config.save_every=999"),
    ]
    with subprocess.Popen(launch, env=os.environ | {"PATH": path, "PORT": str(port)}) as launcher:
        try:
            wait_for_step(launcher, tmp_path, 10)
        finally:
            launcher.terminate()
    assert launcher.returncode == 128 + signal.SIGTERM
    (stopped,) = steps_saved(tmp_path)
    assert 10 <= stopped < 120
    assert main(command(tmp_path)) == 0
    # Sums in another order round differently, and training amplifies that.
    np.testing.assert_allclose(logged(tmp_path), logged(finished), rtol=0.02)
    np.testing.assert_allclose(logged(tmp_path)[0], logged(finished)[0], rtol=1e-5)


def test_it_overfits_one_batch_and_a_nan_spares_the_last_checkpoint(config, tmp_path):
    noise = np.random.default_rng(0).random((2, 16, 18, 1), np.float32)
    first, truth, second = (noise[:, :, shift : shift + 16] for shift in range(3))
    batch = {"first": first, "truth": truth, "second": second, "coarse_trust": np.ones(2, "f")}
    batches = itertools.chain(itertools.repeat(batch, 449), [{**batch, "truth": truth * np.nan}])
    config |= {"num_steps": 500, "validate_every": 500, "save_every": 200}
    with pytest.raises(VfiError, match=r"not finite at step 450; .*400 is the last good"):
        loop.train(config, tmp_path, lambda step: batches, list)
    assert steps_saved(tmp_path) == [200, 400]
    drawn = vfi_jax.interpolate(first[0].repeat(3, -1), second[0].repeat(3, -1), weights=tmp_path)
    assert np.abs(drawn - truth[0]).mean() < np.abs((first + second) / 2 - truth).mean() / 4


def test_fine_tuning_starts_from_the_weights_and_their_network(command, finished, tmp_path):
    flags = f"--weights={finished}", "--config.model.taps=9", "--config.num_steps=10", "--profile"
    assert main(command(tmp_path, *flags)) == 0
    assert logged(tmp_path)[0][1] < logged(finished)[0][1] / 3
    assert load_weights(tmp_path).model["taps"] == 3
    assert log_lines(tmp_path)[0]["validation_psnr"] == log_lines(finished)[-1]["validation_psnr"]
    assert list(tmp_path.glob("tensorboard/plugins/profile/*/*.xplane.pb"))


@pytest.mark.parametrize(
    ("name", "is_input", "message"),
    [
        (loop.BEST, True, "is the input"),
        (loop.BEST, False, "a new run would replace it"),
        ("metrics.jsonl", False, "not a log of `vfi train`"),
    ],
)
def test_a_new_run_replaces_no_file(command, finished, tmp_path, run_vfi, name, is_input, message):
    kept = shutil.copy(finished / name, tmp_path / name)
    done = run_vfi(*command(tmp_path, *[f"--weights={kept}"] * is_input), check=False)
    assert done.returncode == 1 and message in done.stderr
    assert (
        list(tmp_path.iterdir()) == [kept] and kept.read_bytes() == (finished / name).read_bytes()
    )


def test_a_run_in_a_bucket_is_the_same_run(
    command, finished, videos, bucket, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    data, workdir = f"--data_dir={bucket.url}/data", f"{bucket.url}/run"
    assert main(["dataset", str(videos), data]) == 0
    assert main(["dataset", str(videos), data]) == 1
    assert main(["dataset", str(videos), data, "--overwrite"]) == 0
    assert main(command(workdir, data, "--config.num_steps=20")) == 0
    assert main(command(workdir, data)) == 0
    assert logged(bucket.folder / "run") == logged(finished)
    for weights in (workdir, f"{workdir}/{loop.BEST}"):
        assert load_weights(weights).checksum() == load_weights(finished).checksum()
    events = (bucket.folder / "run/tensorboard").iterdir()
    assert sum(b"\x89PNG" in file.read_bytes() for file in events) == 3
    assert not list(tmp_path.iterdir())


def test_frozen_parameters_stay_and_the_rest_learn():
    class Task:
        def init(self, key):
            return {"kept": np.float32(1), "learned": np.float32(1)}

        def loss(self, params, batch):
            return params["kept"] + 2 * params["learned"], {}

    stepper = Stepper(Task(), Settings(frozen=("kept",)))
    state, outcome = stepper.train(stepper.initial_state(), {}, stop=False)
    assert state.params == {"kept": 1, "learned": pytest.approx(1 - 1e-3)}
    assert outcome.metrics["gradient_norm"] == 2
    with pytest.raises(VfiError, match="'nope' is not one of kept, learned"):
        Stepper(Task(), Settings(frozen=("nope",))).initial_state()


def test_a_task_s_preconditioner_comes_before_the_optimiser_and_after_it():
    class Task:
        def init(self, key):
            return {"pair": np.zeros(2, np.float32)}

        def loss(self, params, batch):
            return params["pair"] @ np.float32([3, 1]), {}

        def precondition(self, step):
            return {"pair": 5 * (step["pair"] - step["pair"].mean())}

    stepper = Stepper(Task(), Settings())
    state, _ = stepper.train(stepper.initial_state(), {}, stop=False)
    np.testing.assert_allclose(state.params["pair"], [-5e-3, 5e-3], rtol=1e-4)


def test_a_workdir_its_checkpoint_and_its_files_are_the_same_weights(finished, tmp_path):
    exported = tmp_path / "w.safetensors"
    assert main(["export", f"--weights={finished}", f"--output={exported}"]) == 0
    places = finished, finished / "checkpoints/120", finished / loop.BEST, exported
    assert len({load_weights(place).checksum() for place in places}) == 1
    assert all(isinstance(x, np.ndarray) for x in jax.tree.leaves(load_weights(finished).params))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.learning_rate=0.5", "another config (learning_rate was 0.004, is 0.5)"),
        ("--config.nope=1", "nope"),
        ("--config.num_steps=many", "many"),
        ("--config.batch_size=0", "batch_size must be at least 1"),
        ("--config.model.taps=4", "taps must be odd"),
        ("--config.method=blend", "config.method must be"),
        ("--config=absent.py", "no such config file"),
        ("--workdir=ftp://nowhere.invalid/run", "only gs:// buckets"),
        ("--nope", "nope"),
        ("stray", "unexpected argument"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(command, finished, capsys, flag, message):
    before = logged(finished)
    assert main(command(finished, flag)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and logged(finished) == before


@pytest.mark.parametrize("part", ["params", "optimiser", "header"])
def test_a_damaged_checkpoint_is_named(command, finished, tmp_path, capsys, part):
    workdir = shutil.copytree(finished, tmp_path / "copy")
    for file in (workdir / "checkpoints/120" / part).rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:20])
    assert main(command(workdir)) == 1
    assert "checkpoints/120: damaged" in capsys.readouterr().err.splitlines()[-1]


def test_the_loop_and_inference_need_no_data_library():
    script = (
        "import sys, vfi_jax.training.loop, vfi_jax.training.micnn_task, vfi_jax.methods.micnn;"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"av", "grain", "ml_collections", "tensorboardX", "tensorflow_datasets"} & {*loaded}
