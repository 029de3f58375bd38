"""A table of plain text, which the terminal and the pages draw alike."""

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
