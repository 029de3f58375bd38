"""Putting a file's or a frame's chosen rows and their features together."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from boosthuber._columns.interpreting import Interpreter
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.matrix import feature_matrix
from boosthuber._tables.rows import Roles, choose_rows
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError, counted

_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


class Layout(NamedTuple):
    """What each column is for, by its name."""

    features: Sequence[str]
    roles: Mapping[str, str]
    unused: Sequence[str]
    apart: Mapping[str, str] = {}
    """The roles whose values were given beside the table."""

    @classmethod
    def of(cls, names: Sequence[str], features: list[int], roles: Mapping[str, int]) -> "Layout":
        used = {*features, *roles.values()}
        return cls(
            [names[k] for k in features],
            {role: names[k] for role, k in roles.items()},
            [name for k, name in enumerate(names) if k not in used],
        )


def read_roles(reader: Interpreter, names: Mapping[str, str]) -> Roles:
    read = {
        role: reader.group(name) if role == "group" else reader.role(name, role)
        for role, name in names.items()
    }
    return Roles(read.pop("target"), **read)


def assemble(
    name: str,
    reader: Interpreter,
    layout: Layout,
    unwanted: Callable[[Array], Mapping[str, Array]],
    fewest_rows: int,
    notes: Sequence[str],
    text_at: Callable[[Array], dict[str, list[str]]],
) -> Dataset:
    """`unwanted` takes the labels, and returns masks under the names that `RowCounts` has."""
    roles = read_roles(reader, {**layout.roles, **layout.apart})
    try:
        rows = choose_rows(roles, unwanted(roles.labels.values), fewest_rows)
        del roles  # on millions of rows, the features need their room
        known = {layout.roles.get("time"): rows.time}
        columns = (known.get(name) or reader.feature(name, rows.places) for name in layout.features)
        matrix = feature_matrix(filter(None, columns), len(rows.places), len(layout.features))
    except InputError:
        reader.ask()  # an open question may be the cause
        raise
    reader.ask()
    words = reader.words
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
        group_name={**layout.roles, **layout.apart}.get("group", "group"),
        weights=rows.weights,
        missing_words={column: found.cells for column, found in words.items()},
        notes=[*rows.notes, *notes, *reader.notes, *missing, *matrix.notes],
        warnings=reader.warnings,
        roles=layout.roles,
        unused=layout.unused,
        text_at=text_at,
    )


def _some(examples: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(example[:_EXAMPLE_LENGTH] for example in examples))
    return ", ".join(map(repr, distinct[:_EXAMPLES])) + (", ..." if distinct[_EXAMPLES:] else "")
