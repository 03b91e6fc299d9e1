import concurrent.futures
import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from vfi_jax import compile_cache, programs
from vfi_jax.compile_cache import CompileCache

ONES = np.ones(7, np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(programs.policy, "cache", CompileCache(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def traces():
    return []


@pytest.fixture
def new_run(traces):
    """Makes the same program afresh, as another process would."""
    salt = np.random.default_rng().integers(1, 2**20)  # Which JAX's own cache has never seen.

    def running_sum(scale, x):
        traces.append(x.shape)
        return scale * jnp.cumsum(x) + (x > 1 + salt)

    return lambda: programs.program(static=1)(running_sum)


def test_a_later_run_traces_nothing(folder, new_run, traces):
    for _ in range(2):
        np.testing.assert_array_equal(new_run()(2, ONES), 2 * np.arange(1, 8))
    assert traces == [(7,)]
    np.testing.assert_array_equal(new_run()(3, ONES), 3 * np.arange(1, 8))
    assert len(list(folder.iterdir())) == 2
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))


@pytest.mark.parametrize("damage", ["cut short", "changed", "writable by others"])
def test_a_doubtful_entry_is_not_loaded_and_heals(tmp_path, damage):
    cache = CompileCache(tmp_path)
    cache.write("key", b"contents")
    (path,) = tmp_path.iterdir()
    if damage == "writable by others":
        path.chmod(0o666)
    else:
        path.write_bytes(path.read_bytes()[:-1] + b"?" * (damage == "changed"))
    assert cache.read("key") is None
    cache.write("key", b"contents")
    assert cache.read("key") == b"contents"


def test_a_lost_entry_is_made_again_and_works(folder, new_run):
    new_run()(2, ONES)
    for path in folder.iterdir():
        path.write_bytes(b"")
    for _ in range(2):
        np.testing.assert_array_equal(new_run()(2, ONES), 2 * np.arange(1, 8))


def test_the_entries_used_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "MOST_BYTES", 2500)
    cache = CompileCache(tmp_path)
    for age, key in enumerate("ab"):
        cache.write(key, bytes(1000))
        os.utime(tmp_path / f"{key}.program", (age, age))
    cache.read("a")
    cache.write("c", bytes(1000))
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c"]


def test_a_cache_that_cannot_be_written_is_no_error(folder, new_run):
    folder.write_text("a file")
    assert new_run()(2, ONES)[0] == 2


def test_threads_share_one_compilation_and_old_ones_are_let_go(new_run, traces, monkeypatch):
    monkeypatch.setattr(programs.policy, "cache", None)
    monkeypatch.setattr(programs, "MOST_LOADED", 2)
    program = new_run()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert [made[-1] for made in pool.map(program, [1] * 4, [ONES] * 4)] == [7] * 4
    assert traces == [(7,)]
    program(1, ONES[:2]), program(1, ONES[:3])
    assert program.is_new(1, ONES)
    assert not program.is_new(1, ONES[:2])


def test_a_rehearsal_prepares_a_chain_of_programs(folder, new_run, traces):
    first, second = new_run(), new_run()
    programs.rehearse(lambda: second(3, first(2, ONES)[:4]))
    assert traces == [(7,), (4,)]
    np.testing.assert_array_equal(second(3, first(2, ONES)[:4]), [6, 18, 36, 60])
    assert len(traces) == 2


def test_it_works_under_transformations_and_passes_on_errors(new_run):
    program = new_run()
    np.testing.assert_array_equal(jax.grad(lambda x: program(2, x)[1])(ONES[:3]), [2, 2, 0])
    with pytest.raises(TypeError):
        program("text", ONES)
