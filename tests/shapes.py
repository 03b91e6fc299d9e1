"""Checks jaxtyping's shapes wherever the array code is traced. `conftest` installs it."""

import functools
import inspect
from typing import Any

from jaxtyping import AbstractArray, Shaped

PACKAGES = ["vfi_jax.ops", "vfi_jax.homdf", "vfi_jax.networks", "vfi_jax.methods"]
wrong = {}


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
        if name in shapes and hasattr(value, "shape") and not isinstance(value, shapes[name]):
            place = f"{function.__module__}.{function.__qualname__}: {name}"
            wrong.setdefault(place, f"{value.shape} does not fit [{shapes[name].dim_str}]")

    @functools.wraps(function)
    def wrapper(*arguments, **options):
        for name, value in signature.bind(*arguments, **options).arguments.items():
            check(name, value)
        result = function(*arguments, **options)
        check("return", result)
        return result

    return wrapper if shapes else function
