"""Rows that are in memory, and operations on their columns. `cluster.py` has the same for Dask."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import column_or_1d

from boosthuber._columns.frames import read_role
from boosthuber._estimation.features import take_rows
from boosthuber._estimation.identity import numbered, unit_keys
from boosthuber._utilities.arrays import Array, as_floats, check_weights, require_finite


class Data(NamedTuple):
    """Features as the user gave them; all else as NumPy or Dask arrays."""

    X: Any
    y: Any
    weights: Any | None = None
    groups: Any | None = None
    """A whole number for each row."""
    time: Any | None = None
    expected: Any | None = None
    """Where more is known than trees can learn: each label's expected value, and its noise."""

    def only(self, mask: Any) -> "Data":
        """Give all other rows a weight of zero, which spares a copy of the features."""
        return self._replace(
            weights=mask * (np.float32(1) if self.weights is None else self.weights)
        )

    def take(self, rows: Array) -> "Data":
        """Return the rows in a mask, or at ascending places."""
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = (None if column is None else column[places] for column in self[1:])
        return Data(take_rows(self.X, places), *columns)

    def units(self) -> Array:
        """Return a number for each row, the same for those that a split must not part."""
        return numbered(unit_keys(self.X, self.y) if self.groups is None else self.groups)

    @property
    def counts(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights


def read_numbers(values: Any, name: str, role: str) -> Array:
    """Return labels or weights, which are read as any column is if they hold text or objects."""
    array = np.asarray(values)
    written = array.ndim == 1 and array.dtype.kind in "OUS"
    return read_role(values, name, role) if written else as_floats(array, name)


def read_labels(y: Any, name: str, allow_nan: bool = False) -> Array:
    if y is None:
        raise ValueError(f"This estimator requires y to be passed, but the target {name} is None")
    labels = read_numbers(column_or_1d(np.asarray(y), warn=True), name, "target")
    require_finite(np.where(np.isnan(labels), 0, labels) if allow_nan else labels, name)
    return labels.astype(np.float64, copy=False)


def read_weights(weights: Any, rows: int) -> Array | None:
    return check_weights(read_numbers(weights, "sample_weight", "weight"), rows)


def read_time(time: Any) -> Array:
    """Return numbers as they are, and dates as seconds."""
    seconds = read_role(time, "time", "time")
    require_finite(seconds, "time")
    return seconds


def read_groups(groups: Any) -> Array:
    """Return a hash of each, the same in any part of the rows."""
    return np.nan_to_num(read_role(groups, "groups", "group")).astype(np.uint64)


class InMemory:
    """Operations on whole columns, for rows on this machine."""

    def read(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any = None,
        time: Any = None,
        name: str = "y",
        allow_nan: bool = False,
    ) -> Data:
        labels = read_labels(y, name, allow_nan)
        if X.shape[0] != len(labels):
            raise ValueError(
                f"X and {name} have inconsistent numbers of samples: {X.shape[0]} and {len(labels)}"
            )
        for role, values in (("groups", groups), ("time", time)):
            if values is not None and np.shape(values) != labels.shape:
                raise ValueError(
                    f"{role} must have shape {labels.shape}, one value per row; "
                    f"got {np.shape(values)}"
                )
        return Data(
            X,
            labels,
            None if weights is None else read_weights(weights, len(labels)),
            None if groups is None else numbered(read_groups(groups)),
            None if time is None else read_time(time),
        )

    def sample(self, data: Data, size: int, seed: int) -> Data:
        """Return, on this machine, at most about `size` of the rows that have weight."""
        places = np.arange(len(data.y)) if data.weights is None else np.flatnonzero(data.weights)
        if len(places) > size:
            places = np.sort(np.random.default_rng(seed).choice(places, size, replace=False))
        return data.take(places)

    def map_rows(self, function: Callable[..., Array], X: Any, *columns: Any, **like: Any) -> Any:
        """Return `function` of the features and columns, which it must treat row by row."""
        return function(X, *columns)

    def total(self, function: Callable[[Any], Array], X: Any) -> Array:
        """Return `function` of the features, which must add something up over their rows."""
        return function(X)

    def keep(self, column: Any) -> Any:
        """Return `column`, computed once for all later uses."""
        return column

    def lasting(self, mask: Any) -> Any:
        """Return the mask in a form that outlives the fit's workers."""
        return mask

    def shuffled(self, data: Data, seed: int) -> Any:
        """Return a random number for each row, the same within a group or among copies."""
        units = data.units()
        return np.random.default_rng(seed).random(units.max() + 1, np.float32).take(units)

    def values_for_threshold(self, column: Any, data: Data) -> Array:
        """Return, on this machine, the values of rows with weight, or enough of them."""
        return column if data.weights is None else column[data.weights > 0]

    def held_out(self, data: Data, held: Any) -> Data:
        return data.take(held if data.weights is None else held & (data.weights > 0))
