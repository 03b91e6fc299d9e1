"""Up-converts one film from end to end: one decoder, many workers, and every process."""

import contextlib
import dataclasses
import itertools
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import jax

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Method
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.job.chunks import Chunk, Schedule, Task
from vfi_jax.video.job.drawing import Drawn, Renderer
from vfi_jax.video.job.folder import JobFolder
from vfi_jax.video.job.intervals import Tally, mark_pictures, source_intervals
from vfi_jax.video.job.opening import Job
from vfi_jax.video.job.pipe import OrderedPipe
from vfi_jax.video.job.processes import ProcessGroup
from vfi_jax.video.job.request import Report, Request, Silent, Summary
from vfi_jax.video.job.threads import ThreadGroup
from vfi_jax.video.job.workers import Store, WorkerPool, choose_workers
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.y4m import Y4mOutput

T = TypeVar("T")

# How many items may wait after each stage.
DECODED_AHEAD, ANALYSED_AHEAD, DRAWN_AHEAD = 2, 1, 2


@dataclasses.dataclass(frozen=True)
class Shared:
    """What the jobs of a batch have in common."""

    method: Method | None = None
    """The request's, already loaded."""
    pool: WorkerPool = dataclasses.field(default_factory=WorkerPool)
    threads: ThreadGroup | None = None
    """The group in which the job runs, and with which it stops."""
    on_dealt: Callable[[], None] = lambda: None
    """Called once the job needs no more workers."""


def interpolate_video(
    request: Request, report: Report | None = None, shared: Shared | None = None
) -> Summary | None:
    """Runs or resumes a job. Only the first of several processes gets the summary."""
    processes, shared = ProcessGroup(), shared or Shared()
    with processes.together():
        job = Job(request, shared.method)
        if processes.count > 1 and job.has_pipe:
            raise VfiError("several processes cannot share a pipe; give files")
        run = _Run(job, report or Silent(), processes, shared)
        try:
            with blame(job.destination.name):
                return run.to_pipe() if job.destination.is_pipe else run.to_disk()
        except (jax.errors.JaxRuntimeError, MemoryError) as error:
            cause = str(error).partition("\n")[0] or "out of memory"
            raise VfiError(f"{job.source.name}: {cause}") from error


