"""What the labels show by themselves: a grid, common values that are real, and codes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boosthuber._noise.codes import could_be_typed, look_like_codes
from boosthuber._noise.shape import FEWEST_REPEATS, MANY_VALUES, among, repeats_of
from boosthuber._utilities.arrays import Array

LONE = 10  # times beyond all other labels
_FREQUENT = 0.1  # share from which a value is real even if it is cut off from all others
_COMMON = 0.03  # share from which any other value is real
_PREDICTED_CODE, _PREDICTED_VALUE = 0.9, 0.25  # chances, on its rows, from which a value is real
_FEWEST_ON_MENU = 4  # values; fewer show no pattern that rarer ones could continue
_MOST_CHECKED = 3  # each costs a cross-fit, and a table has few ways to say "unknown"


class Values(NamedTuple):
    step: float
    """The spacing of the grid on which most labels lie; 0 if there is none."""
    codes: Array
    """Values that stand for "unknown", such as -99. They are wrong wherever they are."""
    isolated: Array
    """Other repeated values that are cut off from the rest, and that no feature predicts."""
    real: Array
    """Values that are never wrong."""
    lowest_grade: float
    highest_grade: float
    """Nor is any label between these two, the ends of a grid's common values."""

    def menu_spacing(self, labels: Array) -> float:
        """If most labels come from a menu such as 20, 50, 100, return its top's log spacing."""
        menu = self.real[self.real > 0]
        if len(menu) < _FEWEST_ON_MENU or among(labels, menu).mean() < 0.5:
            return 0.0
        widened = np.diff(menu) > 1.5 * np.diff(menu).min()  # an even grid is dithered instead
        return float(np.median((np.diff(np.log(menu)) * widened)[1 - _FEWEST_ON_MENU :]))

    def are_codes(self, suspects: Array) -> Array:
        """A label that lies beyond a gap need not repeat to be one."""
        return among(suspects, self.codes) | look_like_codes(suspects)

    def are_real(self, labels: Array) -> Array:
        graded = (self.lowest_grade <= labels) & (labels <= self.highest_grade)
        return graded | among(labels, self.real)


def values_of(labels: Array, distinct: Array, chances: Callable[[Array], Array]) -> Values:
    """`distinct` leaves out copies of rows. `chances` predicts a mask from the features."""
    values, inverse = np.unique(labels, return_inverse=True)
    shares, rows = np.bincount(inverse) / len(labels), np.bincount(inverse, distinct)
    repeated = np.maximum(rows, shares * distinct.sum()) >= FEWEST_REPEATS
    step, apart, codes = repeats_of(values, shares, distinct.sum(), repeated)
    negative, spelled = values < 0, look_like_codes(values)
    only = apart & negative & (shares < _FREQUENT) & (shares[negative].sum() - shares < _COMMON)
    codes[only] |= could_be_typed(values[only])
    # Such a code needs neither repeats nor the rows that a tail test does.
    lone = spelled & (np.abs(values) > LONE * (np.abs(values[~spelled]).max(initial=0) or np.inf))
    codes |= lone & (shares < _COMMON)
    apart |= codes
    common = repeated & (shares >= _COMMON) & ~codes
    real = common & (~apart | (shares >= _FREQUENT) | (len(values) < MANY_VALUES))

    for k in np.argsort(-shares * (apart & ~real), kind="stable")[:_MOST_CHECKED]:
        if apart[k] and not real[k]:
            predicted = chances(inverse == k)[inverse == k]
            if codes[k]:  # a feature that only hints at a code, such as its own -99, is not enough
                real[k] = np.mean(predicted > 0.5) >= _PREDICTED_CODE
            else:
                real[k] = np.median(predicted) >= _PREDICTED_VALUE
    grades = values[common & ~apart & (values != 0) & (step > 0)]
    ends = float(grades.min(initial=np.inf)), float(grades.max(initial=-np.inf))
    return Values(step, values[codes & ~real], values[apart & ~codes & ~real], values[real], *ends)


def spike_of(labels: Array, values: Values) -> float | None:
    """Return a frequent value, such as 0 or a cap, that says little about the other labels."""
    distinct, rows = np.unique(labels, return_counts=True)
    neighbours = np.maximum(np.r_[0, rows[:-1]], np.r_[rows[1:], 0])
    spikes = (rows >= _FREQUENT * len(labels)) & ((distinct == 0) | (rows > 3 * neighbours))
    # A few labels that differ from a constant are errors, but beside zeros they are claims.
    spikes &= among(distinct, values.real)
    spikes &= len(labels) - rows >= np.where(distinct == 0, 1, MANY_VALUES)
    return float(distinct[(rows * spikes).argmax()]) if spikes.any() else None
