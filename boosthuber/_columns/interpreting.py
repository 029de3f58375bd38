"""Deciding whether a column holds numbers, dates or text, and noting what that took."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from boosthuber._columns import dates
from boosthuber._columns.numbers import TRUTH, Notation, NumberFormat
from boosthuber._columns.readings import SAMPLE_ROWS, Cells, Kind, Reading
from boosthuber._columns.spelling import Spelling
from boosthuber._columns.text import MISSING, TYPED_NUMBER, Shape, tidied
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError, counted, option

_FEWEST_NUMBERS = 0.1  # a smaller share of numbers beside one word is a few odd categories
_MOST_CODES = 0.1  # a larger share of cells such as 1_12 or 5 kg makes a column of categories
_WORD_EXAMPLES = 100  # cells in which to look for distinct examples
_BOUNDS = {
    "largest": r"[>≥]=? ?\D{0,4}\d.*|\D{0,4}\d[\d.,]* ?\+",
    "smallest": r"[<≤]=? ?\D{0,4}\d.*",
}


class Column(NamedTuple):
    name: str
    kind: Kind
    values: Array
    """float64: numbers, seconds since 1970 or the codes of categories. NaN is missing."""

    def only(self, places: Array) -> "Column":
        """Return these rows, with the codes of text renumbered to leave no gaps."""
        values = self.values[places]
        if self.kind == "text":
            present = ~np.isnan(values)
            codes = values[present].astype(np.intp)
            values[present] = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        return self._replace(values=values)


class Words(NamedTuple):
    """The cells of a column that hold something, yet were taken as missing."""

    cells: int
    examples: Sequence[str]


class _Survey(NamedTuple):
    """What the text of a column looks like."""

    present: int
    shapes: Sequence[Shape]
    notation: Notation

    @property
    def is_numeric(self) -> bool:
        return 2 * self.notation.readable > self.present

    @property
    def mixture(self) -> str | None:
        """Examples of its units, if it mixes them."""
        if not (self.notation.others and 2 * self.notation.written > self.present):
            return None
        usual = self.notation.example()
        return f"{self.notation.others[0]!r} beside {repr(usual) if usual else 'plain numbers'}"


class Interpreter:
    """Reads columns, and gathers the questions to ask and the notes for the summary.

    A frame has no `spelling`, whose options could answer a question. A feature that can be read
    in two ways then stays text, with a warning.
    """

    def __init__(
        self,
        columns: Mapping[str, Cells],
        spelling: Spelling | None = None,
        semicolons: bool = False,
    ) -> None:
        self._columns, self._semicolons = columns, semicolons
        self._has_options, self._spelling = spelling is not None, spelling or Spelling()
        missing = (tidied(word).lower() for word in self._spelling.missing)
        self._plain = Reading(missing=(*MISSING, *missing))
        self.words: dict[str, Words] = {}
        self.warnings: list[str] = []
        self._questions: dict[str, str] = {}
        self._notations: dict[str, str] = {}
        self._notes: dict[str, str] = {}
        # All are surveyed first, since one column's decimal commas cast doubt on another's points.
        self._surveys = {
            name: self._survey(cells) for name, cells in columns.items() if cells.stored is None
        }
        self._decimal_commas = any(
            s.is_numeric and s.notation.shown_mark() == "," for s in self._surveys.values()
        )

    @property
    def notes(self) -> list[str]:
        read = [f"Read as numbers: {'; '.join(self._notations.values())}."]
        return [*(read if self._notations else []), *self._notes.values()]

    def ask(self) -> None:
        """Raise one error with every open question, if there is any."""
        if self._questions:
            raise InputError(". And ".join(self._questions.values()))

    def feature(self, name: str, places: Array) -> Column | None:
        """Return None for a long table's ids, which would take long to number and say nothing."""
        cells = self._columns[name]
        if len(cells) > 2 * SAMPLE_ROWS and cells.stored is None and self._holds_ids(name):
            self._notes[name] = f"Left out {name!r}, in which each row has a text of its own."
            return None
        reading = self.reading(name)
        values = cells.values(reading)
        self._count_words(name, values, places)
        return Column(name, reading.kind, values).only(places)

    def group(self, name: str) -> Column:
        """Its values are hashes, so that there may be any number of them."""
        values = self._columns[name].values(self._plain._replace(kind="text", categories=None))
        self._count_words(name, values, np.arange(len(values)))
        return Column(name, "text", values)

    def role(self, name: str, role: str) -> Column:
        """Read the target, the time or the weight, none of which can be text."""
        cells = self._columns[name]
        reading = self._told(name, role)
        if reading.kind == "text" or (reading.kind == "date" and role != "time"):
            self._questions[name] = self._unfit(name, reading.kind, role)
            return Column(name, "number", np.arange(float(len(cells))))  # until it is asked
        values = cells.values(reading)
        if self._has_options:  # a file's "inf" is a word among numbers, and so is 1e999
            values[np.isinf(values)] = np.nan
        self._count_words(name, values, np.arange(len(values)))
        if role == "target" and name in self._surveys:
            self._warn_of_bounds(name)
        return Column(name, reading.kind, values)

    def reading(self, name: str) -> Reading:
        """Return that of a feature."""
        cells = self._columns[name]
        if cells.stored == "text":
            return Reading("text", categories=list(cells.distinct()), declared=True)
        if name not in self._spelling.text:
            reading = self._told(name, None)
            if not self._has_options and (doubt := self._questions.pop(name, None)):
                self.warnings.append(f"Taken as categories: {doubt}.")
                self._notations.pop(name, None)
            elif reading.kind != "text":
                return reading
        return self._plain.with_categories(cells.distinct())

    def _holds_ids(self, name: str) -> bool:
        if name in self._spelling.text or self._told(name, None).kind != "text":
            return False
        return max(self._columns[name].sample().values()) == 1

    def _survey(self, cells: Cells) -> _Survey:
        shapes = [Shape(tidied(example), count) for example, count in cells.shapes()]
        blank = sum(s.cells for s in shapes if s.example.lower() in self._plain.missing)
        shapes = [s for s in shapes if s.example.lower() not in self._plain.missing]
        return _Survey(len(cells) - blank, shapes, Notation(shapes, self._spelling))

    def _told(self, name: str, role: str | None) -> Reading:
        """Return the reading that the column's type or text calls for, but for any categories."""
        cells, plain = self._columns[name], self._plain
        if cells.stored == "text" and name not in self._surveys:  # a role, whatever its type
            self._surveys[name] = self._survey(cells)
        if cells.stored != "date" and (date_format := self._dates(name, role)):
            return plain._replace(kind="date", dates=date_format)
        if (survey := self._surveys.get(name)) is None:
            return plain._replace(kind=cells.stored or "number")
        if all(shape.example.lower() in TRUTH for shape in survey.shapes):
            return plain
        if 2 * dates.clock_cells(survey.shapes) > survey.present:
            self._notations[name] = f"the times in {name!r} as seconds"
            return plain._replace(numbers=NumberFormat(clock=True))
        if _holds_numbers(survey, role):
            return plain._replace(numbers=self._numbers(name, survey, role))
        if survey.mixture:
            self._notes[name] = (
                f"Took {name!r} as categories, since it mixes units: {survey.mixture}."
            )
        elif survey.is_numeric:
            self._notes[name] = f"Took {name!r} as categories, since it has codes among numbers."
        return plain._replace(kind="text")

    def _unfit(self, name: str, kind: Kind, role: str) -> str:
        start, survey = f"the {role} {name!r}", self._surveys.get(name)
        if survey and survey.mixture:
            return f"{start} mixes units, as in {survey.mixture}; convert it to one"
        cells = self._columns[name]
        (example,) = cells.texts(np.flatnonzero(cells.filled())[:1]) or [""]
        found = "dates" if kind == "date" else "text"
        wanted = "numbers or dates of a known format" if role == "time" else "numbers"
        return f"{start} holds {found} such as {example!r}, not {wanted}"

    def _dates(self, name: str, role: str | None) -> dates.DateFormat | None:
        """Return how to read the cells if most of them are dates."""
        survey, pattern = self._surveys.get(name), self._spelling.date_format
        is_numeric = survey is None or survey.is_numeric
        looks_dated = bool(survey and 2 * dates.date_cells(survey.shapes) > survey.present)
        looks_dated &= not is_numeric
        if not looks_dated and (not pattern or role in ("target", "weight")):
            return None
        sample = [(tidied(text).lower(), n) for text, n in self._columns[name].sample().items()]
        sample = [(text, n) for text, n in sample if text not in self._plain.missing]
        choices = [dates.Choice(dates.DateFormat(pattern=pattern))] if pattern else []
        choices += [dates.choose_order(sample, pattern)] if looks_dated else []
        counts = [choice.cells_read(sample) for choice in choices]
        best, present = choices[int(np.argmax(counts))], sum(n for _, n in sample)
        # Some prices would pass for dates under a format such as %Y%m%d, but not all of them.
        if 2 * max(counts) <= present or (is_numeric and max(counts) < present):
            return None
        if best.patterns:
            options = " or ".join(option("date-format", spelled) for spelled in best.patterns)
            self._questions[name] = (
                f"column {name!r} has dates such as {best.example!r}, whose day, month and year "
                f"could be in several orders; {self._remedy(options, 'dates', name, role)}"
            )
        return best.format

    def _numbers(self, name: str, survey: _Survey, role: str | None) -> NumberFormat:
        notation = survey.notation
        decimal = notation.decimal_mark(self._decimal_commas, self._semicolons)
        if decimal is None:
            example, mark = notation.doubtful_example()
            options = (
                f"--thousands {mark} if that mark groups thousands or --decimal {mark} if it "
                "starts the decimals"
            )
            self._questions[name] = (
                f"column {name!r} has values such as {example!r}, which can be read in two ways; "
                + self._remedy(options, "numbers", name, role)
            )
        chosen, shown = notation.format(decimal or "."), notation.example()
        if shown is None and decimal == ",":
            shown = survey.shapes[0].example
        if shown is not None and not np.isnan(number := chosen.parser()(shown.lower())):
            shown = shown.removesuffix(TYPED_NUMBER)
            self._notations[name] = f"{shown!r} in {name!r} as {number:.15g}"
        return chosen

    def _remedy(self, options: str, kind: str, name: str, role: str | None) -> str:
        if not self._has_options:
            return f"convert it to {kind}" + ("" if role else ' or to the type "category"')
        return f"pass {options}" + ("" if role else f", or {option('text', name)} for categories")

    def _count_words(self, name: str, values: Array, places: Array) -> None:
        cells, unread = self._columns[name], places[np.isnan(values[places])]
        if len(unread) and name not in self.words and len(words := unread[cells.filled()[unread]]):
            self.words[name] = Words(len(words), cells.texts(words[:_WORD_EXAMPLES]))

    def _warn_of_bounds(self, name: str) -> None:
        """Labels beyond an instrument's range are no random gaps: they are one end of the rest."""
        for end, pattern in _BOUNDS.items():
            if shapes := [
                s for s in self._surveys[name].shapes if re.fullmatch(pattern, s.example)
            ]:
                self.warnings.append(
                    f"The {end} labels were lost, so results lean the other way: {name!r} has "
                    f"{counted(sum(s.cells for s in shapes), 'bound')} such as "
                    f"{shapes[0].example!r}. Replace them with numbers."
                )


def _holds_numbers(survey: _Survey, role: str | None) -> bool:
    present, shapes, notation = survey
    words = [shape for shape in shapes if re.fullmatch("#.*!|[^0-9]*", shape.example)]
    worded = sum(shape.cells for shape in words)
    # A role cannot be read as categories, so there only numbers in other units are an obstacle.
    odd = notation.written - notation.readable if role else present - worded - notation.readable
    if odd > _MOST_CODES * (odd + notation.readable):
        return False
    if len(words) > 1 and not role and all(len(s.example) == 1 for s in shapes if s not in words):
        return False  # grades such as 0, a and b, whose words would all become one
    # One word, however often it occurs, is a way to say "unknown".
    is_mostly_unknown = len(words) == 1 and notation.readable > _FEWEST_NUMBERS * present
    return survey.is_numeric or is_mostly_unknown
