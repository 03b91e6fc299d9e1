import io
import os
import threading
from fractions import Fraction
from types import SimpleNamespace

import pytest

from vfi_jax import machine
from vfi_jax.video.ffmpeg.formats import Format, Pixels
from vfi_jax.video.job import workers
from vfi_jax.video.job.chunks import Chunk
from vfi_jax.video.job.pipe import OrderedPipe
from vfi_jax.video.job.threads import ThreadGroup
from vfi_jax.video.timeline import Timeline, Timing
from vfi_jax.video.write.output import Coded

GIB = 2**30


@pytest.mark.parametrize(
    ("height", "cores", "free", "limits", "count"),
    [
        (1080, 2, 16, {}, 2),
        (2160, 2, 16, {}, 1),
        (720, 16, 64, {"cpu.max": "max 100000", "memory.max": "max"}, 16),
        (1080, 16, 4, {}, 2),
        (720, 64, 256, {"cpu.max": "250000 100000"}, 3),
        (1080, 64, 256, {"memory.max": str(2 * GIB)}, 1),
    ],
)
def test_workers_follow_cores_and_memory(monkeypatch, tmp_path, height, cores, free, limits, count):
    for name, text in limits.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free * GIB))
    monkeypatch.setattr("jax.local_devices", lambda: [SimpleNamespace(platform="cpu")])
    format = Format(height * 16 // 9, height, Pixels("yuv", chroma=(2, 2)))
    timeline = Timeline.of(Timing(), Fraction(24), Fraction(0))
    assert len(workers.choose_workers(format, timeline, None, holds_output=False).devices) == count


def test_workers_run_at_once_and_a_pipe_gets_their_chunks_in_order():
    second_is_made, file = threading.Event(), io.BytesIO()

    def encode(tasks, device):
        for task in tasks:
            assert task > 0 or second_is_made.wait(60)
            yield Coded(bytes([task]), Fraction(task), Fraction(task + 1))
            if task == 7:
                second_is_made.set()

    chunks = [(Chunk(n, 4 * n), iter(range(4 * n, 4 * n + 4))) for n in range(5)]
    with ThreadGroup() as threads:
        pipe = OrderedPipe(file, b"head", threads)
        two = workers.Workers(["a", "b"], backlog=4)
        threads.start(workers.WorkerPool().deal, chunks, encode, pipe, two, threads)
        threads.wait()
    assert file.getvalue() == b"head" + bytes(range(20))
