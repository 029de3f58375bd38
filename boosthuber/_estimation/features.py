"""Feature tables as users have them: arrays, sparse matrices, and pandas or Polars frames."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from boosthuber._utilities.arrays import Array

_FIRST_LOOK = 64  # rows, among which some feature nearly always varies


def take_rows(X: Any, places: Array) -> Any:
    # Despite the underscore, this is part of scikit-learn's documented API.
    return X if len(places) == X.shape[0] else _safe_indexing(X, places)


def take_columns(X: Any, places: list[int]) -> Any:
    return _safe_indexing(X, places, axis=1)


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


def as_matrix(X: Any) -> Any:
    """Return the features in float32, with codes for categories. Sparse ones stay so, as CSR."""
    with np.errstate(over="ignore"):
        if hasattr(X, "tocsr"):
            return X.tocsr().astype(np.float32)
        if not hasattr(X, "iloc"):
            return np.asarray(X).astype(np.float32, copy=False)
        matrix = np.empty(X.shape, np.float32, order="F")
        for k, (_, column) in enumerate(X.items()):
            if hasattr(column, "cat"):
                codes = column.cat.codes.to_numpy()
                matrix[:, k] = np.where(codes < 0, np.nan, codes)
            else:
                matrix[:, k] = column.to_numpy(np.float64, na_value=np.nan)
        return matrix


def unordered_categories(X: Any) -> list[bool] | None:
    """Return which columns of a pandas frame are categories; None if `as_matrix` cannot serve."""
    if not hasattr(X, "iloc") or any(getattr(dtype, "ordered", False) for dtype in X.dtypes):
        return None
    return [hasattr(dtype, "ordered") for dtype in X.dtypes]