class _Run:
    def __init__(self, job: Job, report: Report, processes: ProcessGroup, shared: Shared) -> None:
        self.job, self.report, self.processes, self.shared = job, report, processes, shared
        self.threads, self.tally = ThreadGroup(shared.threads), Tally()
        self.schedule = Schedule(job.timeline, with_originals=job.request.compare)
        self.renderer = Renderer(job.method, job.source.format, job.source.name)
        self.workers = choose_workers(
            job.source.format,
            job.timeline,
            job.request.workers,
            holds_output=job.destination.is_pipe,
        )

    # A frame's way: decoded, marked and scheduled once; then in a worker analysed, drawn, encoded.

    def _tasks(self) -> Iterator[Task]:
        job, request = self.job, self.job.request
        decoded = self.threads.ahead(job.pictures(), DECODED_AHEAD)
        marked = mark_pictures(
            decoded, job.layout_to_mark, keep_repeats=request.keep_repeats, repair=request.repair
        )
        intervals = source_intervals(self.tally.count(marked), job.source.rate, job.method)
        return self.schedule.tasks(intervals)

    def _encode(self, tasks: Iterable[Task], device: Any) -> Iterator[Coded]:
        renderer, ahead = self.renderer, self.threads.ahead
        analysed = renderer.analyse(tasks)
        if len(self.workers.devices) > 1:  # A lone worker has no core or no memory to spare.
            analysed = ahead(_on(device, analysed), ANALYSED_AHEAD)
        drawn = ahead(_on(device, renderer.draw(analysed)), DRAWN_AHEAD)
        return self.job.output.encode(map(renderer.fetch, self._reported(drawn)))

    def _render(self, store: Store, finished: Container[Chunk]) -> None:
        """Gives `store` this process's share of the chunks that are not finished."""
        index, count = self.processes.index, self.processes.count

        def deal() -> None:
            chunks = itertools.groupby(self._tasks(), key=lambda task: task.chunk)
            own = (c for c in chunks if c[0].number % count == index and c[0] not in finished)
            self.shared.pool.deal(own, self._encode, store, self.workers, self.threads)
            self.shared.on_dealt()

        with self.threads:
            self.threads.start(deal)
            self.threads.wait(self.processes.check)

    def to_pipe(self) -> Summary:
        """Writes y4m to standard output as it is made."""
        assert isinstance(self.job.output, Y4mOutput)
        self._announce(resumed=0)
        # Unbuffered, since a thread left waiting in a buffered write would hold up the exit.
        with open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as file:
            pipe = OrderedPipe(file, self.job.output.header, self.threads)
            self._render(pipe, finished=())
        if self.job.source.breaks_off:
            raise VfiError(self.job.source.breaks_off)
        return self._summary(resumed=0, size=pipe.size)

    def to_disk(self) -> Summary | None:
        """Renders into the job folder; the first process then joins all chunks."""
        job, processes, output = self.job, self.processes, self.job.output
        # Shared file systems may mix up writes that several machines make to one file.
        header = output.header if isinstance(output, Y4mOutput) and processes.count == 1 else None
        folder = JobFolder(job.destination.anchor, job.identity, header)
        claim = folder.claimed(resumable=bool(job.source.files))
        with claim if processes.leads else contextlib.nullcontext():
            processes.meet()
            folder.check()
            finished = folder.finished_chunks()
            processes.meet()
            self._announce(resumed := sum(finished.values()))
            self._render(folder, finished)
            processes.meet()
            return self._summary(resumed, self._join(folder)) if processes.leads else None

    def _join(self, folder: JobFolder) -> int:
        """Gives the output its name, and returns its size."""
        job, chunks, broken = self.job, self.schedule.chunks, self.job.source.breaks_off
        self.report.joining()
        end = job.request.timing.end
        if end is not None:
            end = max(job.timeline.time_map.place(end), folder.end(chunks))
        destination = job.destination.partial() if broken else job.destination
        self._check_input(folder)
        with destination.writing() as path:
            if assembled := folder.assembled(chunks):
                assembled.replace(path)
            else:
                job.output.write(folder.frames(chunks), path, end)
            self._check_input(folder)  # The other tracks were read only now.
            size = _size(path)
            self.threads.check_parent()
        folder.clear()
        if broken:
            raise VfiError(f"{broken}; what was converted is in {destination.path}")
        return size

    def _check_input(self, folder: JobFolder) -> None:
        if self.job.input_has_changed():
            folder.clear()
            raise VfiError(f"{self.job.source.name}: it changed during the run; run this again")

    def _announce(self, resumed: int) -> None:
        if self.processes.leads:
            self.report.begin(self.job.expected_frames, resumed, self.job.output.losses)

    def _reported(self, drawn: Iterable[Drawn]) -> Iterator[Drawn]:
        for frame in drawn:
            yield frame
            self.report.advance(self.processes.count, are_new=frame.task.needs_motion)

    def _summary(self, resumed: int, size: int) -> Summary:
        devices = set(self.workers.devices)
        return Summary(
            frames_in=self.tally.frames,
            frames_out=self.schedule.frames,
            cuts=self.tally.cuts,
            repeats=self.tally.repeats,
            frames_made=self.schedule.frames - resumed,
            damaged=self.job.source.damaged_packets,
            other_damage=self.job.output.damage,
            size=size,
            device=self.workers.devices[0].device_kind,
            device_count=len(devices) * self.processes.count,
        )


def _on(device: Any, items: Iterable[T]) -> Iterator[T]:
    with jax.default_device(device):
        yield from items


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
