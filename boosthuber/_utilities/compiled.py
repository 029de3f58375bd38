"""The one way in which loops over rows are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
# Plain literals would be float64 in a compiled loop, and halve its speed.
ZERO, ONE = np.float32(0), np.float32(1)


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk.

    Loops stay serial: the boosters and scikit-learn already bring three OpenMP runtimes.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, as in some containers
        return cast(Function, numba.njit(**options)(function))
