"""Recalibrating the intervals of frequent categories whose labels lie unlike the others'."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from boosthuber._estimation.features import as_matrix
from boosthuber._labels.categories import column_of
from boosthuber._utilities.arrays import Array

_FREQUENT = 40  # rows, four of them beyond each decile
_DECILE = float(ndtri(0.9))
# Of a category's shift and of its log stretch, times its rows, if it is like the others.
_VARIANCES = np.array([[1.3], [0.8]])
_CHANCE = 0.05  # that any column is taken to matter when none does


class ByCategory(NamedTuple):
    """How the normal scores of the residuals' ranks lie, for the frequent values of one column."""

    column: int
    values: Array
    shifts: Array
    stretches: Array

    def of(self, cells: Array) -> tuple[Array, Array]:
        places = self.values.searchsorted(cells).clip(max=len(self.values) - 1)
        known = self.values[places] == cells
        return self.shifts[places] * known, self.stretches[places] ** known


def by_category(X: Any, shares: Array) -> list[ByCategory]:
    """Return the columns that matter, each fitted to what those before it have left.

    `shares` are those of each row's distribution that lie below its label.
    """
    if hasattr(X, "tocsr"):
        return []
    scores, found = ndtri(shares), []
    for k, cells in enumerate(as_matrix(X).T):
        if effect := _effect(k, cells, scores, _CHANCE / X.shape[1]):
            shifts, stretches = effect.of(cells)
            scores = (scores - shifts) / stretches
            found.append(effect)
    return found


def _effect(column: int, cells: Array, scores: Array, chance: float) -> ByCategory | None:
    values, sizes = np.unique(cells, return_counts=True)
    frequent = (sizes >= _FREQUENT) & np.isfinite(values)
    if len(values) == 1 or not frequent.any():
        return None
    ranked, starts = scores[np.lexsort((scores, cells))], (sizes.cumsum() - sizes)[frequent]
    sizes = sizes[frequent]
    low, high = (ranked[starts + (share * sizes).astype(int)] for share in (0.1, 0.9))
    # Tied residuals show no spread, and need none.
    stretches = np.where(high > low, (high - low) / 2 / _DECILE, 1.0)
    effects, noise = np.array([(low + high) / 2, np.log(stretches)]), _VARIANCES / sizes
    if chdtrc(effects.size, np.sum(effects**2 / noise)) > chance:
        return None
    # Empirical Bayes, unless a category stands out so far that it speaks for itself.
    between = np.maximum((effects**2 - noise).mean(axis=1, keepdims=True), effects**2 - 4 * noise)
    shifts, logs = effects * between.clip(min=0) / (between.clip(min=0) + noise)
    return ByCategory(column, values[frequent], shifts, np.exp(logs))


def recalibration(X: Any, effects: list[ByCategory]) -> Callable[[Any], Any]:
    """Return the function from a share of each row's labels to that of all rows' residuals."""
    if not effects:
        return np.asarray
    shift, stretch = np.zeros(X.shape[0]), np.ones(X.shape[0])
    for effect in effects:
        shifts, stretches = effect.of(column_of(X, effect.column))
        shift, stretch = shift + stretch * shifts, stretch * stretches
    return lambda share: ndtr(shift + stretch * ndtri(np.clip(share, 0, 1)))
