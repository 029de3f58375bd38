"""Feature tables as users have them: arrays, sparse matrices, and pandas or Polars frames."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from boosthuber._utilities.arrays import Array

Categories = dict[Any, list[Any]]
_RANGE_ROWS = 2000  # enough for quartiles
_FIRST_LOOK = 64  # rows, among which some feature nearly always varies


def take_rows(X: Any, places: Array) -> Any:
    # Despite the underscore, this is part of scikit-learn's documented API.
    return X if len(places) == X.shape[0] else _safe_indexing(X, places)


def varies(X: Any) -> bool:
    """Whether any feature has two different values."""
    return _varies(take_rows(X, np.arange(min(X.shape[0], _FIRST_LOOK)))) or _varies(X)


def _varies(X: Any) -> bool:
    if hasattr(X, "nunique"):
        return bool((X.nunique(dropna=False) > 1).any())
    if hasattr(X, "tocsr"):
        return bool((X.max(axis=0) != X.min(axis=0)).nnz)
    values = np.asarray(X, np.float64)
    return not ((values == values[0]) | (np.isnan(values) & np.isnan(values[0]))).all()


def nudges_for(X: Any, size: float, fewest_values: int) -> Array:
    """Return `size` times the interquartile range of each many-valued column, and 0 for others."""
    nudges = np.zeros(X.shape[1])
    if not hasattr(X, "tocsr"):  # a sparse matrix holds counts and indicators
        few = take_rows(X, np.arange(0, X.shape[0], X.shape[0] // _RANGE_ROWS + 1))
        for k in range(X.shape[1]):
            column = getattr(few, "iloc", few)[:, k]
            if getattr(column.dtype, "kind", "f") in "iuf":
                values = np.asarray(column, np.float64)
                values = np.sort(values[np.isfinite(values)])
                if np.count_nonzero(np.diff(values)) >= fewest_values:
                    nudges[k] = size * (values[3 * len(values) // 4] - values[len(values) // 4])
    return nudges


def nudged(X: Any, shifts: Array) -> Any:
    """Return the rows with a shift added to each column."""
    if not hasattr(X, "columns"):
        return X + shifts
    moved = {name: X[name] + shift for name, shift in zip(X.columns, shifts, strict=True) if shift}
    if _is_polars(X):
        return X.with_columns(*moved.values())
    X = X.copy(deep=False)
    for name, column in moved.items():
        X[name] = column
    return X


def _is_polars(X: Any) -> bool:
    return hasattr(X, "schema") and hasattr(X, "get_column")


def categories_of(X: Any) -> Categories:
    """Return the values of each column that holds text or categories."""
    if _is_polars(X):
        kinds = {name: str(dtype.base_type()) for name, dtype in X.schema.items()}
        return {
            name: X[name].dtype.categories.to_list()
            if kind == "Enum"
            else sorted(X[name].drop_nulls().unique().to_list())
            for name, kind in kinds.items()
            if kind in ("String", "Categorical", "Enum")
        }
    if not hasattr(X, "select_dtypes"):
        return {}
    return {
        name: X[name].astype("category").cat.categories.tolist()
        for name, dtype in X.dtypes.items()
        if dtype.kind == "O"
    }


def with_categories(X: Any, categories: Categories) -> Any:
    """Return a pandas frame in which these columns have exactly these categories.

    LightGBM aborts on a Polars frame with text, and neither booster takes pandas' text.
    """
    if not (categories and hasattr(X, "columns")):
        return X
    import pandas

    if _is_polars(X):
        X = pandas.DataFrame({name: X[name].to_numpy() for name in X.columns})
    X = X.copy(deep=False)
    for name, values in categories.items():
        X[name] = X[name].astype("category").cat.set_categories(values)
    return X
