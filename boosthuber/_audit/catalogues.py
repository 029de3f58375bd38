"""Finding a column whose categories each have a level that trees cannot learn from so few rows.

scikit-learn's `TargetEncoder` takes means, so one slip would spoil the level of its whole category.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from boosthuber._audit.keys import (
    FEWEST_IN_A_CATEGORY,
    GROUPS,
    LOOKED_AT,
    Key,
    cells_of,
    key_of,
    rows_of_some,
)
from boosthuber._audit.medians import Segments, error_ratio
from boosthuber._audit.panel import WIDE
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, shuffled

_FEWEST_CATEGORIES = 10  # trees learn the levels of fewer by themselves
_FEWEST_WHOLE_NUMBERS = 30  # fewer are more often a count or a grade than an id
_MOST_SCREENED = 20  # columns, those with the most values first
_MOST_TRAINED = 2  # of them, for which trees are trained on the other features
_SMOOTH = 0.5  # correlation between the levels of neighbouring numbers, from which they are no ids
_TELLING = 0.95  # times a constant's error, below which a column says something of the label
_BETTER = 0.9  # times the trees' error, from which levels are worth their own noise


class _Categories(NamedTuple):
    """All rows of some of a column's values, in the order of those."""

    rows: Array
    segments: Segments
    labels: Array

    @classmethod
    def of(cls, cells: Array, labels: Array) -> "_Categories | None":
        rows = shuffled(rows_of_some(cells))[: 2 * LOOKED_AT]
        rows = rows[~np.isnan(labels[rows])]
        rows = rows[cells[rows].argsort(kind="stable")]
        segments = Segments.of(cells[rows])
        has_levels = segments.sizes.max() >= FEWEST_IN_A_CATEGORY
        return cls(rows, segments, labels[rows]) if has_levels else None

    def less_level(self, values: Array, otherwise: Array) -> Array:
        left = values - self.segments.others(values, WIDE, FEWEST_IN_A_CATEGORY - 1)
        return np.where(np.isnan(left), otherwise, left)

    def over_constant(self) -> float:
        """Return the error of the levels alone, over that of one level for all."""
        centred = self.labels - np.median(self.labels)
        return error_ratio(self.less_level(self.labels, centred), centred)

    def is_smooth(self) -> bool:
        levels = self.segments.medians(self.labels)
        steps, spread = (
            np.median(np.abs(x)) for x in (np.diff(levels), levels - np.median(levels))
        )
        return bool(steps**2 < 2 * (1 - _SMOOTH) * spread**2)


class CategorySearch(NamedTuple):
    data: Dataset
    labels: Array
    """On the noise's scale, as the predictions are. NaN is not to be used."""
    by_trees: Callable[[Array], Array]
    """From places to out-of-fold predictions."""
    by_other_features: Callable[[Array, int, Array], Array]
    """The same for other targets, by trees that do not see one column."""

    def best(self) -> Key | None:
        """Return the column whose levels predict best, if better than trees do."""
        columns = [GROUPS] if self.data.groups is not None else self._candidates()
        ratios, trained = {}, 0
        for k in columns:
            if (some := _Categories.of(cells_of(self.data, k), self.labels)) is None:
                continue
            plain = some.labels - self.by_trees(some.rows)
            tried = [some.less_level(values, plain) for values in (some.labels, plain)]
            is_catalogue = k != GROUPS and self._is_catalogue(k, some)
            if is_catalogue and trained < _MOST_TRAINED:
                # Levels and other features may each blur the other, as a price and a quantity do.
                targets = some.less_level(some.labels, np.nan * plain)
                effects = self.by_other_features(some.rows, k, targets)
                tried.append(some.less_level(some.labels - effects, plain))
                trained += 1
            # Trees that do as well on the whole still misplace a few of many small categories.
            needed = 1 if is_catalogue else _BETTER
            ratios[k] = min(error_ratio(left, plain) for left in tried) / needed
        best = min(ratios, key=ratios.__getitem__, default=None)
        return key_of(self.data, best) if best is not None and ratios[best] < 1 else None

    def _is_catalogue(self, column: int, some: _Categories) -> bool:
        is_name = self.data.features[column].kind == "text" or not some.is_smooth()
        is_sparse = np.median(some.segments.sizes) < WIDE
        return bool(is_name and is_sparse and some.over_constant() < _TELLING)

    def _candidates(self) -> list[int]:
        return [k for _, k in sorted(self._sizes(), reverse=True)[:_MOST_SCREENED]]

    def _sizes(self) -> Iterator[tuple[int, int]]:
        """Yield the number of values of each column that may name categories, and the column."""
        some = shuffled(np.arange(len(self.labels)))[:LOOKED_AT]
        for k, feature in enumerate(self.data.features):
            values = np.unique(self.data.X[some, k])
            values = values[~np.isnan(values)]
            if feature.kind == "text":
                may_name = len(values) >= _FEWEST_CATEGORIES
            else:
                is_whole = feature.kind == "number" and (values == values.round()).all()
                may_name = is_whole and len(values) >= _FEWEST_WHOLE_NUMBERS
            if may_name:
                yield len(values), k


def telling_text(data: Dataset, labels: Array) -> Key | None:
    """Return the text column that says most of the label, if any says much."""
    columns = [k for k, feature in enumerate(data.features) if feature.kind == "text"]
    found = {k: _Categories.of(data.X[:, k], labels) for k in columns[:_MOST_SCREENED]}
    ratios = {k: some.over_constant() for k, some in found.items() if some is not None}
    best = min(ratios, key=ratios.__getitem__, default=None)
    return key_of(data, best) if best is not None and ratios[best] < _BETTER else None
