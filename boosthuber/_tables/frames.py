"""Reading a frame, an array or a sparse matrix into a `Dataset`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from boosthuber._columns.encoder import Refusals, is_plain
from boosthuber._columns.frames import FrameCells, Table, one_per_row
from boosthuber._columns.interpreting import Interpreter
from boosthuber._columns.names import distinct_names, feature_columns, named_roles
from boosthuber._columns.selection import as_table, role_values
from boosthuber._estimation.features import take_rows
from boosthuber._tables.assembly import Layout, assemble, read_roles
from boosthuber._tables.datasets import FEWEST_ROWS, Dataset
from boosthuber._tables.rows import choose_rows, is_placeholder
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError


def from_arrays(
    X: Any,
    y: Any,
    drop: Sequence[Any] = (),
    *,
    time: Any = None,
    group: Any = None,
    weight: Any = None,
    missing_labels: Sequence[float] = (),
    fewest_rows: int = FEWEST_ROWS,
) -> Dataset:
    """Read a pandas, Polars or Arrow table, a sparse matrix, or anything NumPy takes for a table.

    `time`, `group` and `weight` each name a column of `X` or hold a value for every row.
    """
    X, y, time, group, weight = map(_computed, (X, y, time, group, weight))
    table, given = Table(X), {"time": time, "group": group, "weight": weight}
    named = named_roles(table.names, given)
    kept = feature_columns(table.names, drop, [named.get("group"), named.get("weight")])
    columns = {table.names[k]: table.cells(k) for k in sorted({*kept, *named.values()})}
    apart = {}
    for role, values in ({"target": y} | given).items():
        if role not in named and (values is not None or role == "target"):
            name = "y" if role == "target" else role
            apart[role] = distinct_names([*table.names, name])[-1]
            columns[apart[role]] = FrameCells(_per_row(values, name, table.rows), name)

    def unwanted(labels: Array) -> Mapping[str, Array]:
        return {"placeholder": is_placeholder(labels, missing_labels)} if missing_labels else {}

    layout = Layout.of(table.names, kept, named)._replace(apart=apart)
    shown = {name: columns.get(name) or table.cells(k) for k, name in enumerate(table.names)}
    shown |= {name: columns[name] for role, name in apart.items() if role in ("target", "group")}
    text_at = partial(_texts, shown)
    data = assemble("data", Interpreter(columns), layout, unwanted, fewest_rows, [], text_at)
    return replace(
        data, is_plain=is_plain(X) and set(Refusals().characters).isdisjoint("".join(table.names))
    )


def from_new_rows(X: Any, y: Any, weight: Any, encode: Callable[[Any], Any]) -> Dataset:
    """Read rows for a fitted model, which knows how to `encode` their features."""
    X, y, weight = as_table(_computed(X)), _computed(y), _computed(weight)
    matrix, weight = encode(X), role_values(X, {"weight": weight})["weight"]
    given = {"target": ("y", y)} | ({} if weight is None else {"weight": ("weight", weight)})
    columns = {
        name: FrameCells(_per_row(values, name, matrix.shape[0]), name)
        for name, values in given.values()
    }
    reader = Interpreter(columns)
    roles = read_roles(reader, {role: name for role, (name, _) in given.items()})
    reader.ask()
    rows = choose_rows(roles, {}, fewest_rows=0)

    def text_at(places: Array) -> dict[str, list[str]]:
        table = Table(X)
        cells = [*map(table.cells, range(len(table.names))), columns["y"]]
        return _texts(dict(zip(distinct_names([*table.names, "y"]), cells, strict=True)), places)

    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
    return Dataset(
        "data",
        take_rows(matrix, rows.places),
        rows.labels.values,
        rows.places,
        (),
        rows.counts,
        weights=rows.weights,
        notes=[*rows.notes, *reader.notes],
        warnings=reader.warnings,
        text_at=text_at,
    )


def _computed(values: Any) -> Any:
    return values.compute() if hasattr(values, "__dask_graph__") else values


def _per_row(values: Any, name: str, rows: int) -> Any:
    column = one_per_row(values)
    if (shape := getattr(column, "shape", None)) is None:
        shape = (len(column),)
    if shape != (rows,):
        raise InputError(
            f"{name} must have a value for each of X's {rows:,} rows; got shape {shape}"
        )
    return column


def _texts(columns: Mapping[str, FrameCells], places: Array) -> dict[str, list[str]]:
    return {name: cells.texts(places) for name, cells in columns.items()}
