"""Cells as text, and the shapes from which a column's kind is told."""

from datetime import timedelta
from decimal import Decimal
from hashlib import blake2b
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n", "<na>")
# Marks a number that was stored as one: no point before an exponent groups thousands.
TYPED_NUMBER = "E+000"
MOST_SHAPES = 2000  # numbers and dates have a few dozen; the rest can only be text
SHAPE_LENGTH = 60  # longer than any number or date

_NULLS = ("None", "nan", "NaN", "<NA>", "NaT")  # how each library prints its own missing value
# Look-alikes of the characters in numbers and dates, and what each stands for.
_USUAL = str.maketrans(
    "０１２３４５６７８９．，％＄￥−–’‘\u00a0\u202f\u2009\u3000", "0123456789.,%$¥--''    "
)


class Shape(NamedTuple):
    """Cells that differ only in their digits from 1 to 9, or in zeros after the first digit."""

    example: str
    cells: int


def as_text(cell: object) -> str:
    """Write a cell so that it can be read in one way only."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell).total_seconds(), 3600)
        clock = str(timedelta(seconds=rest)).removeprefix("0")
        return f"{'-' * (cell < timedelta(0))}{hours:.0f}{clock}"
    if (text := str(cell)) in _NULLS:
        return ""
    if isinstance(cell, float | np.floating | Decimal):
        text = text.removesuffix(".0")
        return text + TYPED_NUMBER if "." in text and "e" not in text.lower() else text
    return text


def tidied(text: str) -> str:
    """Return the text trimmed, and with the usual characters of numbers and dates."""
    usual = text if text.isascii() else normalize("NFC", text).translate(_USUAL)
    return usual.strip().strip("\0")


def folded(text: str) -> str:
    """Return what is left of `text` once letter case, spacing and Unicode's forms are set aside."""
    return " ".join(normalize("NFKC", text).casefold().split())


def digest(text: str) -> int:
    """Return a hash that is the same in every process, and that a float64 holds exactly."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=6).digest())
