"""Numbers as people write them: with currency signs, units, and grouping and decimal marks.

The patterns here are for text in lower case.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from boosthuber._columns.dates import clock_seconds
from boosthuber._columns.spelling import Spelling
from boosthuber._columns.text import Shape

PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
TRUTH = {"true": 1.0, "false": 0.0}

_SIGNS = "$£€¥₹₩₽₺₫₪₱₦₴฿"
_CODES = "usd|eur|gbp|inr|jpy|cny|chf|cad|aud|nzd|brl|mxn|aed|pkr|lkr|idr|zar|sek|nok|dkk|pln|rub"
_CURRENCY = rf"(?:[a-z]{{0,2}}[{_SIGNS}]|(?:rs|rp|rm|kr|{_CODES})\.?)"
_POINT_CURRENCIES = ("$", "us$", "usd", "£", "gbp", "¥", "₹", "rs", "inr")  # no decimal commas
_UNIT = r"(?!q[1-4])[^-+0-9 .,:;_'()][^0-9()]{0,19}[23]?"  # 2019 Q3 is a quarter
_MAGNITUDES = {
    **dict.fromkeys(["k", "thousand"], 1e3),
    **dict.fromkeys(["lakh", "lac"], 1e5),
    **dict.fromkeys(["m", "mn", "million"], 1e6),
    **dict.fromkeys(["cr", "crore"], 1e7),
    **dict.fromkeys(["b", "bn", "billion"], 1e9),
}
# A decimal mark is believed if it has this many times the support of the other, and if the cells
# that it would decide do not outnumber its support by more: one typo must not flip a column.
_CLEAR_LEAD = 20
# Among this many cells with up to three decimals, some would have just one or two.
_MANY_CELLS = 30


class _Parts(NamedTuple):
    currency: str
    digits: str
    unit: str
    marks: str
    """The decimal marks with which the digits make a number."""
    shape: Shape


def _digits(decimal: str, thousands: str) -> str:
    """Return the pattern of digits, in groups of three or in India's way, with this mark."""
    group = f"[{re.escape(_grouping(decimal, thousands))}]"
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})*|(?:,[0-9]{{2}})*){group}[0-9]{{3}}"
    decimals = f"(?:[{decimal}][0-9]*)?"
    return f"(?:{grouped}{decimals}|(?:[0-9]+{decimals}|[{decimal}][0-9]+)(?:e[-+]?[0-9]+)?)"


def _grouping(decimal: str, thousands: str) -> str:
    return ("., '" + thousands).replace(decimal, "")


def _written(currency: str, digits: str, unit: str) -> str:
    """Return the pattern of a whole cell, given those of its parts."""
    return rf"[-+(]? ?{currency} ?[-+(]?{digits}[-)]? ?{unit}\)?"


def _singular(unit: str) -> str:
    unit = unit.rstrip(". ")
    return unit.removesuffix("s") if len(unit) > len("ms") else unit


class NumberFormat(NamedTuple):
    decimal: str = "."
    """The mark that is preferred where a cell can be read with either."""
    thousands: str = ""
    """One more mark that groups digits."""
    currency: str = ""
    units: tuple[tuple[str, float], ...] = (("", 1.0),)
    """Each with its factor."""
    clock: bool = False
    """Whether the cells are times of day or durations instead."""

    def parser(self) -> Callable[[str], float]:
        """Return a function from a tidied cell to its number, or NaN.

        >>> NumberFormat(",", currency="€", units=(("k", 1e3),)).parser()("-€1.234,5k")
        -1234500.0
        """
        if self.clock:
            return clock_seconds
        point = r"\.?" if self.currency.isalpha() else ""  # as in "rs.500", but not in "$.50"
        currency = f"(?:{re.escape(self.currency)}{point})?"
        factors = dict(self.units)
        names = "|".join(re.escape(unit) for unit in factors if unit)
        unit = rf"(?:({names})s?\.?)?" if names else "()"
        ways = [
            (
                re.compile(_written(currency, f"({_digits(mark, self.thousands)})", unit)),
                str.maketrans(mark, ".", _grouping(mark, self.thousands)),
            )
            for mark in sorted(".,", key=lambda mark: mark != self.decimal)
        ]

        def parse(text: str) -> float:
            for pattern, to_plain in ways:
                if found := pattern.fullmatch(text):
                    before, after = text[: found.start(1)], text[found.end(1) :]
                    negative = "-" in before or "(" in before or after.startswith("-")
                    size = float(found[1].translate(to_plain)) * factors.get(found[2], 1.0)
                    return -size if negative else size
            return TRUTH.get(text, math.nan)

        return parse


