"""Dispatches `vfi COMMAND`, and turns failures into one line.

A command is a module with a docstring (a summary line, then usage and an example),
`define_flags(flags)` and `run(flags, arguments)`. It imports JAX and PyAV only inside `run`, so
that help answers at once. This module imports late too, so that Ctrl-C is answered from the start.
"""

import importlib
import itertools
import sys
from collections.abc import Container, Sequence

from vfi_jax.cli.process import INTERRUPTED, certain_interrupts, forgiving_stderr
from vfi_jax.errors import VfiError, one_line

COMMANDS = ("interpolate", "evaluate", "dataset", "train", "export", "demo")
HELP_FLAGS = {"-h", "--help", "-help"}


def main(argv: Sequence[str] | None = None) -> int:
    with forgiving_stderr():
        try:
            with certain_interrupts(until_exit=argv is None):
                _dispatch(list(sys.argv[1:] if argv is None else argv))
        except (VfiError, OSError) as error:
            print(f"vfi: {one_line(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("vfi: interrupted", file=sys.stderr)
            return INTERRUPTED
    return 0


def _dispatch(words: list[str]) -> None:
    from absl import flags as absl_flags

    from vfi_jax.cli import help
    from vfi_jax.cli.allocator import collect_seldom, reuse_memory

    options = list(itertools.takewhile(lambda word: word != "--", words))
    if "--version" in options:
        from vfi_jax.version import version

        print(f"vfi {version()}")
        return
    if not words or words[0] in HELP_FLAGS:
        print(help.overview({name: importlib.import_module(_module(name)) for name in COMMANDS}))
        return
    if words[0] not in COMMANDS:
        raise VfiError(f"unknown command {words[0]!r}; choose from {', '.join(COMMANDS)}")
    command = importlib.import_module(_module(words[0]))
    # A registry of its own keeps absl's and JAX's flags out of help and parsing.
    flags = absl_flags.FlagValues()
    command.define_flags(flags)
    if HELP_FLAGS.intersection(options):
        print(help.command_help(command, flags))
        return
    reuse_memory()
    collect_seldom()
    words[: len(options)] = (_with_underscores(word, set(flags)) for word in options)
    try:
        # A command that sets OPEN_FLAGS finds the flags it did not define among its arguments.
        command.run(flags, flags(words, known_only=getattr(command, "OPEN_FLAGS", False))[1:])
    except absl_flags.Error as error:
        raise VfiError(str(error)) from error


def _module(command: str) -> str:
    return f"vfi_jax.cli.{command}"


def _with_underscores(word: str, flags: Container[str]) -> str:
    """`--keep-repeats` means `--keep_repeats`, and `--no-loop` means `--noloop`."""
    dashed, equals, value = word.removeprefix("--").partition("=")
    name = dashed.replace("-", "_")
    if word.startswith("--") and name in flags:
        return f"--{name}{equals}{value}"
    if word.startswith("--no") and (switch := name[2:].removeprefix("_")) in flags:
        return f"--no{switch}{equals}{value}"
    return word
