from unittest import mock

import jax
import pytest
from absl import flags as absl_flags

from vfi_jax.cli import process_flags
from vfi_jax.distributed import Processes, join
from vfi_jax.errors import VfiError


@pytest.fixture
def initialize(monkeypatch):
    """The real one would open sockets, and without arguments ask cloud addresses."""
    monkeypatch.setattr(jax.distributed, "initialize", mock.Mock())
    return jax.distributed.initialize


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (("127.0.0.1:1234", 2, None), "go together"),
        ((None, 2, 0), "go together"),
        (("127.0.0.1", 2, 0), "HOST:PORT"),
        (("127.0.0.1:99999", 2, 0), "HOST:PORT"),
        (("127.0.0.1:1234", 2, 2), "not one of 2"),
        (("127.0.0.1:1234", 2, 0, True), "not both"),
    ],
)
def test_bad_flags_are_refused(fields, message):
    with pytest.raises(VfiError, match=message):
        Processes(*fields)


def test_a_lone_process_contacts_nobody(initialize):
    join(Processes())
    initialize.assert_not_called()


def test_a_local_job_detects_nothing_and_listens_on_loopback(initialize):
    join(Processes("127.0.0.1:1234", 2, 1))
    assert initialize.call_args.kwargs == {
        "coordinator_bind_address": "127.0.0.1:1234",
        "cluster_detection_method": "deactivate",
    }


def test_no_cluster_is_one_line(initialize):
    initialize.side_effect = ValueError("coordinator_address should be defined.")
    with pytest.raises(VfiError, match="found no Slurm"):
        join(Processes(detect=True))


def test_under_mpirun_the_coordinator_is_enough(initialize, monkeypatch):
    for name, value in {"SIZE": "16", "RANK": "9", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(f"OMPI_COMM_WORLD_{name}", value)
    flags = absl_flags.FlagValues()
    process_flags.define_flags(flags)
    flags(["vfi", "--coordinator=127.0.0.1:1234"])
    join(process_flags.processes(flags))
    assert initialize.call_args.args == ("127.0.0.1:1234", 16, 9, 1)
