"""The text of `--help`."""

import inspect
import textwrap
from collections.abc import Mapping
from types import ModuleType

from absl import flags as absl_flags

# What a flag's value is called, by the flag's name or else its type. A command may add `VALUES`.
VALUES = {
    "codec": "ENCODER",
    "coordinator": "HOST:PORT",
    "config": "FILE",
    "data_dir": "DIR",
    "json": "FILE",
    "method": "NAME",
    "output": "FILE",
    "preset": "NAME",
    "report": "DIR",
    "size": "WxH",
    "weights": "PATH",
    "workdir": "DIR",
}
TYPES = {"int": "N", "float": "X"}
WIDTH = 90


def overview(commands: Mapping[str, ModuleType]) -> str:
    summaries = [f"  {name:<13}{_describe(c).splitlines()[0]}" for name, c in commands.items()]
    return "\n".join(
        [
            "Usage: vfi COMMAND [flags]\n",
            *summaries,
            "\nExample:\n  vfi interpolate in.mp4 out.mp4 --fps=60",
            "\n`vfi COMMAND --help` lists a command's flags. `vfi --version` gives the version.",
        ]
    )


def command_help(command: ModuleType, flags: absl_flags.FlagValues) -> str:
    lines = [_describe(command), "\nFlags:"] if len(flags) else [_describe(command)]
    values = VALUES | getattr(command, "VALUES", {})
    for flag in (flags[name] for name in flags):
        value = values.get(flag.name) or TYPES.get(flag.flag_type(), flag.name.upper())
        default = f" Default: {flag.default}." if flag.default else ""
        lines.append(f"  --{flag.name}" if flag.boolean else f"  --{flag.name}={value}")
        lines.append(textwrap.indent(textwrap.fill(flag.help + default, WIDTH), " " * 6))
    return "\n".join(lines)


def _describe(command: ModuleType) -> str:
    return inspect.cleandoc(command.__doc__ or "")
