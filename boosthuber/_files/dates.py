"""Dates, times of day and durations, as seconds.

The patterns here mean the same to Python and to DuckDB. They are for text in lower case.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from boosthuber._files.cells import Cells, literal
from boosthuber._files.numbers import Shape
from boosthuber._tables.datasets import EPOCH
from boosthuber._utilities.arrays import Array

# Not the calendar module's, which follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH = rf"(?:{'|'.join(name[:3] for name in _MONTHS)})[a-z]*"
_FIELD = rf"(?:[0-9]{{1,2}}(?:st|nd|rd|th)?|{_MONTH})"
_GAP = r"(?:[-/ ]|[.,] ?)"
_DAY = (
    rf"[0-9]{{4}}{_GAP}{_FIELD}(?:{_GAP}{_FIELD})?"
    rf"|{_FIELD}{_GAP}(?:{_FIELD}{_GAP}(?:[0-9]{{4}}|[0-9]{{2}})|[0-9]{{4}})"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?"
)
_CLOCK_PARTS = "['hours', 'minutes', 'seconds', 'half', 'side', 'zone_hours', 'zone_minutes']"
_DATE = rf"{_WEEKDAY}({_DAY})(?:(?:t|,? +){_CLOCK})?"
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?)?"
_ORDERS = ("dmy", "mdy", "ymd")
_CENTURY_PIVOT = 69  # as strptime has it: 68 is 2068, and 69 is 1969
_STRAY_SHARE = 0.01  # this many dates in another order are typos; more make the order doubtful


class Dates(NamedTuple):
    seconds: Array
    example: str = ""
    formats: Sequence[str] = ()
    """The ways to read the example, if the column does not settle on one."""


def date_cells(shapes: Sequence[Shape]) -> int:
    return _matching(shapes, _DATE)


def clock_cells(shapes: Sequence[Shape]) -> int:
    return _matching(shapes, f"-?{_CLOCK}")


def _matching(shapes: Sequence[Shape], pattern: str) -> int:
    return sum(s.cells for s in shapes if re.fullmatch(pattern, s.example.lower()))


def read_clocks(cells: Cells, source: str) -> Array:
    """Return times of day and durations."""
    fits = f"regexp_full_match(lower(cell), {literal(f'-?{_CLOCK}')})"
    signs = cells.floats(f"CASE WHEN {fits} THEN if(cell LIKE '-%', -1, 1) END", source)
    return signs * _clock_seconds(cells, source)


def _clock_seconds(cells: Cells, source: str) -> Array:
    """Return the time at the end of each cell, in UTC if it has a zone, and 0 if there is none."""

    def part(name: str) -> str:
        return f"coalesce(TRY_CAST(clock.{name} AS DOUBLE), 0)"

    parts = f"regexp_extract(lower(cell), {literal(_CLOCK + '$')}, {_CLOCK_PARTS})"
    hours = f"if(clock.half = '', {part('hours')}, {part('hours')} % 12)"
    local = f"({hours} + if(clock.half = 'pm', 12, 0)) * 60 + {part('minutes')}"
    zone = f"if(clock.side = '-', -1, 1) * ({part('zone_hours')} * 60 + {part('zone_minutes')})"
    seconds = f"({local} - {zone}) * 60 + {part('seconds')}"
    return cells.floats(seconds, f"(SELECT place, {parts} AS clock FROM {source})")


def read_formatted(cells: Cells, source: str, date_format: str) -> Array:
    moment = f"try_strptime(cell, {literal(date_format)})"
    # %Y would take 19 for a year of antiquity.
    return cells.floats(f"CASE WHEN year({moment}) >= 100 THEN epoch({moment}) END", source)


def read_dates(
    cells: Cells, source: str, shapes: Sequence[Shape], date_format: str | None
) -> Dates:
    """Read the days in the order that fits most of them. `date_format` breaks a tie."""
    dated = [s.example for s in shapes if re.fullmatch(_DATE, s.example.lower())]
    if all(re.fullmatch(_ISO, example) for example in dated):
        fits = f"regexp_full_match(cell, {literal(_ISO)})"
        moment = f"CASE WHEN {fits} THEN epoch(TRY_CAST(cell AS TIMESTAMP)) END"
        return Dates(cells.floats(moment, source))

    # A column has few distinct days, however long it is, so Python can read each of them.
    day = f"nullif(regexp_extract(lower(cell), {literal(f'^{_DATE}$')}, 1), '')"
    codes = cells.codes(day, source)
    days = [text for (text,) in cells.query("SELECT DISTINCT key FROM sorted ORDER BY key")]
    present = ~np.isnan(codes)
    indices = codes[present].astype(np.intp)
    uses = np.bincount(indices, minlength=len(days))
    readings = {order: np.array([_midnight(text, order) for text in days]) for order in _ORDERS}
    read = {order: ~np.isnan(seconds) for order, seconds in readings.items()}
    if any(len(_fields(text)) == 2 and not read["ymd"][k] for k, text in enumerate(days)):
        return Dates(np.full(cells.rows, np.nan))  # 2012-13 shows that 2010-11 is no month either

    best = max(_ORDERS, key=lambda order: uses[read[order]].sum())
    differs = {order: read[order] & (readings[order] != readings[best]) for order in _ORDERS}
    rivals = [
        order
        for order in _ORDERS
        if differs[order].any()
        and (
            uses[read[order]].sum() == uses[read[best]].sum()
            or uses[read[order] & ~read[best]].sum() > _STRAY_SHARE * uses.sum()
        )
    ]
    if _order_of(date_format) in (best, *rivals):
        best, rivals = _order_of(date_format), []
    codes[present] = readings[best][indices]
    if any(":" in example for example in dated):
        codes += _clock_seconds(cells, source)
    if not rivals:
        return Dates(codes)
    example = days[differs[rivals[0]].argmax()]
    return Dates(codes, example, [_format_of(example, order) for order in (best, *rivals)])


def _fields(text: str) -> list[str]:
    return re.findall(f"[0-9]+|{_MONTH}", text)


def _midnight(text: str, order: str) -> float:
    """Return the start of a day, taking its fields in `order` unless it shows its own."""
    fields = _fields(text)
    if len(fields) == 2:
        order = "ymd" if fields[0].isdigit() and len(fields[0]) == 4 else "myd"
        fields = [*fields, "1"]
    elif fields[0].isalpha():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1].isalpha():
        order = "dmy"
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    named = [k for k, name in enumerate(_MONTHS, 1) if name.startswith(month)]
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < _CENTURY_PIVOT else 1900
        moment = datetime(century + int(year), named[0] if named else int(month), int(day))
    except ValueError:
        return np.nan
    is_date = len(year) in (2, 4) and len(day) <= 2
    return (moment - EPOCH).total_seconds() if is_date else np.nan


def _order_of(date_format: str | None) -> str:
    return "".join(re.findall("%-?([dmyY])", date_format or "")).lower()


def _format_of(example: str, order: str) -> str:
    letters = iter(order)

    def code(field: re.Match[str]) -> str:
        letter = next(letters)
        return "%Y" if letter == "y" and len(field[0]) == 4 else f"%{letter}"

    return re.sub("[0-9]+", code, example)
