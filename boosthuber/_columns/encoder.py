"""A fitted reading of a table's columns, which gives the boosters numbers and categories only."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boosthuber._columns.frames import FrameCells, Table, column_labels, is_polars
from boosthuber._columns.interpreting import Interpreter
from boosthuber._columns.names import distinct_names
from boosthuber._columns.origins import origin_of
from boosthuber._columns.readings import Reading
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError

_PLAIN_TYPES = r"(?i)u?int(8|16|32|64)|float(32|64)|bool|u?longlong|u?intc"


class Refusals(NamedTuple):
    """What a booster does not take; by default, what either does not."""

    characters: str = '"[]{}:,<'
    """In a column's name."""
    other_scalars: bool = True
    """Categories that are floats or booleans. None takes intervals or dates."""

    def any_of(self, categories: Sequence[Any]) -> bool:
        taken: list[set[type]] = [{str}, {int}] if self.other_scalars else [{str, int, float, bool}]
        return not any(set(map(type, categories)) <= kinds for kinds in taken)


class Encoding(NamedTuple):
    """That of one column."""

    position: int
    reading: Reading
    origin: float = 0.0
    """Is subtracted from a date's seconds."""
    ordered: bool = False
    strict: bool = True
    """Whether `fit` could read each cell that has a digit. Any other is then in a new notation."""

    as_text: bool = False
    """Whether the booster gets the categories' text in their place."""

    @property
    def categories(self) -> list[Any]:
        """As the booster has them."""
        categories = self.reading.categories or ()
        return distinct_names(map(str, categories)) if self.as_text else list(categories)

    def values(self, cells: FrameCells, name: str) -> Array:
        values, kind = cells.values(self.reading), self.reading.kind
        if kind != "text" and self.strict and (cell := _first_unread(cells, values)):
            raise InputError(
                f"column {name!r} held {kind}s in fit, and {cell!r} is not written as those were"
            )
        return values - self.origin


