import gc
import re
import signal
import sys
import time

import pytest

from vfi_jax.cli import interpolate
from vfi_jax.cli.main import COMMANDS, main


@pytest.fixture
def run_as_command(monkeypatch):
    """Runs a function in place of `vfi interpolate`, in the foreground."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)

    def run(function, *words):
        monkeypatch.setattr(interpolate, "run", function)
        return main(["interpolate", *words])

    yield run
    signal.signal(signal.SIGINT, before)


def test_the_version_is_printed(capsys):
    assert main(["--version"]) == 0
    assert re.fullmatch(r"vfi (\d\S+|from a checkout)\n", capsys.readouterr().out)


def test_help_shows_the_value_that_a_flag_takes(capsys):
    for command in COMMANDS:
        assert main([command, "--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {"  --fps=RATE", "  --factor=N", "  --weights=PATH", "  --loop"} <= set(lines)


def test_flags_may_have_dashes_but_names_keep_theirs(run_as_command):
    seen = []

    def run(flags, arguments):
        seen.extend(
            [flags.keep_repeats, flags.input_fps, flags.codec_options, flags.loop, arguments]
        )

    words = (
        "--keep-repeats --input-fps 9 --codec-options=a-b=c --loop --no-loop -- --pix-fmt --help"
    )
    assert run_as_command(run, *words.split()) == 0
    assert seen == [True, "9", "a-b=c", False, ["--pix-fmt", "--help"]]


def in_a_collection():
    def callback(phase, info):
        gc.callbacks.remove(callback)
        signal.raise_signal(signal.SIGINT)

    gc.callbacks.append(callback)
    gc.collect(0)


def swallowed():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        return


def disguised():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError from None


@pytest.mark.parametrize("interrupt", [in_a_collection, swallowed, disguised])
def test_ctrl_c_cannot_be_lost_and_does_not_disturb_the_clearing_up(
    run_as_command, capsys, interrupt
):
    steps, hook = [], sys.unraisablehook

    def run(flags, arguments):
        try:
            interrupt()
            for _ in range(3000):
                time.sleep(0.01)
            steps.append("went on")
        finally:
            time.sleep(0.1)
            steps.append("cleared up")

    assert run_as_command(run) == 130
    assert steps == ["cleared up"]
    assert capsys.readouterr().err == "vfi: interrupted\n"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert sys.unraisablehook is hook
