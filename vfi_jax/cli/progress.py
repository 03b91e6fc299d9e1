"""Shows a job's progress on standard error."""

import io
import math
import re
import sys
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

from vfi_jax.errors import printable

if TYPE_CHECKING:
    from vfi_jax.video.job.request import Summary

# A log file gets a line this often, in place of the bar.
LOG_SECONDS = 30
# Where no frame needs drawing, the copies' own pace is believed after this long.
COPYING_SECONDS = 10
WITHOUT_FORECAST = "{desc}: {n_fmt}/{total_fmt} frames"

tqdm.set_lock(threading.RLock())  # Its own lock would import and start up `multiprocessing`.


class Progress:
    """A job's `Report`. Copied frames come at once, and the first new one after compiling, so the
    pace is measured from that one on, and no time is promised before."""

    def __init__(self, output: str) -> None:
        self._output = output
        self._bar: tqdm | None = None
        self._lock = threading.Lock()
        self._on_terminal = sys.stderr.isatty()
        self._has_pace = False
        self._begun = self._logged = time.monotonic()

    def begin(self, total: int | None, resumed: int, losses: Sequence[str]) -> None:
        if losses:
            say(f"{self._output} will not keep: {'; '.join(losses)}")
        if resumed:
            say(f"resuming: {resumed} frames are already done")
        self._begun = time.monotonic()
        self._open_bar(total, resumed, "starting", WITHOUT_FORECAST)

    def advance(self, frames: int, *, are_new: bool) -> None:
        with self._lock:
            if (bar := self._bar) is None:
                return
            bar.update(frames)
            now = time.monotonic()
            if not self._has_pace and (are_new or now - self._begun > COPYING_SECONDS):
                self._has_pace = True
                self._open_bar(bar.total, bar.n)
            elif not self._on_terminal and now - self._logged > LOG_SECONDS:
                self._logged = now
                say(str(bar))

    def joining(self) -> None:
        with self._lock:
            if (bar := self._bar) is not None:
                self._open_bar(bar.n, bar.n, "writing the output", WITHOUT_FORECAST)

    def close(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            self._bar = None

    def _open_bar(
        self, total: float | None, done: float, stage: str = "", form: str | None = None
    ) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = tqdm(
            desc=stage,
            total=total,
            initial=done,
            bar_format=form,
            unit="frame",
            leave=False,
            smoothing=0,  # Workers deliver in bursts, so only the mean pace means anything.
            miniters=1,
            dynamic_ncols=self._on_terminal,
            # Away from a terminal the bar only does the sums for the log's lines.
            file=sys.stderr if self._on_terminal else io.StringIO(),
            mininterval=0.2 if self._on_terminal else math.inf,
        )


def say(line: str) -> None:
    tqdm.write(f"vfi: {printable(line)}", sys.stderr)


def closing_line(output: str, summary: "Summary", seconds: float) -> str:
    bridged = [f"{counted(summary.damaged, 'damaged frame')} bridged"] if summary.damaged else []
    devices = f"{summary.device_count} x " if summary.device_count > 1 else ""
    parts = [
        f"{summary.frames_in} frames in, {summary.frames_out} out",
        counted(summary.cuts, "cut"),
        counted(summary.repeats, "repeat"),
        *bridged,
        *summary.other_damage,
        re.sub(r"(?=[a-zA-Z]?B)", " ", tqdm.format_sizeof(summary.size, "B"), count=1),
        f"{summary.frames_made / seconds:.1f} frames/s on {devices}{summary.device}",
    ]
    return f"{output}: {', '.join(parts)}"


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