class Encoder(NamedTuple):
    encodings: list[Encoding]
    """Of the columns that are not stored as numbers."""
    refused: str = ""
    """The characters that the booster refuses in a column's name."""
    left_to_booster: bool = False
    """Whether only the booster knows a frame's categories, as in some earlier formats."""

    @classmethod
    def fit(cls, X: Any, refusals: Refusals) -> "Encoder":
        if is_plain(X):
            return cls([], refusals.characters)
        table = Table(X)
        columns = {name: table.cells(k) for k, name in enumerate(table.names)}
        interpreter, encodings = Interpreter(columns), []
        for k, (name, cells) in enumerate(columns.items()):
            if cells.stored == "number":
                continue
            encoding = Encoding(k, interpreter.reading(name), ordered=cells.ordered)
            if (kind := encoding.reading.kind) == "text":
                encoding = encoding._replace(
                    as_text=refusals.any_of(encoding.reading.categories or ())
                )
            else:
                values = cells.values(encoding.reading)
                present = values[~np.isnan(values)]
                origin = origin_of(present, kind) if kind == "date" and len(present) else 0.0
                encoding = encoding._replace(origin=origin, strict=not _first_unread(cells, values))
            encodings.append(encoding)
        for sentence in interpreter.warnings:
            warnings.warn(sentence, UserWarning, stacklevel=4)
        return cls(encodings, refusals.characters)

    @property
    def categorical(self) -> list[int]:
        return [each.position for each in self.encodings if each.reading.kind == "text"]

    def with_cells(self, distinct: Mapping[int, Iterable[Any]]) -> "Encoder":
        """Return the encoder for more rows than it was fitted to, given their categories' cells."""

        def extended(each: Encoding) -> Encoding:
            if each.position not in distinct:
                return each._replace(strict=False)
            if each.reading.declared:
                known = [*(each.reading.categories or ()), *distinct[each.position]]
                reading = each.reading._replace(categories=list(dict.fromkeys(known)))
                return each._replace(reading=reading)
            return each._replace(reading=each.reading.with_categories(distinct[each.position]))

        return self._replace(encodings=list(map(extended, self.encodings)))

    def _takes_as_it_is(self, X: Any) -> bool:
        if hasattr(X, "columns"):
            return self.left_to_booster or (not self.encodings and is_plain(X))
        # Numbers stand for the codes of text, but for themselves among categories of numbers.
        readings = (each.reading for each in self.encodings)
        return is_plain(X) and not any(reading.lists_numbers for reading in readings)

    def _values(self, X: Any) -> Iterator[Array]:
        table, known = Table(X), {each.position: each for each in self.encodings}
        columns = table.columns(set(self.categorical))
        for k, (name, column) in enumerate(zip(table.names, columns, strict=True)):
            encoding, dtype = known.get(k), column.dtype
            if encoding is None and isinstance(dtype, np.dtype) and _is_plain_type(dtype):
                yield np.asarray(column)
            else:
                yield (encoding or Encoding(k, Reading())).values(FrameCells(column, name), name)

    def numbers(self, X: Any) -> Any:
        """Return a matrix with codes for categories, which each model would make of a frame."""
        if not self._takes_as_it_is(X):
            return np.array(list(self._values(X)), np.float64).T
        if self.left_to_booster or not hasattr(X, "columns"):
            return X
        single = all(str(kind).lower() == "float32" for kind in set(X.dtypes))
        return np.asarray(X, np.float32 if single else np.float64)

    def transform(self, X: Any) -> Any:
        """Return a table of the same shape. With categories, it is a pandas frame.

        LightGBM aborts on Arrow's text, dates and decimals, and neither booster takes pandas' text.
        """
        labels = column_labels(X) if hasattr(X, "columns") else ()
        if self._takes_as_it_is(X) and self.names(labels) == list(labels):
            return X
        names = self.names(column_labels(X))
        if is_polars(X) and not self.categorical:
            return type(X)(dict(zip(names, self._values(X), strict=True)))
        return self.frame(self._values(X), names, getattr(X, "index", None))

    def frame(self, columns: Iterable[Array], names: list[Any], index: Any) -> Any:
        """Return a pandas frame of these numbers and codes."""
        import pandas

        cells: dict[int, Any] = dict(enumerate(columns))
        for each in self.encodings:
            if each.reading.categories:  # XGBoost refuses a column that has none
                codes = np.nan_to_num(cells[each.position], nan=-1).astype(np.int32)
                cells[each.position] = pandas.Categorical.from_codes(
                    codes, each.categories, each.ordered
                )
        frame = pandas.DataFrame(cells, index, copy=False)
        frame.columns = names
        return frame

    def names(self, labels: Sequence[Any]) -> list[Any]:
        """Return the columns' names as the booster has them."""
        if set(self.refused).isdisjoint("".join(map(str, labels))):
            return list(labels)
        pattern = f"[{re.escape(self.refused)}]"
        return distinct_names(re.sub(pattern, "_", str(name)) for name in labels)


def _is_plain_type(kind: Any) -> bool:
    name = kind.type.__name__.rstrip("_") if isinstance(kind, np.dtype) else str(kind)  # quicker
    return bool(re.fullmatch(_PLAIN_TYPES, name))


def is_plain(X: Any) -> bool:
    """Whether the boosters take this table or column as it is."""
    if hasattr(X, "dtype"):
        return _is_plain_type(X.dtype)
    if not (hasattr(X, "iloc") or is_polars(X)):
        return False
    # pandas' nullable types have the same names as Polars' own.
    kinds = set(X.dtypes)
    native = is_polars(X) or all(isinstance(kind, np.dtype) for kind in kinds)
    return native and all(map(_is_plain_type, kinds))


def _first_unread(cells: FrameCells, values: Array) -> str | None:
    """Return a cell that has a digit and yet no value."""
    if not np.isnan(values).any():
        return None
    texts = dict.fromkeys(cells.texts(np.flatnonzero(np.isnan(values) & cells.filled())))
    return next((text for text in texts if re.search(r"\d", text)), None)
