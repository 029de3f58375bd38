"""What the labels alone show: a grid, real point masses, and values that look like placeholders."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise import settings
from boosthuber._noise.codes import UNLIKE_A_PRICE, look_like_codes
from boosthuber._utilities.arrays import Array

_FAR_CODE = 5  # times the largest of a few values, as 99 is beside grades up to 10


class LabelShape(NamedTuple):
    step: float
    """The spacing of the grid on which most labels lie; 0 if there is none."""
    point_masses: Array
    """Repeated values that are real: zeros, a floor, a cap. They are never called wrong."""
    placeholders: Array
    """Repeated values that are cut off from a many-valued rest, such as -99."""
    grades: Array
    """The common values of a coarse grid, such as ratings. They are never called wrong either."""
    commonest: float
    """The share of the commonest label."""

    def continuous(self, labels: Array) -> Array:
        """Return a mask of the labels that are neither."""
        return ~(among(labels, self.point_masses) | among(labels, self.placeholders))


def among(labels: Array, values: Array) -> Array:
    """`np.isin`, without its overhead for the usual few values."""
    if len(values) > settings.MANY_VALUES:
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
    if len(values) < settings.MANY_VALUES:  # each stands apart, like the dearest of three plans
        others = np.abs(values[~spelled & repeated]).max(initial=0)
        spelled &= (values < 0) | (values > (_FAR_CODE * others or UNLIKE_A_PRICE))
    return Repeats(step, apart, apart & spelled)


def shape_of(labels: Array, counts: Array) -> LabelShape:
    values, inverse, rows = np.unique(labels, return_inverse=True, return_counts=True)
    weights = np.bincount(inverse, counts)
    shares, repeated = weights / weights.sum(), rows >= settings.FEWEST_REPEATS
    step, apart, codes = repeats_of(values, shares, weights.sum(), repeated)
    if len(values) < settings.MANY_VALUES:
        apart = repeated = codes

    least = np.full(len(values), np.inf if step else settings.POINT_MASS_SHARE)
    least[[0, -1]] = settings.CAP_SHARE
    zero = values == 0
    real = (shares > 0.5) | (repeated & ~apart & ~zero & (shares >= least))
    if zero.any():
        beside = shares[(values > 0) & (values <= step)].sum()
        real |= zero & (shares >= settings.REAL_ZERO_SHARE)
        real |= zero & (beside >= settings.ZERO_NEIGHBOURS * shares)
    grades = _grades(values[~apart & ~zero], shares[~apart & ~zero], step)
    return LabelShape(step, values[real], values[apart & ~real], grades, float(shares.max()))


def _grades(values: Array, shares: Array, step: float) -> Array:
    """Return each unbroken run of grid values that has a very common one in it."""
    held = (step > 0) & (shares >= settings.RARE_GRADE_SHARE)
    values, common = values[held], shares[held] >= settings.GRADE_SHARE
    runs = (np.diff(values, prepend=values[:1]) > 1.5 * step).cumsum()
    return values[np.isin(runs, runs[common])]


def _grid_step(values: Array, shares: Array, rows: Array) -> float:
    """Return the typical distance between the common values, if they hold most of the labels."""
    common = (shares >= settings.GRID_VALUE_SHARE) & (rows >= settings.FEWEST_REPEATS)
    if np.count_nonzero(common) < 2:
        return 0.0
    # The commonest value is left out: a point mass beside continuous labels makes no grid.
    mode = shares.max()
    if shares[common].sum() - mode < settings.GRID_COVERAGE * (1 - mode):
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
    reach = np.maximum(settings.NEIGHBOURHOOD * distances, step)
    near = (
        below[values.searchsorted(values + reach, "right")]
        - below[values.searchsorted(values - reach)]
    )
    return (near - shares < settings.CUT_OFF * shares.clip(max=settings.LARGEST_REPEAT)) & (
        (values < low) | (values > high)
    )
