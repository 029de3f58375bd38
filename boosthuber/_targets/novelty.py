"""A new category, or a gap where training had few, may stand for any value that it has seen."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._labels.categories import column_of
from boosthuber._utilities.arrays import Array

_FEWEST_MISSING = 30  # rows, from which the models have learned what a missing value means
_MOST_SINGLE = 0.5  # share of rows alone in their category; with more, held-out rows were as new
_ENDS = [0.01, 0.99]  # of a column of numbers


class Seen(NamedTuple):
    """What the features held in training."""

    extremes: Array
    """Two rows: each column's values that go with low predictions, and those with high ones."""
    complete: Array
    """A mask of the columns in which a missing value is new."""
    categories: list[tuple[int, Array]]
    """Columns, with their ascending codes."""

    @classmethod
    def of(cls, X: Any, predictions: Array) -> "Seen":
        seen = cls(np.zeros((2, X.shape[1])), np.zeros(X.shape[1], bool), [])
        declared = [hasattr(dtype, "ordered") for dtype in X.dtypes] if hasattr(X, "iloc") else []
        for k in range(0 if hasattr(X, "tocsr") else X.shape[1]):
            present = np.isfinite(cells := column_of(X, k))
            if not present.any():
                continue
            if declared and declared[k]:
                codes, inverse, sizes = np.unique(cells[present], False, True, True)
                if np.count_nonzero(sizes == 1) > _MOST_SINGLE * len(cells):
                    continue
                means = np.bincount(inverse, predictions[present]) / sizes
                seen.extremes[:, k] = codes[[means.argmin(), means.argmax()]]
                seen.categories.append((k, codes))
            else:
                low, high = ends = np.quantile(cells[present], _ENDS, method="nearest")
                rises = predictions[cells <= low].mean() <= predictions[cells >= high].mean()
                seen.extremes[:, k] = ends if rises else ends[::-1]
            seen.complete[k] = np.count_nonzero(~present) < _FEWEST_MISSING
        return seen

    def stand_ins(self, X: Any) -> tuple[Array, Array]:
        """Return the places of the rows with a new value, and those rows with each extreme."""
        if hasattr(X, "tocsr"):
            return np.empty(0, np.intp), np.empty(0)
        new = np.isnan(X) & self.complete
        for k, codes in self.categories:
            nearest = codes.take(codes.searchsorted(X[:, k]), mode="clip")
            new[:, k] |= np.abs(nearest - X[:, k]) > 0
        rows = np.flatnonzero(new.any(axis=1))
        return rows, np.where(new[rows], self.extremes[:, None], X[rows])
