"""Deciding whether a column holds numbers, dates or text, and noting what that took."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import duckdb
import numpy as np

from boosthuber._files import dates
from boosthuber._files.cells import Cells, literal
from boosthuber._files.numbers import DOTTED_THOUSANDS, PLAIN, Notation, Shape
from boosthuber._files.spelling import Spelling, option
from boosthuber._tables.assembly import Words
from boosthuber._tables.columns import MISSING, Column
from boosthuber._tables.datasets import InputError, Kind
from boosthuber._tables.names import find_column
from boosthuber._utilities.arrays import Array

_MOST_SHAPES = 2000  # numbers and dates have a few dozen; the rest can only be text
_SHAPE_LENGTH = 60  # longer than any number or date
_FEWEST_NUMBERS = 0.1  # a smaller share of numbers beside one word is a few odd categories
_MOST_CODES = 0.1  # a larger share of cells such as 1_12 or 5 kg makes a column of categories
_WORD_EXAMPLES = 100  # cells in which to look for distinct examples


class _Survey(NamedTuple):
    """What the text of a column looks like. Plain numbers need no shapes."""

    present: int
    shapes: Sequence[Shape] = ()
    notation: Notation | None = None


class Interpreter:
    """Reads columns, and gathers the questions to ask and the notes for the summary."""

    def __init__(
        self,
        cells: Cells,
        names: Sequence[str],
        positions: Iterable[int],
        spelling: Spelling,
        semicolons: bool,
    ) -> None:
        self._names, self._spelling, self._semicolons = names, spelling, semicolons
        self._missing = (*MISSING, *spelling.missing)
        self._as_text = {find_column(name, names, "for --text") for name in spelling.text}
        self.words: dict[str, Words] = {}
        self._questions: dict[str, str] = {}
        self._notations: dict[str, str] = {}
        self._notes: dict[str, str] = {}
        if spelling.date_format:
            try:
                cells.query(f"SELECT try_strptime('', {literal(spelling.date_format)})")
            except duckdb.Error:
                raise InputError(f"cannot use the date format {spelling.date_format!r}") from None
        # All are surveyed first, since one column's decimal commas cast doubt on another's points.
        self._surveys = {
            k: self._survey(cells, k) for k in positions if cells.types[k] == "VARCHAR"
        }
        self._decimal_commas = any(
            s.notation and 2 * s.notation.readable > s.present and s.notation.shown_mark() == ","
            for s in self._surveys.values()
        )

    @property
    def notes(self) -> list[str]:
        read = [f"Read as numbers: {'; '.join(self._notations.values())}."]
        return [*(read if self._notations else []), *self._notes.values()]

    def ask(self) -> None:
        """Raise one error with every open question, if there is any."""
        if self._questions:
            raise InputError(". And ".join(self._questions.values()))

    def _survey(self, cells: Cells, position: int) -> _Survey:
        source = cells.tidied(position, self._missing)
        ((present, plain, dotted, doubtful),) = cells.query(f"""
            SELECT count(cell), count(*) FILTER (regexp_full_match(cell, {literal(PLAIN)})),
                count(*) FILTER (cell LIKE '%.%' AND cell NOT LIKE '%E%'),
                count(*) FILTER (regexp_full_match(cell, {literal(DOTTED_THOUSANDS)}))
            FROM {source}
        """)
        if plain == present and 2 * doubtful <= dotted:
            return _Survey(present)
        # A leading zero matters, since 0,125 cannot be a thousands separator's work.
        found = cells.query(f"""
            SELECT min(cell[:{_SHAPE_LENGTH}]) AS example, count(*) AS cells
            FROM {source} WHERE cell IS NOT NULL
            GROUP BY hash(translate(cell[:{_SHAPE_LENGTH}], '123456789', '000000000')),
                regexp_matches(cell, '^\\D*0')
            ORDER BY cells DESC, example LIMIT {_MOST_SHAPES}
        """)
        shapes = [Shape(*shape) for shape in found]
        return _Survey(present, shapes, Notation(shapes, self._spelling))

    def feature(self, cells: Cells, position: int, places: Array) -> Column:
        as_text = position in self._as_text
        column = self._text(cells, position) if as_text else self._read(cells, position, None)
        self._count_words(cells, position, column.values, places)
        return column.only(places)

    def group(self, cells: Cells, position: int) -> Column:
        column = self._text(cells, position)
        self._count_words(cells, position, column.values, np.arange(cells.rows))
        return column

    def role(self, cells: Cells, position: int, role: str) -> Column:
        """Read the target, the time or the weight, none of which can be text."""
        column = self._read(cells, position, role)
        if column.kind == "text" or (column.kind == "date" and role != "time"):
            self._questions[column.name] = self._unfit(cells, position, column, role)
            return column._replace(values=np.arange(float(cells.rows)))  # until it is asked
        values = np.where(np.isinf(column.values), np.nan, column.values)
        self._count_words(cells, position, values, np.arange(cells.rows))
        return column._replace(values=values)

    def _unfit(self, cells: Cells, position: int, column: Column, role: str) -> str:
        start = f"the {role} {column.name!r}"
        survey = self._surveys.get(position)
        if survey and survey.notation and _has_mixed_units(survey.notation, survey.present):
            return f"{start} mixes units, as in {_mixture(survey.notation)}; convert it to one"
        (example,) = cells.text(position, np.flatnonzero(~np.isnan(column.values))[:1]) or [""]
        found = "dates" if column.kind == "date" else "text"
        wanted = "numbers or dates of a known format" if role == "time" else "numbers"
        return f"{start} holds {found} such as {example!r}, not {wanted}"

    def _read(self, cells: Cells, position: int, role: str | None) -> Column:
        name = self._names[position]
        if position not in self._surveys:
            return self._typed(cells, position, role)
        source, survey = cells.tidied(position, self._missing), self._surveys[position]
        if (seconds := self._dates(cells, position, role)) is not None:
            return Column(name, "date", seconds)
        if survey.notation is None:
            return Column(name, "number", cells.floats("TRY_CAST(cell AS DOUBLE)", source))
        if 2 * dates.clock_cells(survey.shapes) > survey.present:
            self._notations[name] = f"the times in {name!r} as seconds"
            return Column(name, "number", dates.read_clocks(cells, source))
        if _holds_numbers(survey.shapes, survey.notation, survey.present, role):
            return Column(name, "number", self._numbers(cells, position, survey.notation, role))
        if _has_mixed_units(survey.notation, survey.present):
            mixture = _mixture(survey.notation)
            self._notes[name] = f"Took {name!r} as categories, since it mixes units: {mixture}."
        elif 2 * survey.notation.readable > survey.present:
            self._notes[name] = f"Took {name!r} as categories, since it has codes among numbers."
        return self._text(cells, position)

    def _typed(self, cells: Cells, position: int, role: str | None) -> Column:
        stored, cell = cells.types[position], f"c{position}"
        if re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)", stored):
            value = cell
            if (seconds := self._dates(cells, position, role)) is not None:
                return Column(self._names[position], "date", seconds)
        elif stored == "BOOLEAN":
            value = cell
        elif re.fullmatch(r"DATE|TIME[A-Z_ ]*|INTERVAL", stored):
            value = f"epoch({cell})"
        else:
            return self._text(cells, position)
        if self._spelling.missing:
            words = ", ".join(literal(word) for word in self._spelling.missing)
            numbers = ", ".join(f"TRY_CAST({literal(w)} AS DOUBLE)" for w in self._spelling.missing)
            listed = f"{cell}::VARCHAR IN ({words}) OR {value}::DOUBLE IN ({numbers})"
            value = f"if({listed}, NULL, {value})"
        kind: Kind = "date" if stored.startswith(("DATE", "TIMESTAMP")) else "number"
        return Column(self._names[position], kind, cells.floats(value))

    def _text(self, cells: Cells, position: int) -> Column:
        # Sorting whole reviews or descriptions would not fit in memory.
        start = f"lower(cell[:{_SHAPE_LENGTH}])"
        key = f"if(length(cell) > {_SHAPE_LENGTH}, {start} || hash(lower(cell)), lower(cell))"
        codes = cells.codes(key, cells.tidied(position, self._missing))
        return Column(self._names[position], "text", codes)

    def _dates(self, cells: Cells, position: int, role: str | None) -> Array | None:
        """Return seconds if most cells are dates."""
        name, date_format = self._names[position], self._spelling.date_format
        survey = self._surveys.get(position, _Survey(0))
        is_numeric = survey.notation is None or 2 * survey.notation.readable > survey.present
        looks_dated = not is_numeric and 2 * dates.date_cells(survey.shapes) > survey.present
        if not looks_dated and (not date_format or role in ("target", "weight")):
            return None
        source, readings = cells.tidied(position, self._missing), []
        if date_format:
            readings.append(dates.Dates(dates.read_formatted(cells, source, date_format)))
        if looks_dated:
            readings.append(dates.read_dates(cells, source, survey.shapes, date_format))
        counts = [np.count_nonzero(~np.isnan(reading.seconds)) for reading in readings]
        best, present = readings[int(np.argmax(counts))], cells.where("cell NOTNULL", source).sum()
        # Some prices would pass for dates under a format such as %Y%m%d, but not all of them.
        if 2 * max(counts) <= present or (is_numeric and max(counts) < present):
            return None
        if best.formats:
            options = " or ".join(option("date-format", spelled) for spelled in best.formats)
            self._questions[name] = (
                f"column {name!r} has dates such as {best.example!r}, whose day, month and year "
                f"could be in several orders; pass {options}{_or_text(name, role)}"
            )
        return best.seconds

    def _numbers(self, cells: Cells, position: int, notation: Notation, role: str | None) -> Array:
        name = self._names[position]
        decimal = notation.decimal_mark(self._decimal_commas, self._semicolons)
        if decimal is None:
            example, mark = notation.doubtful_example()
            self._questions[name] = (
                f"column {name!r} has values such as {example!r}; pass --thousands {mark} if that "
                f"mark groups thousands or --decimal {mark} if it starts the decimals"
                + _or_text(name, role)
            )
        value = notation.value(decimal or ".")
        shown = notation.example()
        if shown is None and decimal == ",":
            shown = self._surveys[position].shapes[0].example
        if shown is not None:
            ((number,),) = cells.query(f"SELECT {value} FROM (SELECT {literal(shown)} AS cell)")
            if number is not None:
                self._notations[name] = f"{shown!r} in {name!r} as {number:.15g}"
        return cells.floats(value, cells.tidied(position, self._missing))

    def _count_words(self, cells: Cells, position: int, values: Array, places: Array) -> None:
        name, unread = self._names[position], places[np.isnan(values[places])]
        if len(unread) and name not in self.words:
            filled = cells.where("cell NOTNULL", cells.tidied(position, [""]))
            if len(words := unread[filled[unread]]):
                self.words[name] = Words(len(words), cells.text(position, words[:_WORD_EXAMPLES]))


def _holds_numbers(
    shapes: Sequence[Shape], notation: Notation, present: int, role: str | None
) -> bool:
    words = [shape for shape in shapes if re.fullmatch("#.*!|[^0-9]*", shape.example)]
    worded = sum(shape.cells for shape in words)
    # A role cannot be read as categories, so there only numbers in other units are an obstacle.
    odd = notation.written - notation.readable if role else present - worded - notation.readable
    if odd > _MOST_CODES * (odd + notation.readable):
        return False
    # One word, however often it occurs, is a way to say "unknown".
    is_mostly_unknown = len(words) == 1 and notation.readable > _FEWEST_NUMBERS * present
    return 2 * notation.readable > present or is_mostly_unknown


def _has_mixed_units(notation: Notation, present: int) -> bool:
    return bool(notation.others) and 2 * notation.written > present


def _mixture(notation: Notation) -> str:
    usual = notation.example()
    return f"{notation.others[0]!r} beside {repr(usual) if usual else 'plain numbers'}"


def _or_text(name: str, role: str | None) -> str:
    return "" if role else f", or {option('text', name)} for categories"
