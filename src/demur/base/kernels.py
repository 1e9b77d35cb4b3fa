"""numba's compiler, with a cache that can't go stale and kernels that survive a fork."""

from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numba
from numba.extending import register_jitable

from demur.base.sources import checksum, source_files
from demur.base.threads import in_forked_child

Record = Any  # a row of a structured array, whose fields a kernel reads as attributes


def kernel(parallel: bool = False, **options: Any) -> Callable[[Any], Any]:
    """`numba.njit`. A `parallel` kernel runs on one thread in a forked child."""

    def compiled(function: FunctionType) -> Any:
        serial = _jit(function, "serial", options)
        if not parallel:
            return serial
        threaded = _jit(function, "parallel", options | {"parallel": True})
        return wraps(function)(lambda *given: (serial if in_forked_child() else threaded)(*given))

    return compiled


def subroutine(function: Any) -> Any:
    """A function that is compiled into the kernels that call it. It can't allocate an array.

    A kernel in its place would be compiled anew for each constant that it is given.
    """
    return register_jitable(_nrt=False)(function)


def _jit(function: FunctionType, variant: str, options: dict[str, Any]) -> Any:
    """numba watches only the function's own file, but compiles in functions and constants from
    others. It names its cache after the function, so their checksum goes into that name.
    """
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{variant}_{_version(function.__module__)}"
    try:
        return numba.njit(cache=True, **options)(copy)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return numba.njit(**options)(copy)


@cache
def _version(module: str) -> str:
    return checksum(source_files(module))[:8]
