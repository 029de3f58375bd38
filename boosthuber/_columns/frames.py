"""The columns of pandas, Polars and Arrow tables, of arrays and of sparse matrices."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from boosthuber._columns.interpreting import Interpreter
from boosthuber._columns.names import distinct_names
from boosthuber._columns.readings import SAMPLE_ROWS, Cells, Reading
from boosthuber._columns.text import MOST_SHAPES, SHAPE_LENGTH, TYPED_NUMBER, Shape, as_text
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError

_FEW_ROWS = 100  # whose cells pandas hands over in less time than it makes a series of each column
_ALIKE = str.maketrans("123456789", "000000000")
_LEADING_ZERO = re.compile(r"\D*0")


def is_polars(X: Any) -> bool:
    return hasattr(X, "schema") and hasattr(X, "get_column")


def column_labels(X: Any) -> list[Any]:
    """Return the columns' names as the table has them; an array's are their positions."""
    if hasattr(X, "columns"):
        return list(X.columns if hasattr(X, "dtypes") else X.column_names)
    return list(range(X.shape[1]))


class Table:
    """One way to take a column from each library's table."""

    def __init__(self, X: Any) -> None:
        if not hasattr(X, "shape") or isinstance(X, np.matrix):
            X = np.array(X, object)  # rows of unequal length give one dimension, refused below
        if len(X.shape) != 2:
            raise InputError(f"X must be a table of rows and columns; got shape {X.shape}")
        self._X = X.tocsc() if hasattr(X, "tocsc") else X
        self.rows: int = X.shape[0]
        self.names = distinct_names(map(str, column_labels(X)))

    def column(self, position: int) -> Any:
        X = self._X
        if hasattr(X, "tocsc"):
            return _SparseColumn(X, position)
        if hasattr(X, "iloc"):
            return X.iloc[:, position]
        return X[:, position] if hasattr(X, "dtypes") or hasattr(X, "dtype") else X.column(position)

    def columns(self, of_text: Container[int]) -> Iterator[Any]:
        """Yield each in turn. Numbers, and those at the positions `of_text`, may be arrays."""
        X = self._X
        cells = X.to_numpy(object) if hasattr(X, "iloc") and self.rows <= _FEW_ROWS else None
        if cells is None:
            yield from map(self.column, range(len(self.names)))
            return
        for k, dtype in enumerate(X.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                yield cells[:, k].astype(dtype)
            else:
                yield cells[:, k] if k in of_text else self.column(k)

    def cells(self, position: int) -> "FrameCells":
        return FrameCells(self.column(position), self.names[position])


class _SparseColumn:
    """Dense only while it is read."""

    def __init__(self, X: Any, position: int) -> None:
        self._X, self._position, self.dtype, self.shape = X, position, X.dtype, X.shape[:1]

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self._X[:, [self._position]].toarray()[:, 0]


def _as_array(column: Any) -> Array:
    """Return numbers and dates in NumPy's types where the library can, and else objects."""
    dtype = getattr(column, "dtype", None)
    if hasattr(column, "iloc") and not isinstance(dtype, np.dtype):
        if getattr(dtype, "tz", None) is not None:  # pandas would make an object of each cell
            return np.asarray(column, "datetime64[us]")
        if (kind := column.dtype.kind) in "bf" or (kind in "iu" and column.hasnans):
            return column.to_numpy(np.float64, na_value=np.nan)
        return np.asarray(column.array)
    arrow = str(getattr(column, "type", "")) if dtype is None else ""
    if arrow.startswith("dictionary") or re.match(r"Struct|Array|U?Int128", str(dtype)):
        return np.fromiter(column.to_pylist() if arrow else column.to_list(), object, len(column))
    return np.asarray(column, None if hasattr(column, "shape") or arrow else object)


class FrameCells(Cells):
    """A series, an array or a list."""

    def __init__(self, column: Any, name: str) -> None:
        self._column = column
        dtype = column.dtype if hasattr(column, "dtype") else getattr(column, "type", None)
        self.ordered = getattr(dtype, "ordered", False) is True
        if re.match(r"category|Categorical|Enum|dictionary", str(dtype)):
            self.stored = "text"
            return
        kind = (dtype if isinstance(dtype, np.dtype) else self._cells.dtype).kind
        if kind == "c":
            raise InputError(f"{name!r} must hold real numbers. Complex data not supported")
        self.stored = "number" if kind in "biufm" else "date" if kind == "M" else None

    def __len__(self) -> int:
        return len(self._column)

    @cached_property
    def _cells(self) -> Array:
        return _as_array(self._column)

    @cached_property
    def _factors(self) -> tuple[list[Any], Array]:
        """The distinct cells, and each row's place among them. Python sees each one once."""
        if self.stored == "text" and hasattr(self._column, "iloc"):
            distinct = [*self._column.dtype.categories.tolist(), None]
            return distinct, self._column.array.codes.astype(np.intp) % len(distinct)
        cells = _as_array(self._column) if self.stored else self._cells
        listed = list(cells) if cells.dtype.kind in "mM" else cells.tolist()
        try:
            place_of = dict.fromkeys(listed, 0)
        except TypeError:  # such as lists
            place_of = dict.fromkeys(listed := list(map(str, listed)), 0)
        place_of.update(zip(list(place_of), range(len(place_of)), strict=True))
        return list(place_of), np.fromiter(map(place_of.__getitem__, listed), np.intp, len(listed))

    def shapes(self) -> list[Shape]:
        distinct, places = self._factors
        found: dict[tuple[str, bool], tuple[str, int]] = {}
        for cell, count in zip(distinct, np.bincount(places).tolist(), strict=False):
            text = as_text(cell)[:SHAPE_LENGTH]
            key = text.translate(_ALIKE), bool(_LEADING_ZERO.match(text))
            least, cells = found.get(key, (text, 0))
            found[key] = min(least, text), cells + count
        shapes = sorted(found.values(), key=lambda shape: (-shape[1], shape[0]))[:MOST_SHAPES]
        return [Shape(*shape) for shape in shapes if shape[1]]

    def sample(self) -> Counter[str]:
        distinct, places = self._factors
        if len(distinct) > SAMPLE_ROWS:
            places = np.random.default_rng(0).choice(places, SAMPLE_ROWS, replace=False)
        counts, sample = np.bincount(places), Counter[str]()
        for place in np.flatnonzero(counts).tolist():
            sample[as_text(distinct[place])] += int(counts[place])
        return sample

    def distinct(self) -> Iterable[Any]:
        if self.stored != "text":
            return self._factors[0]
        if hasattr(dtype := getattr(self._column, "dtype", None), "ordered"):
            return self._factors[0][:-1]
        if str(dtype).startswith("Enum"):
            return list(self._column.dtype.categories)
        return sorted(cell for cell in self._factors[0] if as_text(cell) or cell == "")

    def values(self, reading: Reading) -> Array:
        if reading.kind == self.stored != "text":
            cells = _as_array(self._column)
            if cells.dtype.kind not in "mM":
                return cells.astype(np.float64)
            if cells.dtype.kind == "M":
                cells = cells.astype("datetime64[us]") - np.datetime64(0, "us")
            return cells.astype("timedelta64[us]") / np.timedelta64(1, "s")
        distinct, places = self._factors
        return np.fromiter(map(reading.reader(), distinct), np.float64, len(distinct))[places]

    def filled(self) -> Array:
        if self.stored in ("number", "date"):
            return ~np.isnan(self.values(Reading(self.stored)))
        distinct, places = self._factors
        return np.array([bool(as_text(cell).strip()) for cell in distinct])[places]

    def texts(self, places: Array) -> list[str]:
        if self.stored in ("number", "date"):
            cells = list(_as_array(self._column)[places])
        else:
            cells = [self._factors[0][place] for place in self._factors[1][places].tolist()]
        return [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    if isinstance(cell, np.datetime64):
        cell = np.datetime_as_string(cell, "auto").replace("NaT", "").replace("T", " ")
    return as_text(cell).removesuffix(TYPED_NUMBER)


def one_per_row(values: Any) -> Any:
    """Return a column as it is, and a table of one column as that column."""
    if not (hasattr(values, "shape") or hasattr(values, "type")):  # Arrow's have no shape
        values = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if getattr(values, "shape", ())[1:] == (1,):
        return Table(values).column(0)
    return values


def read_role(values: Any, name: str, role: str) -> Array:
    """Return the numbers of a target, a weight or a time, or the hashes of groups."""
    interpreter = Interpreter({name: FrameCells(one_per_row(values), name)})
    column = interpreter.group(name) if role == "group" else interpreter.role(name, role)
    interpreter.ask()
    return column.values
