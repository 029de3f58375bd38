"""The comparison's errors as tables."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from boosthuber._boosters.registry import BOOSTER_NAMES
from boosthuber._charts.bars import Standing
from boosthuber._comparison.goals import ON_ALL, TITLES
from boosthuber._comparison.models import BUILT_INS, PRESCIENT
from boosthuber._comparison.results import CLEAN, Cell, Contender, Study
from boosthuber._reports.tables import Entry, Heading, Table
from boosthuber._utilities.messages import amount

_EFFORT = {"rounds": "{:.0f}", "seconds": "{:.2f}"}
_AS_A_FACTOR = 3  # times the best error, from which a percentage is hard to read
_MOST_COLUMNS = 8  # of errors, beside the methods' names on a screen of 80


class _Column(NamedTuple):
    title: str
    cell: Cell
    figure: str
    with_margin: bool = False


def method_name(method: str) -> str:
    return f"built-in {method}" if method in BUILT_INS else method


def legend(studies: Sequence[Study], margins: bool = False) -> str:
    parts = ["* the best in its column; other errors are relative to it."]
    if len(studies[0].splits) > 1 and (margins or not _fits_one_table(studies)):
        parts.append("± 95% interval, paired over the splits.")
    if studies[0].leaves_out:
        parts.append("All: with the labels that have a named fault.")
    if studies[0].goal.name == "mean":
        parts.append("Total: predicted over true.")
    if isinstance(studies[0].goal.name, float):
        parts.append("Coverage: the share of test labels at or below the prediction.")
    if studies[0].injected:
        parts.append("Prescient: the best built-in without the spoiled rows.")
    return " ".join(parts)


def _fits_one_table(studies: Sequence[Study]) -> bool:
    """Whether these are the examples, with so few faults that all fits side by side."""
    first = studies[0]
    columns = len(studies) * len(first.boosters) * (1 + len(first.injected))
    return first.data.example and columns <= _MOST_COLUMNS


def error_tables(studies: Sequence[Study], margins: bool = False) -> Iterator[Table]:
    cells, goal = studies[0].injected, studies[0].goal
    if _fits_one_table(studies):
        yield _side_by_side(studies, margins)
        return
    as_they_are = [_Column(TITLES[name], CLEAN, name, True) for name in goal.figures]
    effort = [_Column(name, CLEAN, name) for name in _EFFORT]
    if studies[0].leaves_out:
        beside = goal.figures if goal.name == "mean" else [goal.error]
        as_they_are += [
            _Column(f"{TITLES[name]}, all", CLEAN, name + ON_ALL, True) for name in beside
        ]
        effort = effort if margins else []  # a terminal has no room for both
    yield _stacked("The labels as they are", studies, as_they_are + effort)
    by_share = [list(same) for _, same in groupby(cells, key=lambda cell: cell.share)]
    for shown in [cells] if 0 < len(cells) < _MOST_COLUMNS and not margins else by_share:
        columns = [_Column(cell.corruption, cell, goal.error, margins) for cell in shown]
        table = _stacked(f"Test {TITLES[goal.error]} with spoiled rows", studies, columns)
        shares = [Heading(share, len(list(same))) for share, same in groupby(shown, _share)]
        yield table._replace(headings=[shares])


def _share(cell: Cell) -> str:
    return f"{100 * cell.share:g}%"


def _methods(studies: Sequence[Study], cells: Sequence[Cell]) -> list[str]:
    """Return the built-ins, then ours, then the prescient model."""
    found = dict.fromkeys(c.method for s in studies for cell in cells for c in s.figures(cell))
    return [m for m in BUILT_INS if m in found] + [m for m in found if m not in BUILT_INS]


def _side_by_side(studies: Sequence[Study], margins: bool) -> Table:
    cells, error = [CLEAN, *studies[0].injected], studies[0].goal.error
    methods = _methods(studies, cells)
    header, columns = ["method"], [[Entry(method_name(method)) for method in methods]]
    for study in studies:
        for booster in study.boosters:
            for cell in cells:
                header.append("clean" if cell == CLEAN else cell.corruption)
                columns.append(
                    _entries(study, booster, methods, _Column("", cell, error, margins), alone=True)
                )
    faults = " or ".join(
        f"{_share(cell)} of them spoiled by {cell.corruption!r}" for cell in cells[1:]
    )
    title = f"Test {TITLES[error]}, trained on clean rows" + (
        f" and with {faults}" if faults else ""
    )
    boosters = [Heading(BOOSTER_NAMES[booster], len(cells)) for booster in studies[0].boosters]
    tables = [Heading(study.data.name, len(cells) * len(boosters)) for study in studies]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Table(title, header, [rows], frozenset({0}), [tables, boosters * len(studies)])


def _stacked(title: str, studies: Sequence[Study], columns: list[_Column]) -> Table:
    sections = []
    for study in studies:
        methods = _methods([study], [column.cell for column in columns])
        for booster in study.boosters:
            heading = [study.data.name] * (len(studies) > 1) + [BOOSTER_NAMES[booster]]
            heading += [""] * (len(methods) - len(heading))
            names = [list(map(Entry, heading)), [Entry(method_name(m)) for m in methods]]
            entries = [_entries(study, booster, methods, column) for column in columns]
            sections.append([list(row) for row in zip(*names, *entries, strict=True)])
    return Table(title, ["", "method", *(c.title for c in columns)], sections, frozenset({0, 1}))


def _entries(
    study: Study, booster: str, methods: list[str], column: _Column, alone: bool = False
) -> list[Entry]:
    """An error is shown beside the best of all boosters, or of this one `alone`."""
    cell, name = column.cell, column.figure
    values = study.figures(cell, name)
    ideal = {"total": 1, "coverage": study.goal.name}.get(name.removesuffix(ON_ALL))

    def entry(contender: Contender) -> Entry:
        value = values[contender]
        if form := _EFFORT.get(name):
            return Entry(form.format(value))
        if ideal is not None:
            nearest = min(values.values(), key=lambda each: abs(each - float(ideal)))
            return Entry(
                f"{value:.3f}" if abs(value) < _AS_A_FACTOR else amount(value, 3), value == nearest
            )
        if contender == (best := study.best(cell, name, booster if alone else None)):
            return Entry(amount(value, 4), best=True)
        return Entry(_relative(*study.excess(contender, best, cell, name), column.with_margin))

    contenders = (Contender(booster, method) for method in methods)
    return [entry(contender) if contender in values else Entry("") for contender in contenders]


def standings(studies: Sequence[Study], study: Study, booster: str) -> dict[str, list[Standing]]:
    """Return the booster's errors under each fault, relative to the same best as in the tables."""
    cells, error = [CLEAN, *study.injected], study.goal.error
    methods, alone = _methods([study], cells), _fits_one_table(studies)

    def standing(cell: Cell, method: str) -> Standing:
        contender, name = Contender(booster, method), method_name(method)
        side = "built-in" if method in BUILT_INS else PRESCIENT if method == PRESCIENT else "ours"
        if contender not in study.figures(cell, error):
            return Standing(name, side, math.nan, math.nan, "")
        if contender == (best := study.best(cell, error, booster if alone else None)):
            return Standing(name, side, 0.0, math.nan, "best")
        excess, margin = study.excess(contender, best, cell, error)
        return Standing(name, side, excess, margin, _relative(excess, margin, with_margin=False))

    return {
        "as they are" if cell == CLEAN else f"{_share(cell)} {cell.corruption}": [
            standing(cell, method) for method in methods
        ]
        for cell in cells
    }


def _relative(excess: float, margin: float, with_margin: bool) -> str:
    """Return words such as "+3.2% ± 1.1" and "14× ± 2"."""
    if 1 + excess >= _AS_A_FACTOR:
        text, noise = f"{amount(1 + excess, 2)}×", amount(margin, 1)
    else:
        decimals = int(abs(excess) < 0.1)
        text, noise = f"{excess:+.{decimals}%}", f"{100 * margin:.{decimals}f}"
    return f"{text} ± {noise}" if with_margin and math.isfinite(margin) else text