class Notation:
    """How one column writes its numbers, as far as its own cells show."""

    def __init__(self, shapes: Sequence[Shape], spelling: Spelling) -> None:
        self._spelling, self._thousands = spelling, (spelling.thousands or "").strip()
        self._digits = {mark: _digits(mark, self._thousands) for mark in ".,"}
        either = f"(?:{'|'.join(self._digits.values())})"
        whole = re.compile(_written(f"({_CURRENCY})?", f"({either})", f"({_UNIT})?"))
        found = []
        for shape in shapes:
            if match := whole.fullmatch(shape.example.lower()):
                currency, digits, unit = match.groups("")
                marks = "".join(m for m in ".," if re.fullmatch(self._digits[m], digits))
                found.append(_Parts(currency.rstrip("."), digits, _singular(unit), marks, shape))
        self.written = _total(found)
        """How many cells hold a number, in whatever unit."""
        self.currency = _commonest([(p.currency, p.shape.cells) for p in found if p.currency])
        self.units = self._shared_units(found)
        self._parts = [
            p for p in found if p.currency in ("", self.currency) and p.unit in self.units
        ]
        self.readable = _total(self._parts)
        self.others = [p.shape.example for p in found if p not in self._parts]
        """Examples of numbers in another currency or unit."""
        self._doubtful = [p for p in self._parts if len(p.marks) == 2 and set(p.digits) & set(".,")]

    def _shared_units(self, found: Sequence[_Parts]) -> dict[str, float]:
        """Return the units that can be read together, each with its factor."""
        units = {p.unit for p in found}
        common = _commonest([(p.unit, p.shape.cells) for p in found])
        magnitudes = units & _MAGNITUDES.keys()
        # Without a currency or a second magnitude, m may be metres, and b part of a house number.
        scaled = self.currency or len(magnitudes) > 1 or magnitudes - {"m", "b"}
        if scaled and magnitudes and common in ("", *magnitudes) and len(units) > 1:
            return {"": 1.0} | {unit: _MAGNITUDES[unit] for unit in sorted(magnitudes)}
        signs = sorted(unit for unit in units if re.fullmatch(_CURRENCY, unit))
        if not common and not self.currency and len(signs) == 1:
            common = signs[0]
        return {"": 1.0, common: 1.0}

    def shown_mark(self) -> str | None:
        """Return the decimal mark, if the column's own values settle it."""
        support = {
            mark: [p for p in self._parts if p.marks == mark and "e" not in p.digits]
            for mark in ".,"
        }
        for mark, other in (".,", ",."):
            cells = _total(support[mark])
            is_grouped = any(other in p.digits for p in support[mark])
            if cells > _CLEAR_LEAD * _total(support[other]) and (
                is_grouped or _CLEAR_LEAD * cells >= _total(self._doubtful)
            ):
                return mark
        return None

    def decimal_mark(self, commas_elsewhere: bool, semicolons: bool) -> str | None:
        """Return the mark for cells such as 1,250 and 1.250, or None if the user has to say."""
        if mark := self.shown_mark() or self._spelling.decimal_mark:
            return mark
        if not self._doubtful:
            return "."
        used = {mark for p in self._doubtful for mark in p.digits if mark in ".,"}
        beside_whole = any(p.digits.isdigit() and int(p.digits) for p in self._parts)
        if commas_elsewhere or len(used) > 1 or any(p.marks == "," for p in self._parts):
            return None
        in_euros = bool({self.currency, *self.units} & {"€", "eur"})
        if used == {"."}:
            is_foreign = in_euros or self.currency not in ("", *_POINT_CURRENCIES)
            return None if beside_whole or is_foreign else "."
        is_amount = (self.currency or any(self.units)) and not (semicolons or in_euros)
        is_grouped = beside_whole and _total(self._doubtful) >= _MANY_CELLS
        return "." if self.currency in _POINT_CURRENCIES or is_amount or is_grouped else None

    def doubtful_example(self) -> tuple[str, str]:
        """Return a cell that can be read in two ways, and its mark."""
        first = self._doubtful[0]
        return first.shape.example, "," if "," in first.digits else "."

    def example(self) -> str | None:
        """Return the commonest cell that is more than a plain number, if there is one."""
        examples = [p.shape.example for p in self._parts]
        return next((example for example in examples if not re.fullmatch(PLAIN, example)), None)

    def format(self, decimal: str) -> NumberFormat:
        return NumberFormat(decimal, self._thousands, self.currency, tuple(self.units.items()))


def _total(parts: Sequence[_Parts]) -> int:
    return sum(p.shape.cells for p in parts)


def _commonest(counts: Sequence[tuple[str, int]]) -> str:
    totals: Counter[str] = Counter()
    for name, cells in counts:
        totals[name] += cells
    return max(totals, key=totals.__getitem__, default="")
