"""A table of plain text, which the terminal and the pages draw alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Entry(NamedTuple):
    text: str
    best: bool = False


class Heading(NamedTuple):
    text: str
    columns: int


class Table(NamedTuple):
    title: str
    header: list[str]
    sections: list[list[list[Entry]]]
    words: frozenset[int]
    """The columns that hold words and not figures."""
    headings: Sequence[list[Heading]] = ()
    """Rows above the header, over the columns of figures."""


def figure(value: float, like: float | None = None) -> str:
    """Return `value` with the decimals that give `like` four significant digits."""
    like = abs(like or value)
    if not (1e-3 <= like < 1e7 and abs(value) < 1e3 * like):
        return f"{value:.3g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(like)))}f}"
