"""Columns that have been read, and the feature matrix that is made of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from boosthuber._tables.datasets import Feature, InputError, Kind
from boosthuber._utilities.arrays import FLOAT32_MAX, Array

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n", "<na>")
_FLOAT32_WHOLE = 2**24  # above this, float32 cannot tell neighbouring whole numbers apart


class Column(NamedTuple):
    name: str
    kind: Kind
    values: Array
    """float64: numbers, seconds since 1970 or alphabetical codes. NaN is missing."""

    def only(self, places: Array) -> "Column":
        """Return these rows, with the codes of text renumbered to leave no gaps."""
        values = self.values[places]
        if self.kind == "text":
            present = ~np.isnan(values)
            codes = values[present].astype(np.intp)
            values[present] = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        return self._replace(values=values)


class Matrix(NamedTuple):
    X: Array
    features: list[Feature]
    notes: list[str]


def feature_matrix(columns: Iterable[Column], rows: int, most: int) -> Matrix:
    """Fill a float32 matrix from up to `most` columns, holding only one of them at a time."""
    X = np.empty((rows, most), np.float32, order="F")
    features: list[Feature] = []
    notes, empty, varies = [], [], False
    for name, kind, values in columns:
        usable = np.abs(values) <= FLOAT32_MAX  # XGBoost rejects what float32 cannot hold
        if huge := np.count_nonzero(~usable & ~np.isnan(values)):
            notes.append(f"Took {counted(huge, 'value')} of {name!r} beyond ±3.4e38 as missing.")
        if not usable.any():
            empty.append(repr(name))
            continue
        present = values[usable]
        varies |= len(present) < rows or bool(np.ptp(present) > 0)
        origin = _origin(present, kind)
        stored = X[:, len(features)]
        stored[:] = np.nan
        stored[usable] = (present - origin).clip(-FLOAT32_MAX, FLOAT32_MAX)
        features.append(Feature(name, kind, origin))
    if not varies:
        raise InputError("every feature is constant, so there is nothing to learn from")
    if empty:
        notes.append(
            f"Left out {counted(len(empty), 'column')} without values: {', '.join(empty)}."
        )
    return Matrix(X[:, : len(features)], features, notes)


def _origin(values: Array, kind: Kind) -> float:
    """Return what to subtract so that dates and the like stay apart in float32."""
    if kind != "date" and np.abs(values).min() <= _FLOAT32_WHOLE:
        return 0.0
    middle = len(values) // 2
    median = float(np.partition(values, middle)[middle])
    is_far = kind == "date" or np.ptp(values) < abs(median)
    return median if is_far else 0.0


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
