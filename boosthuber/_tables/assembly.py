"""Putting the chosen rows and their features together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from boosthuber._tables.columns import Matrix, counted
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import ChosenRows
from boosthuber._utilities.arrays import Array

_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


class Words(NamedTuple):
    """The cells of a column that hold something, yet were taken as missing."""

    cells: int
    examples: Sequence[str]


def assemble(
    name: str,
    rows: ChosenRows,
    matrix: Matrix,
    words: Mapping[str, Words],
    notes: Sequence[str],
    text_at: Callable[[Array], dict[str, list[str]]],
) -> Dataset:
    parts = [
        f"{counted(found.cells, 'cell')} of {column!r} ({_some(found.examples)})"
        for column, found in words.items()
    ]
    missing = [f"Taken as missing: {'; '.join(parts)}."] if parts else []
    return Dataset(
        name,
        matrix.X,
        rows.labels.values,
        rows.places,
        matrix.features,
        rows.counts,
        target=rows.labels.name,
        time=None if rows.time is None else rows.time.values,
        time_is_date=rows.time is not None and rows.time.kind == "date",
        groups=rows.groups,
        weights=rows.weights,
        missing_words={column: found.cells for column, found in words.items()},
        notes=[*rows.notes, *notes, *missing, *matrix.notes],
        text_at=text_at,
    )


def _some(examples: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(example[:_EXAMPLE_LENGTH] for example in examples))
    return ", ".join(map(repr, distinct[:_EXAMPLES])) + (", ..." if distinct[_EXAMPLES:] else "")
