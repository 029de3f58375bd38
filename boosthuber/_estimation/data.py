"""The estimator's view of rows that are in memory. `cluster.py` has the same for Dask."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import column_or_1d

from boosthuber._utilities.arrays import Array, as_floats, check_weights, require_finite
from boosthuber._utilities.communicator import ALONE
from boosthuber._utilities.sample import Sample

SAMPLE_SIZE = 100_000


class Data(NamedTuple):
    """Features as the user gave them; labels and weights as NumPy or Dask arrays."""

    X: Any
    y: Any
    weights: Any | None = None

    def only(self, mask: Any) -> "Data":
        """Give all other rows a weight of zero, which spares a copy of the features."""
        return self._replace(
            weights=mask * (np.float32(1) if self.weights is None else self.weights)
        )


def read_labels(y: Any, name: str) -> Array:
    if y is None:
        raise ValueError(f"This estimator requires y to be passed, but the target {name} is None")
    labels = as_floats(column_or_1d(np.asarray(y), warn=True), name).astype(np.float64, copy=False)
    require_finite(labels, name)
    return labels


class InMemory:
    """Operations on whole columns, for rows on this machine."""

    def read(self, X: Any, y: Any, sample_weight: Any, name: str = "y") -> Data:
        labels = read_labels(y, name)
        if X.shape[0] != len(labels):
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: {X.shape[0]} and {len(labels)}"
            )
        return Data(X, labels, check_weights(sample_weight, len(labels)))

    def apply(self, function: Callable[..., Array], *columns: Any) -> Any:
        """Return `function` of the columns, which it must treat row by row."""
        return function(*columns)

    def sample(self, weights: Any | None, *columns: Any) -> list[Array]:
        """Return how many rows each sampled row stands for, then the sample of each column."""
        sample = Sample(len(columns[0]), weights, ALONE, SAMPLE_SIZE)
        return [sample.counts(), *map(sample.take, columns)]

    def shuffled(self, data: Data, seed: int) -> Any:
        """Return a random number in [0, 1] per row, evenly spaced over the rows with weight."""
        rows = np.arange(len(data.y)) if data.weights is None else np.flatnonzero(data.weights)
        if len(rows) < 2:
            raise ValueError("holding rows out needs at least 2 with weight, got 1 sample")
        places = np.ones(len(data.y), np.float32)
        places[rows] = np.random.default_rng(seed).permutation(len(rows)) / (len(rows) - 1)
        return places

    def keep(self, column: Any) -> Any:
        """Return `column`, computed once for all later uses."""
        return column

    def predict(self, predict: Callable[[Any], Array], X: Any, like: Any = None) -> Any:
        return predict(X)


def take_rows(X: Any, mask: Array) -> Any:
    # Despite the underscore, this is part of scikit-learn's documented API.
    return _safe_indexing(X, np.flatnonzero(mask))
