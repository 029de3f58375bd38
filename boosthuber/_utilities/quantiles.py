"""Weighted quantiles.

A quantile is the smallest value at which the cumulative weight reaches the share asked for, or
the mean of two neighbours where it lands exactly between them (NumPy's `averaged_inverted_cdf`).
Whole weights therefore act as repeated rows, and scaling all weights changes nothing.
"""

import math

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import compiled

NORMAL_MAD = 0.6745  # the median size of a standard normal
_SORT_BELOW = 4096
_TIE = 1e-12  # relative slack within which a cumulative weight counts as landing on the share


def quantile(values: Array, share: float, weights: Array | None = None) -> float:
    """Return one quantile by selection. `weights` must be positive."""
    if weights is not None:
        total = float(weights.sum(dtype=np.float64))
        return _weighted(values, weights, share * total, _TIE * total)
    rank = share * len(values)
    first = max(math.ceil(rank * (1 - _TIE)) - 1, 0)
    parted = np.partition(values, first)
    if first + 1 < len(values) and first + 1 <= rank * (1 + _TIE):
        return float(parted[first]) / 2 + float(parted[first + 1 :].min()) / 2
    return float(parted[first])


def _weighted(values: Array, weights: Array, target: float, slack: float) -> float:
    if len(values) > _SORT_BELOW:
        values, weights, target = _narrowed(values, weights, target, slack)
    order = values.argsort()
    cumulative = weights.take(order).cumsum(dtype=np.float64)
    low, high = order.take(cumulative.searchsorted((target - slack, target + slack)), mode="clip")
    return float(values[low]) / 2 + float(values[high]) / 2


def _narrowed(
    values: Array, weights: Array, target: float, slack: float
) -> tuple[Array, Array, float]:
    """Keep only the values near the quantile, judged from a few; keep all if that misses it."""
    step = len(values) // 1024
    few, their_weights = values[::step], weights[::step]
    share = target / float(weights.sum(dtype=np.float64))
    low, high = (quantile(few, share + side, their_weights) for side in (-0.05, 0.05))
    below = values < low
    near = np.flatnonzero((values <= high) ^ below)
    rest = target - float((weights * below).sum(dtype=np.float64))
    if slack < rest < float(weights.take(near).sum(dtype=np.float64)) - slack:
        return values.take(near), weights.take(near), rest
    return values, weights, target


@compiled
def run_quantiles(values: Array, weights: Array, bounds: Array, share: float) -> Array:
    """Return the lower weighted quantile of each run of rows between two neighbouring `bounds`."""
    values, weights = values.copy(), weights.copy()
    found = np.empty(len(bounds) - 1)
    for k in range(len(found)):
        first, end = bounds[k], bounds[k + 1]
        wanted = weights[first:end].sum() * (share - _TIE)
        while True:  # quickselect, with the rows below the pivot moved to the front
            pivot = values[(first + end) // 2]
            middle, below, equal = first, 0.0, 0.0
            for i in range(first, end):
                value, weight = values[i], weights[i]
                values[i], weights[i] = values[middle], weights[middle]
                values[middle], weights[middle] = value, weight
                middle += value < pivot
                below += weight * (value < pivot)
                equal += weight * (value == pivot)
            if below >= wanted and middle > first:
                end = middle
                continue
            wanted -= below + equal
            first = last = middle
            for i in range(middle, end):
                value = values[i]
                values[last], weights[last] = value, weights[i]
                last += value > pivot
            end = last
            if wanted <= 0 or end == first:
                break
        found[k] = pivot
    return found
