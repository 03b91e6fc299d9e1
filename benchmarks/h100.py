"""Compiles a method for an H100 without one, and counts what one new frame would ask of it.

    python -m benchmarks.h100 --run vfi vfi:fast

It needs JAX's CUDA plugin and NVIDIA's compiler, such as jax-cuda13-plugin, jax-cuda13-pjrt and
nvidia-cuda-nvcc. Bytes are those of each kernel's operands and results, taken whole, so they
overstate what a gather or a slice reads.
"""

import argparse
import math
import os
import re
import sysconfig
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

from benchmarks import contenders
from benchmarks.footage import SIZES
from benchmarks.stages import around_programs
from vfi_jax.evaluation.rendered import LAYOUT
from vfi_jax.evaluation.table import format_table
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.registry import load_method
from vfi_jax.ops import fusion
from vfi_jax.programs import Program

H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 2**10,
    "threads_per_core_limit": 2**11,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "l2_cache_size": 50 * 2**20,
    "memory_bandwidth": 3352 * 10**9,
    "device_memory_size": 79 * 2**30,
}
KERNELS = {"fusion", "custom-call", "copy", "sort", "scatter", "convolution"}
INSTRUCTION = re.compile(r"^\s+(?:ROOT )?(%\S+) = (.+?) ([a-z][\w-]*)\((.*)$", re.MULTILINE)


def count(hlo: str) -> np.ndarray:
    """Kernels launched, waits for the host, and bytes moved by one run of a compiled module."""
    bodies = dict(
        re.findall(r"^(?:ENTRY )?(%\S+) [^\n]*\{\n(.*?)^\}", hlo, re.MULTILINE | re.DOTALL)
    )

    def run(name: str) -> np.ndarray:
        total, sizes = np.zeros(3), {}
        for result, shape, operation, rest in INSTRUCTION.findall(bodies[name]):
            arrays = re.findall(r"[a-z](\d*)\[([\d,]*)\]", shape)
            sizes[result] = sum(
                int(bits or 8) / 8 * math.prod(map(int, filter(None, sides.split(","))))
                for bits, sides in arrays
            )
            called = [word for word in re.findall(r"%[\w.-]+", rest) if word in bodies]
            if operation in KERNELS:
                operands = re.findall(r"%[\w.-]+", rest.partition(")")[0])
                total += (1, 0, sizes[result] + sum(sizes.get(word, 0) for word in operands))
            elif operation == "while":
                turns = re.search(r'"known_trip_count":\{"n":"(\d+)"', rest)
                body = run(re.findall(r"body=(%[\w.-]+)", rest)[0])
                total += int(turns[1]) * body if turns else body + np.array([0, 1, 0])
            elif operation in ("call", "conditional"):
                total += np.max([run(word) for word in called], 0)
                total[1] += operation == "conditional"
        return total

    return run(re.findall(r"^ENTRY (%\S+)", hlo, re.MULTILINE)[0])


def absent_h100() -> Any:
    fields = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = (
        'platform_name: "CUDA" device_description_str: "NVIDIA H100" dnn_version_info {major: 9} '
        f"gpu_device_info {{cuda_compute_capability {{major: 9}} {fields}}}"
    )
    return topologies.get_topology_desc(
        "h100", "cuda", target_config=target, topology="1x1x1"
    ).devices[0]


def measure(name: str, size: str, device: Any) -> list[list[Any]]:
    rows, sharding = {}, jax.sharding.SingleDeviceSharding(device)

    def compile_once(stage: str, program: Program, arguments: tuple[Any, ...]) -> Any:
        constants, arrays = arguments[: program.static], arguments[program.static :]
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(np.shape(x), jax.typeof(x).dtype, sharding=sharding),
            arrays,
        )
        traced = program.jitted.trace(*constants, *shapes)
        if stage not in rows:
            kernels, waits, moved = count(traced.lower().compile().as_text())
            rows[stage] = [stage, int(kernels), int(waits), moved / 2**20]
        return jax.tree.map(lambda s: np.zeros(s.shape, s.dtype), traced.out_info)

    width, height = SIZES[size]
    planes = tuple(np.zeros((height // k, width // k), np.uint8) for k in (1, 2, 2))
    method = load_method(*contenders.method_and_preset(name))
    with around_programs(compile_once), mock.patch.object(fusion, "target", lambda: "gpu"):
        next(method.analyse([Frame(planes, Fraction(k)) for k in range(3)], LAYOUT)).render(0.5)
    return [*rows.values(), ["All", *(sum(row[k] for row in rows.values()) for k in (1, 2, 3))]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="+", default=["vfi", "vfi:fast"])
    parser.add_argument("--size", choices=SIZES, default="1080p")
    options = parser.parse_args()
    assembler = next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/ptxas"), None)
    assert assembler, "install nvidia-cuda-nvcc"
    folder = assembler.parent.parent
    untuned = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"  # Both need a device.
    os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={folder} {untuned}"
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_compilation_cache", False)
    jax.devices()
    device = absent_h100()
    for name in options.run:
        rows = measure(name, options.size, device)
        print(
            format_table([name, "Kernels", "Host waits", "MiB moved"], rows), end="\n\n", flush=True
        )


if __name__ == "__main__":
    main()
