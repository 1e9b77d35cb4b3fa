"""numba's compiler, with a cache that can't go stale."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from demur.base.sources import checksum, source_files


def kernel(**options: Any) -> Callable[[Callable], Any]:
    """`numba.njit(cache=True)`, recompiled when any module that it imports has changed.

    numba watches only the function's own file, but it compiles in the functions and constants of
    others. It names its cache after the function, so their checksum goes into that name.
    """

    def compiled(function: Callable) -> Any:
        function.__qualname__ += f"_{_version(function.__module__)}"
        return numba.njit(cache=True, **options)(function)

    return compiled


@cache
def _version(module: str) -> str:
    return checksum(source_files(module))[:8]
