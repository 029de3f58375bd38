"""From a file's cells to numbers, dates and categories, with an error where that is ambiguous."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boosthuber._tables.datasets import InputError, same_name
from boosthuber._utilities.arrays import Array

if TYPE_CHECKING:
    import duckdb

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n")
_NUMBER_LIKE = (
    r"[-+−(]?\s*\p{Sc}?\s*[-+]?[\d.,'’\pZ]*\d[\d.,'’\pZ]*([eE][-+]?\d+)?"
    r"(\s*(%|\p{Sc})|\s[\pL²³°/]{1,4})?[-)]?"
)
_DOTTED_THOUSANDS = r"-?[1-9]\d{0,2}(\.\d{3})*|0"
# The sniffer knows dates in digits only.
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")


class Spelling(NamedTuple):
    """How the file writes its values, where the user had to say."""

    encoding: str = "utf-8"
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _floats(column: Any) -> Array:
    return np.asarray(np.ma.filled(np.ma.asarray(column, np.float64), np.nan))


class Cells:
    """Reads the labels from the view `file` and features from the table `sample`."""

    def __init__(
        self, database: "duckdb.DuckDBPyConnection", spelling: Spelling, scratch: Path
    ) -> None:
        self._database, self._spelling, self._scratch = database, spelling, scratch
        file = database.view("file")
        self._types = dict(zip(file.columns, map(str, file.types), strict=True))

    def _text(self, column: str) -> str:
        missing = ", ".join(literal(m.lower()) for m in (*_MISSING, *self._spelling.missing))
        text = f"trim({quoted(column)}::VARCHAR)"
        return f"(CASE WHEN lower({text}) NOT IN ({missing}) THEN {text} END)"

    def _number(self, column: str) -> str:
        if self._types[column] != "VARCHAR":
            return f"TRY_CAST({quoted(column)} AS DOUBLE)"
        text, (_, decimal, thousands, *_) = self._text(column), self._spelling
        if thousands:
            pattern = r"\pZ" if thousands.isspace() else rf"\Q{thousands}\E"
            grouped = rf"[-+]?\d{{1,3}}({pattern}\d{{2,3}})*{pattern}\d{{3}}(\D.*)?"
            plain = f"regexp_replace({text}, {literal(pattern)}, '', 'g')"
            text = f"if(regexp_full_match({text}, {literal(grouped)}), {plain}, {text})"
        if decimal == ",":
            text = f"translate({text}, ',.', '.,')"  # a point left over must not pass as decimal
        return f"TRY_CAST({text} AS DOUBLE)"

    def _values(self, expression: str, source: str = "sample") -> Any:
        return self._database.execute(f"SELECT {expression} AS v FROM {source}").fetchnumpy()["v"]

    def labels(self, column: str) -> Array:
        """Return the label of every row in the file, NaN where there is none."""
        text, number = self._text(column), self._number(column)
        # Infinity marks a cell that is present but no number; it is no valid label either.
        marked = f"coalesce({number}, if({text} IS NULL, NULL, 'inf'::DOUBLE))"
        labels = _floats(self._values(marked, "file"))
        if np.isinf(labels).any():
            row = int(np.isinf(labels).argmax())
            (value,) = self._values(text, f"file LIMIT 1 OFFSET {row}")
            if np.isfinite(labels).any() or self._looks_like_a_number(value):
                raise InputError(self._not_a_number(column, value, f" in row {row + 1}"))
            raise InputError(f"the target {column!r} holds text such as {value!r}, not numbers")
        return labels

    def feature(self, column: str) -> Array:
        """Return a column of the sample as floats, or as strings if it holds categories."""
        text = np.asarray(self._values(f"coalesce({self._text(column)}, '')"), object)
        present = text != ""
        if any(same_name(column, name) for name in self._spelling.text):
            return text
        numbers = _floats(self._values(self._number(column)))
        unread = present & np.isnan(numbers)
        if not unread.any():
            self.refuse_dotted_thousands(column)
            return numbers
        if (dates := self._dates(column, text, present)) is not None:
            return dates
        like = self._values(f"regexp_full_match({self._text(column)}, {literal(_NUMBER_LIKE)})")
        if 2 * np.count_nonzero(np.ma.filled(like, False) | ~np.isnan(numbers)) > present.sum():
            message = self._not_a_number(column, text[unread][0], "")
            raise InputError(f"{message}; to use the column as categories, pass --text {column!r}")
        return text

    def _date_formats(self, column: str) -> list[str]:
        """Return the user's format, and those that the sniffer finds in this column by itself."""
        copy, cell = str(self._scratch / "column.csv"), self._text(column)
        self._database.sql(
            f"SELECT DISTINCT {cell} AS v FROM sample WHERE v ~ '.*[0-9].*' ORDER BY v"
        ).to_csv(copy)
        query = "SELECT DateFormat, TimestampFormat FROM sniff_csv(?, delim = ',', header = true)"
        (sniffed,) = self._database.execute(query, [copy]).fetchall()
        return [spelled for spelled in (self._spelling.date_format, *sniffed) if spelled]

    def _dates(self, column: str, text: Array, present: Array) -> Array | None:
        """Return seconds if most cells are dates. Raise if not all are, or they are ambiguous."""
        if 2 * sum(any(map(str.isdigit, value)) for value in text[present]) <= present.sum():
            return None

        def parsed(spelled: str | None) -> Array:
            cell = self._text(column)
            cast = f"TRY_CAST({cell} AS TIMESTAMP)"
            date = f"try_strptime({cell}, {literal(spelled)})" if spelled else cast
            return _floats(self._values(f"epoch({date})"))

        readings = {f: parsed(f) for f in (*self._date_formats(column), None, *_NAMED_MONTHS)}
        spelled = min(readings, key=lambda f: int(np.isnan(readings[f]).sum()))
        seconds = readings[spelled]
        unread = present & np.isnan(seconds)
        if 2 * unread.sum() >= present.sum():
            return None
        if unread.any():
            raise InputError(
                f"column {column!r} holds dates, but cannot read {text[unread][0]!r}; remove that "
                f"row, or pass --date-format, --missing {text[unread][0]!r} or --text {column!r}"
            )
        if spelled and spelled[:2] in ("%d", "%m") and spelled != self._spelling.date_format:
            swapped = re.sub("%[dm]", lambda field: "%m" if field[0] == "%d" else "%d", spelled)
            other = parsed(swapped)
            if (
                "%m" in spelled
                and not np.isnan(other[present]).any()
                and (differ := present & (other != seconds)).any()
            ):
                raise InputError(
                    f"column {column!r} has dates such as {text[differ][0]!r}, which could be "
                    f"day or month first; pass --date-format '{spelled}' or '{swapped}'"
                )
        return seconds

    def refuse_dotted_thousands(self, column: str) -> None:
        """Raise if the column reads like 950 and 1.250, where the point may group thousands."""
        if self._spelling.decimal or self._spelling.thousands or self._types[column] != "VARCHAR":
            return
        text = self._text(column)
        ((fits, mixed, example),) = self._database.execute(f"""
            SELECT bool_and(regexp_full_match({text}, {literal(_DOTTED_THOUSANDS)})),
                bool_or({text} NOT LIKE '%.%' AND {text} <> '0'),
                min({text}) FILTER ({text} LIKE '%.%')
            FROM sample
        """).fetchall()
        if fits and mixed and example:
            raise InputError(
                f"column {column!r} has values such as {example!r}; pass --thousands . if the "
                "point groups thousands, or --decimal . if it is a decimal point"
            )

    def _looks_like_a_number(self, value: str) -> bool:
        query = "SELECT regexp_full_match(?, ?)"
        return bool(self._database.execute(query, [value, _NUMBER_LIKE]).fetchall()[0][0])

    def _not_a_number(self, column: str, value: str, where: str) -> str:
        start = f"column {column!r} holds numbers, but cannot read {value!r}{where}"
        if not self._looks_like_a_number(value):
            return f"{start}; if it stands for a missing value, pass --missing {value!r}"
        marks = [mark for mark in value if not (mark.isalnum() or mark in "+-")]
        if not marks or any(mark not in ".,'’" and not mark.isspace() for mark in marks):
            return f"{start}; save the column as plain numbers, without signs such as % or $"
        if len(set(marks)) > 1:
            return f"{start}; pass --decimal {marks[-1]!r} --thousands {marks[0]!r}"
        if marks == [","]:
            return f"{start}; pass --decimal , for a decimal comma or --thousands , for a separator"
        return f"{start}; pass --thousands {marks[0]!r}"
