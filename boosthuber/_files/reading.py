"""Reading a CSV, TSV, Parquet or xlsx file into a `Dataset`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from boosthuber._columns.interpreting import Interpreter
from boosthuber._columns.names import feature_columns, find_column
from boosthuber._columns.numbers import PLAIN
from boosthuber._columns.spelling import Spelling
from boosthuber._files.cells import FileCells, Store, Table, literal
from boosthuber._files.delimited import Delimited
from boosthuber._files.footers import blank_rows, total_rows
from boosthuber._files.parquet import Parquet
from boosthuber._files.workbook import Workbook
from boosthuber._tables.assembly import Layout, assemble
from boosthuber._tables.datasets import FEWEST_ROWS, Dataset
from boosthuber._tables.rows import is_placeholder
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import InputError, counted

_Source = Delimited | Parquet | Workbook


def read_file(
    path: Path,
    target: str | None,
    drop: Sequence[str] = (),
    spelling: Spelling | None = None,
    *,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    missing_labels: Sequence[str | float] = (),
    fewest_rows: int = FEWEST_ROWS,
) -> Dataset:
    """Read a file. Columns are named in any letter case."""
    spelling = spelling or Spelling()
    try:
        source = _open(path, target or "", spelling.encoding)
        named = _find_roles(source.names, target=target, time=time, group=group, weight=weight)
        taken = [position for role, position in named.items() if role != "time"]
        features = feature_columns(source.names, drop, taken)
        names = source.names
        as_text = [names[find_column(name, names, "for --text")] for name in spelling.text]
        store = Store(names, source.buffer_bytes if isinstance(source, Parquet) else 0)
        with store.connect() as database:
            notes = _header_notes(source) + source.load(database, store.folder, named["target"])
            table = Table(database)
            columns = {names[k]: FileCells(table, k) for k in sorted({*features, *named.values()})}
            return assemble(
                path.name,
                Interpreter(columns, replace(spelling, text=as_text), source.separator == ";"),
                Layout.of(names, features, named),
                lambda labels: _unwanted(table, named["target"], labels, missing_labels),
                fewest_rows,
                notes,
                store.text_at,
            )
    except duckdb.Error as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from error


def _open(path: Path, target: str, encoding: str) -> _Source:
    """Read no more than it takes to name the columns."""
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return Workbook(path, target)
    if path.suffix.lower() in (".parquet", ".pq"):
        return Parquet(path)
    return Delimited(path, target, encoding)


def _find_roles(names: Sequence[str], **given: str | None) -> dict[str, int]:
    if given["target"] is None:
        raise InputError(f"name the labels with --target; the columns are {str(names)[1:-1]}")
    named = {
        role: find_column(name, names, f"the {role}")
        for role, name in given.items()
        if name is not None
    }
    for role, position in named.items():
        if role != "target" and position == named["target"]:
            raise InputError(f"{names[position]!r} cannot be both the target and the {role}")
    return named


def _header_notes(source: _Source) -> list[str]:
    notes = [f"Skipped {counted(source.above, 'line')} above the header."] if source.above else []
    repeats = [
        repr(name)
        for name, cell in zip(source.names, source.header, strict=True)
        if cell.strip() and name.split() != cell.split()
    ]
    if repeats:
        notes.append(f"Numbered the columns that repeat a name: {', '.join(repeats)}.")
    return notes


def _unwanted(
    table: Table, target: int, labels: Array, missing_labels: Sequence[str | float]
) -> dict[str, Array]:
    masks = {"blank": blank_rows(table, labels), "totals": total_rows(table, labels)}
    if texts := [str(value).strip() for value in missing_labels]:
        numbers = [float(text) for text in texts if re.fullmatch(PLAIN, text)]
        words = ", ".join(literal(text.lower()) for text in texts)
        as_written = table.where(f"lower(trim(c{target}::VARCHAR)) IN ({words})")
        masks["placeholder"] = as_written | is_placeholder(labels, numbers)
    return masks
