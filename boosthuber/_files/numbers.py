"""Numbers as people write them: with currency signs, units, and grouping and decimal marks.

The patterns here mean the same to Python and to DuckDB. They are for text in lower case.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from boosthuber._files.cells import literal
from boosthuber._files.spelling import Spelling

PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
DOTTED_THOUSANDS = r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"

_SIGNS = "$£€¥₹₩₽₺₫₪₱₦₴฿"
_CODES = "usd|eur|gbp|inr|jpy|cny|chf|cad|aud|nzd|brl|mxn|aed|pkr|lkr|idr|zar|sek|nok|dkk|pln|rub"
_CURRENCY = rf"(?:[a-z]{{0,2}}[{_SIGNS}]|(?:rs|rp|rm|kr|{_CODES})\.?)"
_POINT_CURRENCIES = ("$", "us$", "usd", "£", "gbp", "¥", "₹", "rs", "inr")  # no decimal commas
_UNIT = r"[^-+0-9 .,:;_'()][^0-9()]{0,19}[23]?"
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


class Shape(NamedTuple):
    """Cells that differ only in their digits."""

    example: str
    cells: int


class _Parts(NamedTuple):
    currency: str
    digits: str
    unit: str
    marks: str
    """The decimal marks with which the digits make a number."""
    shape: Shape


def _digits(decimal: str, spelling: Spelling) -> str:
    """Return the pattern of digits, in groups of three or in India's way, with this mark."""
    group = f"[{re.escape(_grouping(decimal, spelling))}]"
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})*|(?:,[0-9]{{2}})*){group}[0-9]{{3}}"
    decimals = f"(?:[{decimal}][0-9]*)?"
    return f"(?:{grouped}{decimals}|(?:[0-9]+{decimals}|[{decimal}][0-9]+)(?:e[-+]?[0-9]+)?)"


def _grouping(decimal: str, spelling: Spelling) -> str:
    marks = "., '" + (spelling.thousands or "").strip()
    return marks.replace(decimal, "")


def _written(currency: str, digits: str, unit: str) -> str:
    """Return the pattern of a whole cell, given those of its parts."""
    return rf"[-+(]? ?{currency} ?[-+(]?{digits}[-)]? ?{unit}\)?"


def _singular(unit: str) -> str:
    unit = unit.rstrip(". ")
    return unit.removesuffix("s") if len(unit) > len("ms") else unit


class Notation:
    """How one column writes its numbers, as far as its own cells show."""

    def __init__(self, shapes: Sequence[Shape], spelling: Spelling) -> None:
        self._spelling = spelling
        self._digits = {mark: _digits(mark, spelling) for mark in ".,"}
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

    def value(self, decimal: str) -> str:
        """Return SQL for the number in `cell`, which prefers this decimal mark."""
        currency = rf"(?:{re.escape(self.currency)}\.?)?" if self.currency else ""
        names = "|".join(re.escape(unit) for unit in self.units if unit)
        unit = rf"(?:(?:{names})s?\.?)?" if names else ""
        # The point of "rs.500" is no decimal point.
        text = r"regexp_replace(lower(cell), '^(\D*[a-z])\.', '\1')" if currency else "lower(cell)"
        readings = []
        for mark in sorted(".,", key=lambda mark: mark != decimal):
            digits = f"regexp_extract({text}, {literal(self._greedy_digits())})"
            for group in _grouping(mark, self._spelling):
                digits = f"replace({digits}, {literal(group)}, '')"
            fits = literal(_written(currency, self._digits[mark], unit))
            number = f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"
            readings.append(f"WHEN regexp_full_match(lower(cell), {fits}) THEN {number}")
        sign = r"if(regexp_matches(cell, '^\D*[-(]|\d-\D*$'), -1, 1)"
        factors = "".join(
            rf" * if(regexp_matches(lower(cell), '[^a-z]{name}s?\.?\)?$'), {factor}, 1)"
            for name, factor in self.units.items()
            if factor != 1
        )
        return f"(CASE {' '.join(readings)} END) * {sign}{factors}"

    def _greedy_digits(self) -> str:
        marks = re.escape("." + _grouping(".", self._spelling))
        return f"[.,]?[0-9](?:[{marks}]?[0-9])*(?:[.,]?e[-+]?[0-9]+)?"


def _total(parts: Sequence[_Parts]) -> int:
    return sum(p.shape.cells for p in parts)


def _commonest(counts: Sequence[tuple[str, int]]) -> str:
    totals: Counter[str] = Counter()
    for name, cells in counts:
        totals[name] += cells
    return max(totals, key=totals.__getitem__, default="")
