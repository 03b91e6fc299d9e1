"""Up-converts one film from end to end, over every device and process."""

import contextlib
import dataclasses
import functools
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import jax

from vfi_jax.errors import VfiError
from vfi_jax.video.ffmpeg.media import blame
from vfi_jax.video.job.chunks import Chunker, count_chunks
from vfi_jax.video.job.folder import JobFolder
from vfi_jax.video.job.plan import Plan
from vfi_jax.video.job.render import Drawn, Renderer, Tally
from vfi_jax.video.job.request import Report, Request, Summary
from vfi_jax.video.job.team import Team
from vfi_jax.video.job.threads import Crew
from vfi_jax.video.write.output import Coded
from vfi_jax.video.write.y4m import Y4mOutput

# Frames that may wait between decoding and rendering, and between rendering and encoding.
QUEUE_DEPTH = 4


def interpolate_video(request: Request, report: Report) -> Summary | None:
    """Runs or resumes a job. Only the first of several processes gets the summary."""
    team = Team()
    with team.sharing_failure():
        plan = Plan(request)
        if team.count > 1 and plan.has_pipe:
            raise VfiError("several processes cannot share a pipe; give files")
        job = _Job(plan, report, team)
        try:
            with blame(plan.destination.name):
                return job.stream() if plan.destination.is_pipe else job.run()
        except (jax.errors.JaxRuntimeError, MemoryError) as error:
            cause = str(error).partition("\n")[0] or "out of memory"
            raise VfiError(f"{plan.source.name}: {cause}") from error


class _Job:
    def __init__(self, plan: Plan, report: Report, team: Team) -> None:
        self.plan, self.source, self.report, self.team = plan, plan.source, report, team
        advance = functools.partial(report.advance, team.count)
        keep_repeats = plan.request.keep_repeats
        self.renderer = Renderer(plan.source, plan.method, plan.timeline, keep_repeats, advance)
        # A pipe is read or written in order, by one worker.
        self.devices = jax.local_devices()[: 1 if plan.has_pipe else None]

    def stream(self) -> Summary:
        """Writes y4m to standard output as it is made."""
        output, tallies = self.plan.output, []
        assert isinstance(output, Y4mOutput)

        def frames(crew: Crew) -> Iterator[Coded]:
            chunker = Chunker(self.plan.method, lambda number: True)
            for _, coded, tally in self._encoded_chunks(crew, chunker, self.devices[0]):
                yield from coded
                tallies.append(tally)

        def work() -> None:
            with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
                output.stream(frames(crew), pipe)

        self._announce(Tally())
        with Crew() as crew:
            crew.start(work)
            crew.wait(self.team.check)
        if self.source.breaks_off:
            raise VfiError(self.source.breaks_off)
        return self._summary(sum(tallies, Tally()), Tally())

    def run(self) -> Summary | None:
        """Renders this process's share into the job folder; the first process then joins all."""
        team, method = self.team, self.plan.method
        folder = JobFolder(
            self.plan.destination.path, self.plan.request.identity(self.source, method)
        )
        claim = folder.claimed(resumable=bool(self.source.files))
        with claim if team.leads else contextlib.nullcontext():
            team.meet("claimed")
            folder.check()
            finished = folder.finished_chunks()
            earlier = folder.tally(finished)
            team.meet("counted")
            self._announce(earlier)
            count = self._render_share(folder, finished)
            team.meet("rendered")
            summary = self._finish(folder, count, earlier) if team.leads else None
        team.meet("finished")
        return summary

    def _render_share(self, folder: JobFolder, finished: set[int]) -> int:
        """Returns the number of chunks in the whole film."""

        def is_wanted(worker: int, number: int) -> bool:
            turn, process = divmod(number, self.team.count)
            is_mine = (process, turn % len(self.devices)) == (self.team.index, worker)
            return is_mine and number not in finished

        def work(chunker: Chunker, device: Any) -> None:
            for chunk in self._encoded_chunks(crew, chunker, device):
                folder.save(*chunk)

        with Crew() as crew:
            for worker, device in enumerate(self.devices):
                chunker = Chunker(self.plan.method, functools.partial(is_wanted, worker))
                crew.start(functools.partial(work, chunker, device))
            crew.wait(self.team.check)
        assert chunker.length is not None
        return count_chunks(chunker.length)

    def _encoded_chunks(
        self, crew: Crew, chunker: Chunker, device: Any
    ) -> Iterator[tuple[int, Iterator[Coded], Tally]]:
        """Decodes on one new thread and renders on another; the caller's thread encodes."""
        # Two stills are given in order to see the way from one to the other, however unlike.
        layout = None if len(self.source.files) == 2 else self.source.format.layout
        items = crew.ahead(chunker.items(crew.stoppable(self.plan.pictures()), layout), QUEUE_DEPTH)

        def rendered() -> Iterator[tuple[int, Tally] | Drawn | None]:
            with jax.default_device(device):
                for chunk in chunker.chunks(items):
                    tally = Tally()
                    yield chunk.number, tally
                    yield from self.renderer.render(chunk, tally)
                    yield None

        stream: Iterator[Any] = crew.ahead(rendered(), QUEUE_DEPTH)
        for number, tally in stream:
            drawn = itertools.takewhile(lambda frame: frame is not None, stream)
            yield number, self.plan.output.encode(map(self.renderer.fetch, drawn)), tally

    def _finish(self, folder: JobFolder, count: int, earlier: Tally) -> Summary:
        destination, source = self.plan.destination, self.source
        self.report.joining()
        summary = self._summary(folder.tally(range(count)), earlier)
        end = self.plan.request.timing.end
        if end is not None:
            end = max(self.plan.timeline.window.place(end), folder.end(count))
        whole = folder.fresh_path("" if destination.is_folder else destination.kind)
        self.plan.output.write(folder.frames(count), whole, end)
        if source.breaks_off:
            kept = destination.publish_partial(whole)
            folder.clear()
            raise VfiError(f"{source.breaks_off}; what was converted is in {kept}")
        destination.check(source.files)  # Hours may have passed.
        destination.publish(whole)
        folder.clear()
        return summary

    def _announce(self, earlier: Tally) -> None:
        if self.team.leads:
            self.report.begin(self.plan.expected_frames, earlier.frames_in, self.plan.output.losses)

    def _summary(self, tally: Tally, earlier: Tally) -> Summary:
        return Summary(
            **dataclasses.asdict(tally),
            frames_made=tally.frames_out - earlier.frames_out,
            damaged=self.source.damaged_packets,
            device=self.devices[0].device_kind,
            device_count=len(self.devices) * self.team.count,
        )
