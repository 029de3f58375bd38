"""What the estimators do to every `X`: leave out, check and encode its columns."""

from datetime import date, time, timedelta
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from boosthuber._columns.encoder import Encoder, Refusals
from boosthuber._columns.selection import as_table


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def features(estimator: Any, X: Any, refusals: Refusals | None = None) -> Any:
    """Return `X` as the booster takes it.

    In `fit`, pass what the booster does not take. The estimator then notes the
    columns, and gets its `_encoder`.
    """
    X, reset = estimator._selection.features(as_table(X)), refusals is not None
    fit, transform = Encoder.fit, Encoder.transform
    if is_dask(X):
        from boosthuber._estimation.cluster import encoded, fit_encoder, without_rows

        validate_data(estimator, without_rows(X), reset=reset, skip_check_array=True)
        fit, transform = fit_encoder, encoded  # type: ignore[assignment]
    elif hasattr(X, "columns") or _holds_text_or_dates(X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if not all(X.shape):
            raise ValueError(f"X must have at least one row and column, got shape {X.shape}")
    else:
        kinds = {"accept_sparse": ["csr", "csc"], "dtype": [np.float64, np.float32]}
        X = validate_data(estimator, X, reset=reset, ensure_all_finite=False, **kinds)
    if refusals is not None:
        estimator._encoder = fit(X, refusals)
    encoded = transform(estimator._encoder, X)
    # A fit reads its rows dozens of times, and Dask would parse their text anew for each.
    return encoded.persist() if reset and is_dask(X) and encoded is not X else encoded


def _holds_text_or_dates(X: Any) -> bool:
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUMm"):
        return False
    kinds = set(map(type, X.flat)) if X.dtype == object else {str}
    return any(issubclass(kind, str | date | time | timedelta) for kind in kinds)
