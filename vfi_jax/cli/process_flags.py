"""The flags that spread a command over several processes."""

import os

from absl import flags as absl_flags

from vfi_jax.distributed import Processes


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "coordinator", None, "HOST:PORT of process 0. Under mpirun, no other flag is needed.", flags
    )
    absl_flags.DEFINE_integer(
        "process_count", None, "How many processes share the job.", flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "process_index", None, "Which of them this is, from 0.", flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "distributed",
        False,
        "Ask Slurm, Kubernetes or the TPU pod which processes share the job.",
        flags,
    )


def processes(flags: absl_flags.FlagValues) -> Processes:
    uncounted = flags.process_count is None and flags.process_index is None
    # JAX cannot detect Open MPI 5 by itself, but every version sets these.
    if flags.coordinator and uncounted and "OMPI_COMM_WORLD_SIZE" in os.environ:
        count, index, local_index = (
            int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("SIZE", "RANK", "LOCAL_RANK")
        )
        return Processes(flags.coordinator, count, index, flags.distributed, local_index)
    return Processes(flags.coordinator, flags.process_count, flags.process_index, flags.distributed)
