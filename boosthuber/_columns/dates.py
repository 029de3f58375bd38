"""Dates, times of day and durations, as seconds. The patterns here are for text in lower case."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from boosthuber._columns.text import Shape

EPOCH = datetime(1970, 1, 1)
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
    r"|[0-9]{4}[-/ ]?q[1-4]|q[1-4][-/ ]?[0-9]{4}"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?(?:([ap])\.? ?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?"
)
_SIGNED_CLOCK = re.compile(f"-?{_CLOCK}")
_DATE = re.compile(rf"{_WEEKDAY}({_DAY})(?:(?:t|,? +){_CLOCK})?")
# The rest of ISO 8601: an hour alone, a week, or no separators.
_TERSE = re.compile(r"[0-9]{4}(?:-?w[0-9]{2}(?:-?[1-7])?|-?[0-9]{2}-?[0-9]{2}t[0-9][-+:.0-9z]+)")
_ORDERS = ("dmy", "mdy", "ymd")
_CENTURY_PIVOT = 69  # as strptime has it: 68 is 2068, and 69 is 1969
_STRAY_SHARE = 0.01  # this many dates in another order are typos; more make the order doubtful


class DateFormat(NamedTuple):
    order: str | None = ""
    """Of the fields of a day that does not show its own. With None, nothing is a date."""
    pattern: str = ""
    """For `strptime`, in place of the usual spellings."""

    def parser(self) -> Callable[[str], float]:
        """Return a function from a tidied cell to its seconds since 1970 in UTC, or NaN."""
        if self.pattern:
            pattern = self.pattern.replace("%-", "%")
            return partial(_parsed, lambda text: datetime.strptime(text, pattern))
        order = self.order
        midnight = cache(lambda day: math.nan if order is None else _midnight(day, order))

        def parse(text: str) -> float:
            if found := _DATE.fullmatch(text):
                day, *clock = found.groups()
                return midnight(day) + (_seconds(*clock) if clock[0] else 0)
            return _parsed(datetime.fromisoformat, text) if _TERSE.fullmatch(text) else math.nan

        return parse


class Choice(NamedTuple):
    format: DateFormat
    example: str = ""
    patterns: Sequence[str] = ()
    """The ways to read the example, if the column does not settle on one."""

    def cells_read(self, sample: Sequence[tuple[str, int]]) -> int:
        parse = self.format.parser()
        return sum(count for text, count in sample if not math.isnan(parse(text)))


def date_cells(shapes: Sequence[Shape]) -> int:
    return _matching(shapes, _DATE, _TERSE)


def clock_cells(shapes: Sequence[Shape]) -> int:
    return _matching(shapes, _SIGNED_CLOCK)


def _matching(shapes: Sequence[Shape], *patterns: re.Pattern[str]) -> int:
    return sum(s.cells for s in shapes if any(p.fullmatch(s.example.lower()) for p in patterns))


def clock_seconds(text: str) -> float:
    """Return a time of day or a duration, or NaN."""
    found = _SIGNED_CLOCK.fullmatch(text)
    return (-1 if text[0] == "-" else 1) * _seconds(*found.groups()) if found else math.nan


def _seconds(*clock: str) -> float:
    """Return the time that the groups of `_CLOCK` give, in UTC if it has a zone."""
    hours, minutes, seconds, half, side, zone_hours, zone_minutes = clock
    local = 60 * (int(hours) % 12 + 12 * (half == "p") if half else int(hours)) + int(minutes)
    zone = int(side + "1") * (60 * int(zone_hours) + int(zone_minutes or 0)) if side else 0
    return 60 * (local - zone) + float(seconds or 0)


def _parsed(parse: Callable[[str], datetime], text: str) -> float:
    try:
        moment = parse(text.upper())
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def choose_order(sample: Sequence[tuple[str, int]], pattern: str | None) -> Choice:
    """Return the order of fields that fits most of these cells. The user's pattern breaks a tie."""
    counts = Counter[str]()
    for text, count in sample:
        if found := _DATE.fullmatch(text):
            counts[found[1]] += count
    days = sorted(counts)
    uses = np.array([counts[day] for day in days])
    readings = {order: np.array([_midnight(text, order) for text in days]) for order in _ORDERS}
    read = {order: ~np.isnan(seconds) for order, seconds in readings.items()}
    if any(len(_fields(text)) == 2 and not read["ymd"][k] for k, text in enumerate(days)):
        return Choice(DateFormat(None))  # 2012-13 shows that 2010-11 is no month either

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
    if _order_of(pattern) in (best, *rivals):
        return Choice(DateFormat(_order_of(pattern)))
    if not rivals:  # if no cell needed an order, a later one that does must not be guessed
        needed = any(
            math.isnan(_midnight(day, "")) for day, ok in zip(days, read[best], strict=True) if ok
        )
        return Choice(DateFormat(best if needed else ""))
    example = days[differs[rivals[0]].argmax()]
    patterns = [_format_of(example, order) for order in (best, *rivals)]
    return Choice(DateFormat(best), example, patterns)


def _fields(text: str) -> list[str]:
    return re.findall(f"[0-9]+|{_MONTH}", text)


def _midnight(text: str, order: str) -> float:
    """Return the start of a day, taking its fields in `order` unless it shows its own."""
    fields = _fields(re.sub("q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", text))
    if len(fields) == 2:
        order = "ymd" if fields[0].isdigit() and len(fields[0]) == 4 else "myd"
        fields = [*fields, "1"]
    elif fields[0].isalpha():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1].isalpha():
        order = "dmy"
    elif not order:
        return math.nan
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
