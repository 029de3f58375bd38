"""Categories too rare for a leaf, whose rows lie far off together. Faults ignore the features."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from boosthuber._estimation.data import Data
from boosthuber._estimation.features import as_matrix, dense_column, take_columns
from boosthuber._utilities.arrays import Array

_FEWEST_ROWS = 3
_CHANCE = 0.01  # that scattered faults would gather so in any value of any column
_MOST_CATEGORIES = 100  # each is looked for in every row that is scored


class Category(NamedTuple):
    column: int
    value: float
    """As `as_matrix` has it."""
    centre: float = 0.0
    size: float = 0.0


def members(X: Any, categories: list[Category]) -> Array:
    """Return a mask with a column for each category."""
    found = np.empty((X.shape[0], len(categories)), bool)
    for column in {category.column for category in categories}:
        values = dense_column(as_matrix(take_columns(X, [column])), 0)
        for k, category in enumerate(categories):
            if category.column == column:
                found[:, k] = values == category.value
    return found


def _sizes(categories: list[Category], X: Any) -> Array:
    return members(X, categories).sum(axis=0)


def far_categories(
    suspects: Data, share: float, sample: Any, total: Callable[[Callable[[Any], Array]], Array]
) -> list[Category]:
    """Return the values of features among whose rows `suspects` are the majority.

    They are that `share` of the table, over all of whose features `total` adds a function up.
    """
    if len(suspects.y) < _FEWEST_ROWS:
        return []
    ours, everyone, units = as_matrix(suspects.X), as_matrix(sample), suspects.units()
    candidates, bars = [], []
    for column in range(ours.shape[1]):
        cells = dense_column(ours, column)
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if not (counts >= _FEWEST_ROWS).any():
            continue
        sampled = np.sort(dense_column(everyone, column))
        rows = sampled.searchsorted(values, "right") - sampled.searchsorted(values)
        for value in values[(counts >= _FEWEST_ROWS) & (2 * counts > rows)]:
            candidates.append(Category(column, float(value)))
            bars.append(_CHANCE / ours.shape[1] / len(np.unique(sampled)))
    if not candidates:
        return []
    found, left = [], np.ones(len(suspects.y), bool)
    sizes, inside = total(partial(_sizes, candidates)), members(suspects.X, candidates).T
    for k in np.argsort(-inside.sum(axis=1), kind="stable"):
        count, labels = (inside[k] & left).sum(), suspects.y[inside[k]]
        distinct = len(np.unique(units[inside[k]]))  # copies of one fault prove nothing
        chance = bdtrc(distinct - 1, max(sizes[k] * distinct // len(labels), distinct), share)
        if 2 * count > sizes[k] and distinct >= _FEWEST_ROWS and chance < bars[k]:
            centre = float(np.median(labels))
            size = float(np.quantile(np.abs(labels - centre), 0.75))
            found.append(candidates[k]._replace(centre=centre, size=size))
            left &= ~inside[k]
    return found[:_MOST_CATEGORIES]
