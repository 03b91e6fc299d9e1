"""Joins this process to the others that share a job."""

import dataclasses

from vfi_jax.errors import VfiError

LOOPBACK_HOSTS = ("localhost", "127.", "[::1]")


@dataclasses.dataclass(frozen=True)
class Processes:
    """Who shares the job: given by hand, or left to the cluster to say when `detect` is set."""

    coordinator: str | None = None
    count: int | None = None
    index: int | None = None
    detect: bool = False
    gpu: int | None = None
    """The one GPU of its host that this process takes. With None, it takes them all."""

    def __post_init__(self) -> None:
        if (self.coordinator, self.count, self.index) == (None, None, None):
            return
        if self.detect:
            raise VfiError("give either --distributed or --coordinator, not both")
        if self.coordinator is None or self.count is None or self.index is None:
            raise VfiError("--coordinator, --process_count and --process_index go together")
        host, _, port = self.coordinator.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise VfiError(f"--coordinator must be HOST:PORT, not {self.coordinator!r}")
        if not 0 <= self.index < self.count:
            raise VfiError(f"--process_index={self.index} is not one of {self.count} processes")


def join(processes: Processes) -> None:
    """Connects the processes. Call it before any other use of JAX; alone, it does nothing."""
    if processes.coordinator is None and not processes.detect:
        return
    import jax  # Late, so that the flags are checked at once.

    # JAX's own handler would swallow SIGTERM, which our commands answer themselves.
    jax.config.update("jax_enable_preemption_service", False)
    if processes.coordinator is not None:
        # A job on one machine listens on no outside interface.
        local = processes.coordinator.startswith(LOOPBACK_HOSTS)
        jax.distributed.initialize(
            processes.coordinator,
            processes.count,
            processes.index,
            processes.gpu,
            coordinator_bind_address=processes.coordinator if local else None,
            cluster_detection_method="deactivate",
        )
        return
    try:
        jax.distributed.initialize()
    except (ValueError, ImportError) as error:
        raise VfiError(
            "--distributed found no Slurm, Open MPI, Kubernetes or TPU cluster; "
            "give --coordinator, --process_count and --process_index instead"
        ) from error
