"""Turns a learned method into a file that runs without this package."""

from fractions import Fraction

import jax
import jax.extend
import jax.numpy as jnp
from jax import lax

from vfi_jax.errors import VfiError
from vfi_jax.methods.interface import Frame, Method
from vfi_jax.methods.planes import Layout
from vfi_jax.methods.weights import gist
from vfi_jax.ops.types import Image, Scalar

PLATFORMS = ("cpu", "cuda", "tpu")
FLOAT_RGB = Layout("rgb", bits=None)
TIME = jax.ShapeDtypeStruct((), jnp.float32)
ONNX_OPSET = 18


def to_artefact(method: Method, with_t: bool = False) -> jax.export.Exported:
    """`call(first, second)` takes float32 `[b, h, w, 3]` in 0..1, of any batch and size.

    `with_t` adds a third argument: one float32 time for the whole batch.
    """
    frames = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, h, w, 3"), jnp.float32)

    def in_turn(first: Image, second: Image, *t: Scalar) -> Image:
        # Under `vmap` every shape would be symbolic, which doubles the time to write and to load.
        return lax.map(lambda pair: _draw(method, *pair, *t), (first, second))

    # Accelerators round products to 16 or 19 bits by default, and would stray from the CPU.
    with jax.default_matmul_precision("float32"):
        exporter = jax.export.export(jax.jit(in_turn), platforms=PLATFORMS)
        return exporter(frames, frames, *[TIME] * with_t)


def to_onnx(method: Method, height: int, width: int, with_t: bool = False) -> bytes:
    """The inputs are `first` and `second`, float32 `[1, height, width, 3]`, and perhaps `t`."""
    import jax2onnx
    from flax import nnx  # noqa: F401 (without it, the converter prints a page of tracebacks)

    frames = jax.ShapeDtypeStruct((1, height, width, 3), jnp.float32)
    inputs = {"first": frames, "second": frames} | ({"t": TIME} if with_t else {})
    # Traced here, as the library runs it: the converter replaces parts of jax.numpy as it works.
    traced = jax.make_jaxpr(lambda a, b, *t: _draw(method, a[0], b[0], *t)[None])(*inputs.values())
    try:
        model = jax2onnx.to_onnx(
            lambda *arrays: jax.extend.core.jaxpr_as_fun(traced)(*arrays)[0],
            list(inputs.values()),
            model_name="vfi_jax",
            opset=ONNX_OPSET,
            input_names=list(inputs),
            output_names=["frame"],
        )
    except Exception as error:  # Each of the converter's plugins fails in its own way.
        raise VfiError(f"jax2onnx cannot convert this method ({gist(error)})") from error
    return model.SerializeToString()


def _draw(method: Method, first: Image, second: Image, t: Scalar = 0.5) -> Image:
    """It goes through the method's own interface, so it cannot drift from the library."""
    images = enumerate((first, second))
    shot = [Frame(jnp.unstack(image, axis=-1), Fraction(time)) for time, image in images]
    (interval,) = method.analyse(shot, FLOAT_RGB)
    made = jnp.stack(interval.render(t), -1)
    return (
        made if isinstance(t, float) else jnp.where(t <= 0, first, jnp.where(t >= 1, second, made))
    )
