"""Writes a trained network as a jax.export artefact, as ONNX, or as a weights file.

Usage: vfi export --weights=PATH --output=FILE

An output named *.safetensors is a weights file for --weights, and *.onnx is micnn as ONNX, at
one --size. Any other name gets an artefact for cpu, cuda and tpu, where
`jax.export.deserialize(bytes).call(first, second)` takes float32 [b, h, w, 3] in 0..1 and gives
the midpoint.

Examples:
  vfi export --weights=runs/a --output=micnn.jaxexport --with_t
  vfi export --method=micnn --output=micnn.onnx --size=1280x720
"""

import sys
from pathlib import Path

from absl import flags as absl_flags

from vfi_jax.cli.extras import needs_extra
from vfi_jax.cli.sizes import parse_size
from vfi_jax.errors import VfiError, printable
from vfi_jax.limits import check_size
from vfi_jax.methods.registry import LEARNED_METHODS, PRESETS, build_method, find_weights
from vfi_jax.outputs import OutputFile
from vfi_jax.storage import is_remote

WEIGHTS, ONNX = ".safetensors", ".onnx"
# Names that promise another framework's file.
FOREIGN = {".tflite", ".pt", ".pth", ".pb", ".h5", ".keras", ".mlmodel", ".mlpackage", ".engine"}


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("weights", None, "A workdir, a checkpoint or a weights file.", flags)
    absl_flags.DEFINE_enum(
        "method", None, LEARNED_METHODS, "Without --weights, whose shipped weights to take.", flags
    )
    absl_flags.DEFINE_enum("preset", "quality", PRESETS, "The exported program's preset.", flags)
    absl_flags.DEFINE_bool("with_t", False, "Adds an input for the new frame's time, 0..1.", flags)
    absl_flags.DEFINE_string("size", None, "The WIDTHxHEIGHT of an ONNX model's frames.", flags)
    absl_flags.DEFINE_string("output", None, "The file to write.", flags)
    absl_flags.DEFINE_bool("overwrite", False, "Replace an existing output.", flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    if arguments or not flags.output:
        raise VfiError("usage: vfi export --weights=PATH --output=FILE")
    suffix = Path(flags.output).suffix.lower()
    _check_format(flags, suffix)
    width, height = parse_size(flags.size) if flags.size else (1, 1)
    check_size("--size", width, height)

    from vfi_jax.methods.weights import SHIPPED, named_weights, serialise
    from vfi_jax.training.export import to_artefact, to_onnx

    source = named_weights(flags.weights) if flags.weights else None
    reads = [SHIPPED, *filter(None, [source])]
    output = OutputFile(flags.output, reads=reads, overwrite=flags.overwrite)
    if (weights := find_weights(flags.method, source)) is None:
        raise VfiError("give --weights, or --method for shipped weights")
    if suffix == ONNX and weights.method != "micnn":
        raise VfiError(
            f"{flags.output}: only micnn converts to ONNX, since jax2onnx lacks operations that "
            f"the {weights.method} uses; give --method=micnn, or name the output .jaxexport"
        )
    method = build_method(weights.method, flags.preset, weights)
    if suffix == WEIGHTS:
        contents = serialise(weights)
    elif suffix == ONNX:
        with needs_extra("onnx"):
            contents = to_onnx(method, height, width, flags.with_t)
    else:
        with needs_extra("train"):
            import flatbuffers  # noqa: F401 (JAX would miss it only after all the work)
        contents = bytes(to_artefact(method, flags.with_t).serialize())
    output.write_bytes(contents)
    summary = f"{flags.output}: {weights.method}, {len(contents) / 1e6:.1f} MB"
    print(printable(summary), file=sys.stderr)


def _check_format(flags: absl_flags.FlagValues, suffix: str) -> None:
    if is_remote(flags.output):
        raise VfiError(f"{flags.output}: export to a local file, and copy that")
    if suffix in FOREIGN:
        raise VfiError(
            f"{flags.output}: vfi does not write {suffix} files; "
            "name it .onnx, .jaxexport or .safetensors"
        )
    if suffix == ONNX and not flags.size:
        raise VfiError(f"{flags.output}: ONNX is for one frame size; give --size=WIDTHxHEIGHT")
    if suffix != ONNX and flags.size:
        raise VfiError(f"{flags.output}: --size is only for .onnx; this file serves every size")
    if suffix == WEIGHTS and flags.with_t:
        raise VfiError(f"{flags.output}: --with_t is not for a weights file, which has no inputs")
