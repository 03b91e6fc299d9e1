"""Many clips into one folder: finds them, and lets each take the workers that the last leaves."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Method
from vfi_jax.outputs import is_read
from vfi_jax.video.ffmpeg.media import PIPE, blame
from vfi_jax.video.job.running import Shared
from vfi_jax.video.job.threads import Channel, ThreadGroup
from vfi_jax.video.job.workers import WorkerPool
from vfi_jax.video.read.opening import is_video
from vfi_jax.video.write.choosing import SUFFIXES

# For a clip whose own kind of file cannot be written. It holds the most.
FALLBACK_SUFFIX = ".mkv"


class Clip(NamedTuple):
    input: Path
    output: Path


def find_clips(inputs: Sequence[str], output_dir: Path) -> list[Clip]:
    """Refuses clips that would share a name, or land on an input."""
    if PIPE in inputs:
        raise VfiError("--output_dir takes files and folders, not a pipe")
    clips: dict[str, Clip] = {}
    for path in (clip for name in inputs for clip in _clips_in(Path(name))):
        name = path.name if path.suffix.lower() in SUFFIXES else path.stem + FALLBACK_SUFFIX
        # Many disks take names that differ only in case or in composition for one.
        key = unicodedata.normalize("NFC", name).casefold()
        if key in clips:
            raise VfiError(f"{clips[key].input} and {path} would both become {output_dir / name}")
        clips[key] = Clip(path, output_dir / name)
    if is_read((clip.output for clip in clips.values()), (clip.input for clip in clips.values())):
        raise VfiError(f"{output_dir}: for a clip in it, the output is the input; give another")
    return list(clips.values())


def run_in_turn(
    clips: Iterable[Clip], method: Method, convert: Callable[[Clip, Shared], None]
) -> None:
    """Calls `convert` on a new thread as soon as a worker is idle, which a short clip leaves."""
    pool = WorkerPool()
    # Processes must meet in the same order, so they take one clip at a time.
    overlaps = jax.process_count() == 1

    def work(clip: Clip, turn: Channel[None]) -> None:
        def pass_on() -> None:
            turn.put(None)

        convert(clip, Shared(method, pool, threads, pass_on if overlaps else lambda: None))
        pass_on()

    def start_each() -> None:
        for clip in clips:
            turn: Channel[None] = Channel(threads)
            threads.start(work, clip, turn)
            turn.get()
            pool.wait_for_room(threads)

    with ThreadGroup() as threads:
        threads.start(start_each)
        threads.wait()


def videos_in(folder: Path) -> list[Path]:
    with blame(folder):
        visible = (path for path in folder.iterdir() if not path.name.startswith("."))
        return sorted(path for path in visible if not path.is_dir() and is_video(path))


def _clips_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif videos := videos_in(path):
        yield from videos
    else:
        raise VfiError(f"{path}: there are no videos in it")
