"""How one column's cells become numbers, and what that needs of a file's or a frame's column."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from boosthuber._columns.dates import DateFormat
from boosthuber._columns.numbers import NumberFormat
from boosthuber._columns.text import MISSING, TYPED_NUMBER, Shape, as_text, digest, folded, tidied
from boosthuber._utilities.arrays import Array

Kind = Literal["number", "date", "text"]
SAMPLE_ROWS = 20_000  # among which some day shows the order of a date's fields, if any does
_MOST_CATEGORIES = 1_000_000  # in some 200 MB; further ones count as missing
_LONGEST_CATEGORY = 200  # characters; a longer text is a description, and is known by its hash
_KEPT_START = 60


class _Fields(NamedTuple):
    kind: Kind = "number"
    numbers: NumberFormat = NumberFormat()
    dates: DateFormat = DateFormat()
    categories: Sequence[Any] | None = ()
    """In the order of their codes. With None, the code is a hash."""
    declared: bool = False
    """Whether the column's type names the categories. They are then matched exactly."""
    missing: Sequence[str] = MISSING


class Reading(_Fields):
    """As a subclass it can keep the codes, which take longer to list than a new row to read."""

    @cached_property
    def _codes(self) -> dict[Any, int]:
        categories = self.categories or ()
        keys = categories if self.declared else (_key(tidied(each)) for each in categories)
        return {key: code for code, key in enumerate(keys)}

    @property
    def lists_numbers(self) -> bool:
        return any(isinstance(each, int | float) for each in (self.categories or ())[:1])

    def reader(self) -> Callable[[Any], float]:
        """Return a function from a cell to its number, seconds since 1970 or code, or NaN."""
        if self.declared:
            return lambda cell: self._codes.get(cell, np.nan)
        parse, missing = self._parser(), frozenset(self.missing)

        def read(cell: Any) -> float:
            text = tidied(as_text(cell)).lower()
            return np.nan if text in missing else parse(text)

        return read

    def _parser(self) -> Callable[[str], float]:
        if self.kind != "text":
            return (self.numbers if self.kind == "number" else self.dates).parser()
        if self.categories is None:
            return lambda text: digest(_key(text))
        return lambda text: self._codes.get(_key(text), np.nan)

    def with_categories(self, cells: Iterable[Any]) -> "Reading":
        """Give the categories an alphabetical order, and each the first of its spellings."""
        spellings: dict[str, str] = {}
        for cell in cells:
            text = as_text(cell).removesuffix(TYPED_NUMBER)
            if (tidy := tidied(text)).lower() not in self.missing:
                key = _key(tidy)
                spellings.setdefault(key, text if len(text) <= _LONGEST_CATEGORY else key)
                if len(spellings) == _MOST_CATEGORIES:
                    break
        return self._replace(kind="text", categories=[spellings[key] for key in sorted(spellings)])


def is_digest(category: str) -> bool:
    """Whether this stands for a text that was too long to keep."""
    return bool(re.fullmatch(rf".{{{_KEPT_START}}}#\d{{9,}}", category))


def _key(text: str) -> str:
    key = folded(text).removesuffix(TYPED_NUMBER.lower())
    return key if len(key) <= _LONGEST_CATEGORY else f"{key[:_KEPT_START]}#{digest(key)}"


class Cells(ABC):
    """A column as its file or frame holds it."""

    stored: Kind | None = None
    """What the column's own type makes of it. With None, its text has to tell."""

    @abstractmethod
    def shapes(self) -> list[Shape]:
        """Return the `MOST_SHAPES` commonest, each with its least text. A blank cell is ''."""

    @abstractmethod
    def sample(self) -> Counter[str]:
        """Return the texts of at least `SAMPLE_ROWS` rows from all over the column, or of all."""

    @abstractmethod
    def distinct(self) -> Iterable[Any]:
        """Return each cell at least once, or the categories that the column's type names."""

    @abstractmethod
    def values(self, reading: Reading) -> Array:
        """Return a float64 for each row."""

    @abstractmethod
    def filled(self) -> Array:
        """Return a mask of the cells that are not blank."""

    @abstractmethod
    def texts(self, places: Array) -> list[str]:
        """Return these cells as the user has them."""

    @abstractmethod
    def __len__(self) -> int: ...
