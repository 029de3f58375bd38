"""Where a column counts from, so that the boosters' float32 tells its values apart."""

import numpy as np

from boosthuber._columns.readings import Kind
from boosthuber._utilities.arrays import Array

_FLOAT32_WHOLE = 2**24  # above this, float32 cannot tell neighbouring whole numbers apart


def origin_of(values: Array, kind: Kind) -> float:
    """Return what to subtract from these values, of which none is missing."""
    if kind != "date" and np.abs(values).min() <= _FLOAT32_WHOLE:
        return 0.0
    middle = len(values) // 2
    median = float(np.partition(values, middle)[middle])
    is_far = kind == "date" or np.ptp(values) < abs(median)
    return median if is_far else 0.0
