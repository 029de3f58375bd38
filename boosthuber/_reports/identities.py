"""Finding a feature that was computed from the label, as a total or a price per unit is."""

import numpy as np

from boosthuber._audit.clusters import far_from_all
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array

_MOST_COLUMNS = 60  # of numbers; a wider table is no ledger
_ROWS_PER_COLUMN = 10
_KEPT = 0.75  # share of the rows that must obey, since some labels are wrong
_STEPS = 6  # of least trimmed squares
_EXACT = 0.01  # of the labels' spread, which leaves room for rounding
_NEAR_ONE = 0.05
_FOLLOWS = 0.1  # of a wild label, within which its total lies
_FEWEST_WILD, _CONTAINS = 3, 0.95


def container_of(data: Dataset, rows: Array) -> str | None:
    """Return the name of such a feature. `rows` are a sample in which to look."""
    columns = [k for k, feature in enumerate(data.features) if feature.kind == "number"]
    if not 0 < len(columns) <= _MOST_COLUMNS:
        return None
    origins = np.array([data.features[k].origin for k in columns])
    rows = rows[data.y[rows] != 0]
    X, y = data.X[np.ix_(rows, columns)] + origins, data.y[rows]
    with np.errstate(invalid="ignore", divide="ignore"):
        sums, products = _signs(X, y), _signs(np.log(X), np.log(y))
    found = np.flatnonzero(sums > 0) if (sums < 0).any() else np.flatnonzero(products > 0)
    if len(found) > 1:  # of a price per area and an area, the first has the finer values
        found = found[np.argsort([-len(np.unique(X[:, k])) for k in found])]
    if not len(found) and len(wild := np.flatnonzero(far_from_all(data.y))) >= _FEWEST_WILD:
        # A total of which some parts are not in the table.
        excess = (data.X[np.ix_(wild, columns)] + origins) / data.y[wild, None] - 1
        follows = np.mean((excess > -1e-6) & (excess < _FOLLOWS), axis=0) > 0.5
        found = np.flatnonzero(follows & (np.mean(y[:, None] <= X, axis=0) > _CONTAINS))
    return data.features[columns[found[0]]].name if len(found) else None


def _signs(X: Array, y: Array) -> Array:
    """If `y` is a sum of several columns, each added or subtracted, return their signs; else 0."""
    signs, usable = np.zeros(X.shape[1]), np.isfinite(X).sum(axis=0) > _KEPT * len(X)
    rows = np.isfinite(X[:, usable]).all(axis=1) & (np.abs(y) < 1e30)
    X, y = X[rows][:, usable], y[rows]
    if len(y) < _ROWS_PER_COLUMN * (X.shape[1] + 1):
        return signs
    X, y = X - np.median(X, axis=0), y - np.median(y)
    X, misses = np.column_stack([X, np.ones(len(y))]), np.abs(y)
    for _ in range(_STEPS):
        kept = misses.argsort()[: int(_KEPT * len(y))]
        factors = np.linalg.lstsq(X[kept], y[kept], rcond=None)[0]
        misses = np.abs(y - X @ factors)
    spread, factors = np.median(np.abs(y)), factors[:-1]
    whole = np.abs(np.abs(factors) - 1) < _NEAR_ONE
    idle = np.abs(factors) * np.median(np.abs(X[:, :-1]), axis=0) < _EXACT * spread
    if np.median(misses) < _EXACT * spread and (whole | idle).all() and whole.sum() > 1:
        signs[usable] = np.sign(factors) * whole
    return signs
