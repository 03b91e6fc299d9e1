"""Makes Ctrl-C always stop a command, and a closed standard error never."""

import _thread
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, TextIO

INTERRUPTED = 130
REPEAT_SECONDS = 0.02
STDERR = 2


@contextlib.contextmanager
def certain_interrupts(*, until_exit: bool) -> Iterator[None]:
    """Repeats an interrupt until it has left the block, and lets none disturb the clearing up.

    Python drops an exception that is raised in a garbage-collection callback, of which JAX has
    one, or in a finaliser. An extension module's import turns it into another.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # A shell starts its background jobs with Ctrl-C ignored.
        return
    was_interrupted = has_left = False
    repeating = threading.Lock()

    def repeat() -> None:
        with repeating:
            time.sleep(REPEAT_SECONDS)
            while not has_left:
                _thread.interrupt_main()
                time.sleep(REPEAT_SECONDS)

    def interrupt(*details: object) -> None:
        nonlocal was_interrupted
        if not was_interrupted:
            was_interrupted = True
            _thread.start_new_thread(repeat, ())  # `threading` takes locks, which may be held.
        if not (has_left or _is_clearing_up()):
            raise KeyboardInterrupt

    def on_dropped(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, KeyboardInterrupt):
            usual_hook(dropped)

    usual_hook, sys.unraisablehook = sys.unraisablehook, on_dropped
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        has_left = True
        with repeating:
            sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, _exit_at_once if until_exit else signal.default_int_handler)
        if was_interrupted:
            raise KeyboardInterrupt


def _is_clearing_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _exit_at_once(*details: object) -> None:
    os._exit(INTERRUPTED)


@contextlib.contextmanager
def forgiving_stderr() -> Iterator[None]:
    """Messages go nowhere if standard error is closed, or once it fails."""
    if sys.stderr is None:
        # Or else a file would get its descriptor, and with it whatever the C libraries print.
        _silence_stderr()
        sys.stderr = open(STDERR, "w", errors="replace", closefd=False)  # noqa: SIM115
    with contextlib.redirect_stderr(_Forgiving(sys.stderr)):  # type: ignore[type-var]
        yield


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _silence_stderr()
        return len(text)


def _silence_stderr() -> None:
    if (null := os.open(os.devnull, os.O_WRONLY)) != STDERR:
        os.dup2(null, STDERR)
        os.close(null)
