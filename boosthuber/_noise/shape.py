"""What the labels alone show: a grid, common values that are real, and codes."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise.codes import UNLIKE_A_PRICE, look_like_codes
from boosthuber._utilities.arrays import Array

FEWEST_REPEATS = 5  # rows; fewer equal labels can be chance
MANY_VALUES = 20  # distinct labels; fewer are classes, among which no value is special
_GRID_VALUE_SHARE = 0.002  # that a value must hold to count toward a grid; slips hold less
_GRID_COVERAGE = 0.5  # share of the labels that such values must hold together
_COMMON = 0.08  # share from which a value is a tie that a median or a quantile may land on
_FREQUENT = 0.1  # share from which it is real even if it is cut off from all others
_NEIGHBOURHOOD = 0.3  # of a value's distance from the median: where its neighbours are counted
_CUT_OFF = 0.25  # neighbours per repeat below which it is a placeholder; a cap has 0.7 or more
_LARGEST_REPEAT = 0.08  # share; a larger one counts as this, or a low cap would look cut off
_FAR_CODE = 5  # times the largest of a few values, as 99 is beside grades up to 10


class LabelShape(NamedTuple):
    step: float
    """The spacing of the grid on which most labels lie; 0 if there is none."""
    ties: Array
    """Common values that are real: zeros, a cap, the grades of a rating."""
    codes: Array
    """Repeated values such as -99 that are cut off from the rest."""


def among(labels: Array, values: Array) -> Array:
    """`np.isin`, without its overhead for the usual few values."""
    if len(values) > MANY_VALUES:
        return np.isin(labels, values)
    found = np.zeros(labels.shape, bool)
    for value in values:
        found |= labels == value
    return found


class Repeats(NamedTuple):
    """The grid's step, and two masks of the distinct values."""

    step: float
    apart: Array
    """Repeated, and cut off from the rest."""
    codes: Array
    """Those of them that are spelled like a code."""


def repeats_of(values: Array, shares: Array, rows: float, repeated: Array) -> Repeats:
    spelled = look_like_codes(values) & (shares < 0.5)
    plain = shares * ~spelled / (shares[~spelled].sum() or 1)
    step = _grid_step(values, plain, plain * rows)
    apart = repeated & _cut_off(values, shares, step, plain) if repeated.any() else repeated
    if len(values) < MANY_VALUES:  # each stands apart, like the dearest of three plans
        others = np.abs(values[~spelled & repeated]).max(initial=0)
        spelled &= (values < 0) | (values > (_FAR_CODE * others or UNLIKE_A_PRICE))
    return Repeats(step, apart, apart & spelled)


def shape_of(labels: Array, counts: Array) -> LabelShape:
    values, inverse, rows = np.unique(labels, return_inverse=True, return_counts=True)
    weights = np.bincount(inverse, counts)
    shares, repeated = weights / weights.sum(), rows >= FEWEST_REPEATS
    step, apart, codes = repeats_of(values, shares, weights.sum(), repeated)
    least = np.where(apart & (len(values) >= MANY_VALUES), _FREQUENT, _COMMON)
    ties = (weights >= FEWEST_REPEATS) & (shares >= least) & ~codes
    return LabelShape(step, values[ties], values[codes])


def _grid_step(values: Array, shares: Array, rows: Array) -> float:
    """Return the typical distance between the common values, if they hold most of the labels."""
    common = (shares >= _GRID_VALUE_SHARE) & (rows >= FEWEST_REPEATS)
    if np.count_nonzero(common) < 2:
        return 0.0
    # The commonest value is left out: a point mass beside continuous labels makes no grid.
    mode = shares.max()
    if shares[common].sum() - mode < _GRID_COVERAGE * (1 - mode):
        return 0.0
    gaps, weights = np.diff(values[common]), np.minimum(shares[common][1:], shares[common][:-1])
    order = gaps.argsort()
    return float(gaps[order][weights[order].cumsum().searchsorted(weights.sum() / 2)])


def _cut_off(values: Array, shares: Array, step: float, bulk: Array) -> Array:
    """Return which values have few other labels near them, and lie beyond the `bulk`'s shares."""
    below = np.concatenate([[0], shares.cumsum()])
    # Without the commonest value, which may be the placeholder itself.
    others = np.where(np.arange(len(shares)) == shares.argmax(), 0, bulk).cumsum()
    low, centre, high = values[others.searchsorted(np.array([0.25, 0.5, 0.75]) * others[-1])]
    # No further than on a log scale, or -99 would have the cheapest prices for neighbours.
    distances = np.minimum(np.abs(values - centre), np.abs(values) if low > 0 else np.inf)
    reach = np.maximum(_NEIGHBOURHOOD * distances, step)
    near = (
        below[values.searchsorted(values + reach, "right")]
        - below[values.searchsorted(values - reach)]
    )
    return (near - shares < _CUT_OFF * shares.clip(max=_LARGEST_REPEAT)) & (
        (values < low) | (values > high)
    )
