"""The flags of `vfi interpolate` that decide the output's times."""

import re
from fractions import Fraction

from absl import flags as absl_flags

from vfi_jax.errors import VfiError
from vfi_jax.video.timeline import NTSC_RATES, Ramp, Timing

NUMBER = r"([0-9]{1,9}(\.[0-9]{0,20})?|\.[0-9]{1,20})"
MAX_DENOMINATOR = 10_000

TEXT_FLAGS = {
    "fps": ("RATE", "Makes a constant frame rate, such as 60 or 60000/1001."),
    "slow": ("X", "Makes it X times as long; 0.5 is twice as fast. Sound keeps its pitch."),
    "ramp": (
        "TIME:X,...",
        "Slows down by X at each source TIME, linearly in between, as in 0:1,2:4,3:1.",
    ),
    "duration": ("TIME", "Spreads stills over this time. The last frame is the last still."),
    "shutter": ("DEGREES", "Adds motion blur. 180 is half of each output frame's time."),
    "start": ("TIME", "Converts from this time, in seconds or [HH:]MM:SS."),
    "end": ("TIME", "Converts until this time."),
}
VALUES = {name: value for name, (value, _) in TEXT_FLAGS.items()}


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_integer(
        "factor", None, "Makes this many frames of each one. Default: 2.", flag_values=flags
    )
    for name, (_, help) in TEXT_FLAGS.items():
        absl_flags.DEFINE_string(name, None, help, flags)
    absl_flags.DEFINE_bool("loop", False, "Leads the last frame back to the first.", flags)


def timing(flags: absl_flags.FlagValues) -> Timing:
    parsers = {"fps": rate, "slow": _ratio, "ramp": _ramp, "shutter": _degrees}
    given = {name: text for name in TEXT_FLAGS if (text := flags[name].value) is not None}
    values = {name: parsers.get(name, _seconds)(name, text) for name, text in given.items()}
    return Timing(factor=flags.factor, loop=flags.loop, **values)  # type: ignore[arg-type]


def rate(name: str, text: str) -> Fraction:
    return NTSC_RATES.get(text) or _ratio(name, text, "60 or 60000/1001")


def _ratio(name: str, text: str, example: str = "4 or 0.5") -> Fraction:
    is_number = re.fullmatch(rf"{NUMBER}|[0-9]{{1,9}}/[1-9][0-9]{{0,8}}", text)
    if is_number and (ratio := Fraction(text).limit_denominator(MAX_DENOMINATOR)):
        return ratio
    raise VfiError(f"--{name} must be a number above 0, such as {example}, not {text!r}")


def _degrees(name: str, text: str) -> Fraction:
    if not re.fullmatch(NUMBER, text):
        raise VfiError(f"--{name} must be from 0 to 360 degrees, not {text!r}")
    return Fraction(text)


def _seconds(name: str, text: str) -> Fraction:
    if not re.fullmatch(rf"([0-9]{{1,9}}:){{0,2}}{NUMBER}", text):
        raise VfiError(f"--{name} must be seconds or [HH:]MM:SS, not {text!r}")
    parts = reversed(text.split(":"))
    return sum((Fraction(part) * 60**place for place, part in enumerate(parts)), Fraction(0))


def _ramp(name: str, text: str) -> Ramp:
    knots = [knot.strip().rpartition(":") for knot in text.split(",")]
    try:
        return tuple((_seconds(name, time), _ratio(name, slow)) for time, _, slow in knots)
    except VfiError as error:
        raise VfiError(
            f"--{name} must be times with slowdowns above 0, such as 0:1,2:4,3:1, not {text!r}"
        ) from error
