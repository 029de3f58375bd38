"""Categories too rare for a leaf, whose rows lie far off together. Faults ignore the features."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from boosthuber._estimation.data import Data
from boosthuber._estimation.features import as_matrix, take_columns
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


def column_of(X: Any, column: int) -> Array:
    cells = as_matrix(take_columns(X, [column]))
    return (cells.toarray() if hasattr(cells, "toarray") else cells)[:, 0]


def _counts(cells: Array, values: Array) -> Array:
    cells = np.sort(cells)
    return cells.searchsorted(values, "right") - cells.searchsorted(values)


def members(X: Any, categories: list[Category]) -> Iterator[Array]:
    """Yield a mask of each category's rows."""
    column = cache(partial(column_of, X))
    return (column(category.column) == category.value for category in categories)


def _sizes(candidates: dict[int, Array], X: Any) -> Array:
    return np.concatenate([_counts(column_of(X, k), values) for k, values in candidates.items()])


def far_categories(
    suspects: Data, share: float, total: Callable[[Callable[[Any], Array]], Array], sample: Any
) -> list[Category]:
    """Return the values of features among whose rows `suspects` are the majority.

    They are that `share` of the table, over all of whose features `total` adds a function up.
    """
    if len(suspects.y) < _FEWEST_ROWS:
        return []
    ours, columns = as_matrix(suspects.X), np.arange(suspects.X.shape[1])
    if hasattr(ours, "indices"):
        columns = np.flatnonzero(np.bincount(ours.indices) >= _FEWEST_ROWS)
    candidates, tests = {}, []
    for k in columns.tolist():
        values, counts = np.unique(column_of(ours, k), return_counts=True, equal_nan=False)
        if (counts >= _FEWEST_ROWS).any():
            sampled = column_of(sample, k)
            bar = _CHANCE / ours.shape[1] / len(np.unique(sampled))
            # Those that could pass, if the table held no other rows of theirs than the sample's.
            likely = (counts >= _FEWEST_ROWS) & (share**counts < bar)
            if (likely := likely & (2 * counts > _counts(sampled, values))).any():
                candidates[k] = values[likely]
                tests += [
                    (Category(k, float(values[i])), counts[i], bar) for i in np.flatnonzero(likely)
                ]
    if not tests:
        return []
    tested = zip(tests, total(partial(_sizes, candidates)), strict=True)
    majorities = [(*test, size) for test, size in tested if 2 * test[1] > size]
    majorities = sorted(majorities, key=lambda test: -test[1])[:_MOST_CATEGORIES]
    found, left, units = [], np.ones(len(suspects.y), bool), suspects.units()
    masks = members(ours, [test[0] for test in majorities])
    for (category, count, bar, size), rows in zip(majorities, masks, strict=True):
        distinct = len(np.unique(units[rows]))  # copies of one fault prove nothing
        chance = bdtrc(distinct - 1, size * distinct // count, share)
        if 2 * np.sum(rows & left) > size and distinct >= _FEWEST_ROWS and chance < bar:
            centre = float(np.median(suspects.y[rows]))
            width = float(np.quantile(np.abs(suspects.y[rows] - centre), 0.75))
            found.append(category._replace(centre=centre, size=width))
            left &= ~rows
    return found
