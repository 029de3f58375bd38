"""The table that a comparison runs on: from arrays, from frames, or one of the two built in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np

from boosthuber._utilities.arrays import Array, as_floats

FEWEST_ROWS = 100
MOST_COLUMNS = 2000
DEFAULT_MAX_ROWS = 10_000


class InputError(ValueError):
    """The data or the options cannot be used. The message is meant for the user as it is."""


@dataclass(frozen=True)
class Dataset:
    name: str
    X: Array
    y: Array
    places: Array
    """Each row's position in the user's data, counted from 0."""
    labelled: int
    """How many rows had a label, before sampling."""
    unlabelled: int = 0
    target: str = "y"
    cells: Mapping[str, Array] = field(default_factory=dict)
    """The rows as the file has them, by column."""
    example: bool = False

    def without_cells(self) -> "Dataset":
        return replace(self, cells={})


def choose_rows(labels: Array, max_rows: int | None, seed: int) -> tuple[Array, int]:
    """Return the positions of the rows to use, and how many rows have a label."""
    if np.isinf(labels).any():
        raise InputError(f"the label in row {np.isinf(labels).argmax() + 1} is infinite")
    places = np.flatnonzero(~np.isnan(labels))
    count = len(places)
    if count < FEWEST_ROWS:
        raise InputError(
            f"too few rows: {count} have a label, and a comparison needs at least {FEWEST_ROWS}"
        )
    if max_rows is not None and count > max_rows:
        places = places[np.sort(np.random.default_rng(seed).choice(count, max_rows, replace=False))]
    if np.ptp(labels[places]) == 0:
        raise InputError(f"every label is {labels[places[0]]:g}, so there is nothing to predict")
    return places, count


def same_name(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def find_column(wanted: str, names: Sequence[str], purpose: str) -> str:
    """Return the name that `wanted` stands for, in any letter case."""
    alike = [name for name in names if same_name(name, wanted)]
    if wanted in names or len(alike) == 1:
        return wanted if wanted in names else alike[0]
    problem = "several columns are" if alike else "no column is"
    listed = ", ".join(map(repr, alike or names))
    raise InputError(f"{problem} named {wanted!r} ({purpose}); the columns are {listed}")


def require_columns(count: int) -> None:
    if count == 0:
        raise InputError("no feature columns are left beside the target")
    if count > MOST_COLUMNS:
        raise InputError(f"{count} feature columns are more than the limit of {MOST_COLUMNS}")


def feature_matrix(columns: Sequence[Array]) -> Array:
    """Return numbers as they are, dates as seconds and text as codes in alphabetical order."""
    X = np.column_stack([_encoded(column) for column in columns])
    X[~(np.abs(X) < 1e38)] = np.nan  # XGBoost rejects what float32 cannot hold
    if (np.nan_to_num(X) == np.nan_to_num(X[0])).all():
        raise InputError("every feature is constant, so there is nothing to learn from")
    return X[:, ~np.isnan(X).all(axis=0)]


def _encoded(column: Array) -> Array:
    if column.dtype.kind in "mM":
        seconds = column.astype(f"{column.dtype.kind}8[s]").astype(np.float64)
        return np.where(np.isnat(column), np.nan, seconds)
    if column.dtype.kind in "biuf":
        return column.astype(np.float64)
    # Text covers every library's missing value without importing the library.
    text = [normalize("NFKC", str(value)).strip().casefold() for value in column]
    known = [
        value for value in sorted(set(text)) if value not in ("", "none", "nan", "<na>", "nat")
    ]
    try:
        codes = {value: float(value) for value in known}
    except ValueError:
        codes = {value: float(code) for code, value in enumerate(known)}
    return np.array([codes.get(value, np.nan) for value in text])


def from_arrays(X: Any, y: Any, drop: Sequence[Any], max_rows: int | None, seed: int) -> Dataset:
    """Read a pandas or Polars frame, a sparse matrix, or anything NumPy takes for a table."""
    labels = as_floats(y, "y").astype(np.float64)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    X = X if hasattr(X, "shape") else np.asarray(X)
    if labels.ndim != 1 or len(X.shape) != 2 or X.shape[0] != len(labels):
        raise InputError(
            f"X must be a table with a row per label in y; got shapes {X.shape} and {labels.shape}"
        )
    places, labelled = choose_rows(labels, max_rows, seed)
    keys = list(getattr(X, "columns", range(X.shape[1])))
    names = [str(key) for key in keys]
    dropped = {find_column(str(name), names, "to drop") for name in drop}
    kept = [key for key, name in zip(keys, names, strict=True) if name not in dropped]
    require_columns(len(kept))
    if hasattr(X, "columns"):
        columns = [np.asarray(X[key])[places] for key in kept]
    else:
        rows = X.tocsr()[places].toarray() if hasattr(X, "tocsr") else X[places]
        columns = [rows[:, key] for key in kept]
    unlabelled = len(labels) - labelled
    return Dataset("data", feature_matrix(columns), labels[places], places, labelled, unlabelled)


def examples() -> list[Dataset]:
    """Return scikit-learn's diabetes table (Efron et al., 2004) and Friedman's first problem."""
    from sklearn.datasets import load_diabetes, make_friedman1

    loaders: dict[str, Callable[[], tuple[Array, Array]]] = {
        "diabetes": lambda: load_diabetes(return_X_y=True),
        "friedman": lambda: make_friedman1(2000, noise=1.0, random_state=0),
    }
    tables = {name: load() for name, load in loaders.items()}
    return [
        Dataset(name, X, y, np.arange(len(y)), len(y), example=True)
        for name, (X, y) in tables.items()
    ]
