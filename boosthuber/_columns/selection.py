"""Taking the columns that `fit` is told of by name out of a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from boosthuber._columns.frames import column_labels
from boosthuber._columns.names import distinct_names, feature_columns, named_roles

_FEATURES_TOO = ("time",)


def as_table(X: Any) -> Any:
    """Return a list of rows as an array of objects, and Arrow's table as pandas'."""
    if hasattr(X, "column_names"):
        import pandas

        def kept(kind: Any) -> Any:
            return (
                None
                if str(kind).startswith(("dictionary", "string_view"))
                else pandas.ArrowDtype(kind)
            )

        return X.to_pandas(types_mapper=kept)
    return np.array(X, object) if isinstance(X, list | tuple) else X


def named_columns(X: Any, given: Mapping[str, Any]) -> dict[str, int]:
    """Return the position of each role that is given as a column's name."""
    if not any(isinstance(value, str | int | np.integer) for value in given.values()):
        return {}
    return named_roles(distinct_names(map(str, column_labels(X))), given)


def column_at(X: Any, position: int) -> Any:
    return X.iloc[:, position] if hasattr(X, "iloc") else X[:, position]


def role_values(X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return each role's values, from its column if it names one."""
    named = named_columns(X, given)
    columns = {role: column_at(X, position) for role, position in named.items()}
    dense = {role: c.toarray().ravel() for role, c in columns.items() if hasattr(c, "toarray")}
    return {**given, **columns, **dense}


class Selection(NamedTuple):
    """The columns that are no features. A later table may have them or not."""

    labels: Sequence[Any] = ()
    width: int = 0
    """Of the table that had them."""

    @classmethod
    def of(cls, X: Any, given: Mapping[str, Any], drop: Sequence[Any] = ()) -> "Selection":
        named = named_columns(X, given)
        taken = [position for role, position in named.items() if role not in _FEATURES_TOO]
        if not (taken or drop):
            return cls()
        labels = column_labels(X)
        kept = set(feature_columns(distinct_names(map(str, labels)), drop, taken))
        return cls([label for k, label in enumerate(labels) if k not in kept], len(labels))

    def features(self, X: Any) -> Any:
        if not self.labels:
            return X
        if hasattr(X, "columns"):
            present = [label for label in self.labels if label in X.columns]
            return X.drop(columns=present) if hasattr(X, "iloc") else X.drop(present)
        if np.shape(X)[1:] != (self.width,):
            return X
        kept = [k for k in range(self.width) if k not in self.labels]
        return X[:, kept] if hasattr(X, "__dask_graph__") else _safe_indexing(X, kept, axis=1)
