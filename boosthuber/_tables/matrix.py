"""The feature matrix that is made of the columns that have been read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from boosthuber._columns.interpreting import Column
from boosthuber._columns.origins import origin_of
from boosthuber._tables.datasets import Feature
from boosthuber._utilities.arrays import FLOAT32_MAX, Array
from boosthuber._utilities.messages import InputError, counted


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
        origin = origin_of(present, kind)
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
