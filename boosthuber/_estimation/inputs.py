"""What the estimators do to every `X`: leave out, check and encode its columns."""

from datetime import date, time, timedelta
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from boosthuber._columns.encoder import Encoder, Refusals
from boosthuber._columns.selection import as_table


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def _checked(estimator: Any, X: Any, reset: bool = False) -> Any:
    X = estimator._selection.features(as_table(X))
    if is_dask(X):
        from boosthuber._estimation.cluster import without_rows

        validate_data(estimator, without_rows(X), reset=reset, skip_check_array=True)
    elif hasattr(X, "columns") or _holds_text_or_dates(X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if not all(X.shape):
            raise ValueError(f"X must have at least one row and column, got shape {X.shape}")
    else:
        kinds = {"accept_sparse": ["csr", "csc"], "dtype": [np.float64, np.float32]}
        X = validate_data(estimator, X, reset=reset, ensure_all_finite=False, **kinds)
    return X


def features(estimator: Any, X: Any, refusals: Refusals | None = None) -> Any:
    """Return `X` as the booster takes it.

    In `fit`, pass what the booster does not take. The estimator then notes the
    columns, and gets its `_encoder`.
    """
    X = _checked(estimator, X, reset=refusals is not None)
    fit, transform = Encoder.fit, Encoder.transform
    if is_dask(X):
        from boosthuber._estimation.cluster import encoded, fit_encoder

        fit, transform = fit_encoder, encoded  # type: ignore[assignment]
    if refusals is not None:
        estimator._encoder = fit(X, refusals)
    encoded = transform(estimator._encoder, X)
    # A fit reads its rows dozens of times, and Dask would parse their text anew for each.
    return encoded.persist() if refusals and is_dask(X) and encoded is not X else encoded


def numbers(estimator: Any, X: Any) -> Any:
    """Return `X` as the fitted models read it fastest."""
    return (
        features(estimator, X) if is_dask(X) else estimator._encoder.numbers(_checked(estimator, X))
    )


def column_names(estimator: Any) -> list[Any]:
    """Return those of the features in `fit`, or their positions if they had none."""
    return list(getattr(estimator, "feature_names_in_", range(estimator.n_features_in_)))


def for_booster(estimator: Any, X: Any, booster: Any) -> Any:
    """Return `X` in the form of the table in `fit`, which the booster insists on."""
    encoder = estimator._encoder
    if is_dask(X) or encoder.left_to_booster:
        return features(estimator, X)
    index, matrix = X.index if hasattr(X, "iloc") else None, numbers(estimator, X)
    names = getattr(booster, "feature_names", None)  # XGBoost's
    if not (names or encoder.categorical or hasattr(estimator, "feature_names_in_")):
        return sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    return encoder.frame(matrix.T, names or encoder.names(column_names(estimator)), index)


def _holds_text_or_dates(X: Any) -> bool:
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUMm"):
        return False
    kinds = set(map(type, X.flat)) if X.dtype == object else {str}
    return any(issubclass(kind, str | date | time | timedelta) for kind in kinds)
