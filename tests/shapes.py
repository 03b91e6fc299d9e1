"""Traces every method with its jaxtyping shapes checked, and prints those that are wrong.

The check hooks into imports, so it needs a process of its own: `python -m tests.shapes`.
"""

import functools
import inspect
from fractions import Fraction
from typing import Any

import jax
import numpy as np
from jaxtyping import AbstractArray, Shaped, install_import_hook

PACKAGES = ["vfi_jax.ops", "vfi_jax.homdf", "vfi_jax.networks", "vfi_jax.methods"]
checked, wrong = set(), {}


def check_shapes(function):
    """A type checker for jaxtyping that looks at shapes alone."""
    signature = inspect.signature(function)
    # Two arguments of the alias `Stack` need not have the same leading axes.
    shapes = {
        name: Shaped[Any, hint.dim_str.replace("*stack", "...")]
        for name, hint in function.__annotations__.items()
        if inspect.isclass(hint) and issubclass(hint, AbstractArray)
    }

    def check(name, value):
        if name in shapes and hasattr(value, "shape"):
            checked.add(place := f"{function.__module__}.{function.__qualname__}: {name}")
            if not isinstance(value, shapes[name]):
                wrong.setdefault(place, f"{value.shape} does not fit [{shapes[name].dim_str}]")

    @functools.wraps(function)
    def wrapper(*arguments, **options):
        for name, value in signature.bind(*arguments, **options).arguments.items():
            check(name, value)
        result = function(*arguments, **options)
        check("return", result)
        return result

    return wrapper if shapes else function


def main():
    install_import_hook(PACKAGES, "tests.shapes.check_shapes")
    from vfi_jax import interpolate
    from vfi_jax.methods.interface import Frame
    from vfi_jax.methods.planes import Layout
    from vfi_jax.methods.registry import METHODS, load_method

    def draw(method, planes):
        shot = (Frame(planes, Fraction(time)) for time in range(3))
        return [interval.render(0.5) for interval in method.analyse(shot, Layout("yuv"))]

    rgb = np.zeros((96, 128, 3), np.float32)
    yuv = tuple(np.zeros(shape, np.uint8) for shape in [(96, 128), (48, 64), (48, 64)])
    for name in METHODS:
        jax.eval_shape(functools.partial(interpolate, method=name), rgb, rgb)
        jax.eval_shape(functools.partial(draw, load_method(name, "fast")), yuv)
    jax.eval_shape(functools.partial(interpolate, method="homdf", preset="paper"), rgb, rgb)
    for place, fault in wrong.items():
        print(place, fault)
    assert len(checked) > 100


if __name__ == "__main__":
    from tests import shapes  # The hook finds the checker under this name, and its findings too.

    shapes.main()
