"""Reading a frame, an array or a sparse matrix into a `Dataset`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from boosthuber._tables.assembly import Words, assemble
from boosthuber._tables.columns import MISSING, Column, feature_matrix
from boosthuber._tables.datasets import FEWEST_ROWS, Dataset, InputError, Kind
from boosthuber._tables.names import distinct_names, feature_columns, find_column, folded
from boosthuber._tables.rows import Roles, choose_rows, is_placeholder
from boosthuber._utilities.arrays import Array

_NULLS = ("", "None", "nan", "<NA>", "NaT")  # how each library prints its own missing value


def from_arrays(
    X: Any,
    y: Any,
    drop: Sequence[Any] = (),
    *,
    time: Any = None,
    group: Any = None,
    weight: Any = None,
    missing_labels: Sequence[float] = (),
    fewest_rows: int = FEWEST_ROWS,
) -> Dataset:
    """Read a pandas or Polars frame, a sparse matrix, or anything NumPy takes for a table.

    `time`, `group` and `weight` each name a column of `X` or hold a value for every row.
    """
    table = _Table(X)
    words: dict[str, Words] = {}
    given = {"time": time, "group": group, "weight": weight}
    named = {
        role: find_column(str(value), table.names, f"the {role}")
        for role, value in given.items()
        if isinstance(value, str | int | np.integer)
    }
    kept = feature_columns(table.names, drop, [named.get("group"), named.get("weight")])

    def read(role: str, values: Any, *kinds: Kind) -> Column:
        name = table.names[named[role]] if role in named else role
        cells = table.column(named[role]) if role in named else _per_row(values, role, table.rows)
        column = _column(name, cells, words, as_text=role == "group")
        if kinds and column.kind not in kinds:
            allowed = "numbers, or dates as objects or ISO 8601" if "date" in kinds else "numbers"
            found = "dates" if column.kind == "date" else "text"
            raise InputError(f"{role} must hold real {allowed}, but holds {found}")
        return column

    roles = Roles(
        read("y", y, "number"),
        None if time is None else read("time", time, "number", "date"),
        None if group is None else read("group", group),
        None if weight is None else read("weight", weight, "number"),
    )
    unwanted = {}
    if len(missing_labels):
        unwanted["placeholder"] = is_placeholder(roles.labels.values, missing_labels)
    rows = choose_rows(roles, unwanted, fewest_rows)
    columns = (_column(table.names[k], table.column(k, rows.places), words) for k in kept)
    matrix = feature_matrix(columns, len(rows.places), len(kept))
    return assemble("data", rows, matrix, words, [], _Text(table, roles.labels.values))


class _Table:
    """One way to take a column from each library's table."""

    def __init__(self, X: Any) -> None:
        if not hasattr(X, "shape") or isinstance(X, np.matrix):
            X = np.array(X, object)  # rows of unequal length give one dimension, refused below
        if len(X.shape) != 2:
            raise InputError(f"X must be a table of rows and columns; got shape {X.shape}")
        self._X = X.tocsc() if hasattr(X, "tocsc") else X
        self.rows: int = X.shape[0]
        self.names = distinct_names(map(str, getattr(X, "columns", range(X.shape[1]))))

    def column(self, position: int, places: Array | None = None) -> Array:
        rows = slice(None) if places is None else places
        if hasattr(self._X, "tocsc"):
            return self._X[:, [position]].toarray()[rows, 0]
        return _as_array(getattr(self._X, "iloc", self._X)[rows, position])


class _Text:
    def __init__(self, table: _Table, labels: Array) -> None:
        self._table, self._labels = table, labels

    def __call__(self, places: Array) -> dict[str, list[str]]:
        columns = [self._table.column(k, places) for k in range(len(self._table.names))]
        names = distinct_names([*self._table.names, "y"])
        return {
            name: ["" if text in _NULLS else text for text in map(str, cells)]
            for name, cells in zip(names, [*columns, self._labels[places]], strict=True)
        }


def _as_array(values: Any) -> Array:
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:
        return np.asarray(values, "datetime64[us]")  # pandas would make an object of each cell
    return np.asarray(values, None if hasattr(values, "shape") else object)


def _per_row(values: Any, name: str, rows: int) -> Array:
    cells = _as_array(values)
    if cells.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have a value for each of X's {rows:,} rows; got shape {cells.shape}"
        )
    return cells.reshape(rows)


def _column(name: str, cells: Array, words: dict[str, Words], as_text: bool = False) -> Column:
    if cells.dtype.kind in "mM":
        is_date = cells.dtype.kind == "M"
        spans = cells.astype("datetime64[us]") - np.datetime64(0, "us") if is_date else cells
        return Column(name, "date" if is_date else "number", spans / np.timedelta64(1, "s"))
    if as_text and cells.dtype.kind in "iu":  # long identifiers would collide as floats
        return Column(name, "text", np.unique(cells, return_inverse=True)[1].astype(np.float64))
    if cells.dtype.kind in "biuf":
        return Column(name, "number", cells.astype(np.float64))
    if cells.dtype.kind == "c":
        raise InputError(f"{name!r} must hold real numbers, not complex ones")

    # The loops over cells run in C. Python sees each distinct value once.
    texts = list(map(str, cells.tolist()))
    code_of = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    codes = np.fromiter(map(code_of.__getitem__, texts), np.intp, len(texts))
    keys = ["" if text in _NULLS else folded(text) for text in code_of]
    kind, value_of = _meanings(set(keys).difference(MISSING), as_text)
    values = np.array([value_of.get(key, np.nan) for key in keys])
    unread = [text for text in code_of if np.isnan(values[code_of[text]]) and text not in _NULLS]
    if unread:
        words[name] = Words(int(np.isin(codes, [code_of[text] for text in unread]).sum()), unread)
    return Column(name, kind, values[codes])


def _meanings(texts: set[str], as_text: bool) -> tuple[Kind, dict[str, float]]:
    readers: dict[Kind, Callable[[str], float]] = {"number": _number, "date": _seconds}
    for kind, read in () if as_text else readers.items():
        with suppress(ValueError):
            return kind, {text: read(text) for text in texts}
    return "text", {text: float(code) for code, text in enumerate(sorted(texts))}


def _number(text: str) -> float:
    if "_" in text:  # Python would read the code 1_12 as 112
        raise ValueError(text)
    return float(text == "true") if text in ("true", "false") else float(text)


def _seconds(text: str) -> float:
    moment = datetime.fromisoformat(text.upper())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
