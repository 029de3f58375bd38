"""Reading a CSV, TSV, Parquet or xlsx file into a `Dataset`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from boosthuber._files.cells import Cells, Store, literal
from boosthuber._files.delimited import Delimited
from boosthuber._files.footers import blank_rows, total_rows
from boosthuber._files.interpreting import Interpreter
from boosthuber._files.numbers import PLAIN
from boosthuber._files.parquet import Parquet
from boosthuber._files.spelling import Spelling
from boosthuber._files.workbook import Workbook
from boosthuber._tables.assembly import assemble
from boosthuber._tables.columns import counted, feature_matrix
from boosthuber._tables.datasets import FEWEST_ROWS, Dataset, InputError
from boosthuber._tables.names import feature_columns, find_column
from boosthuber._tables.rows import Roles, choose_rows, is_placeholder
from boosthuber._utilities.arrays import Array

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
        store = Store(source.names, source.buffer_bytes if isinstance(source, Parquet) else 0)
        with store.connect() as database:
            notes = _header_notes(source) + source.load(database, store.folder, named["target"])
            cells = Cells(database)
            wanted = {*features, *named.values()}
            reader = Interpreter(cells, source.names, wanted, spelling, source.separator == ";")
            roles = _read_roles(reader, cells, named)
            unwanted = _unwanted(cells, named["target"], roles.labels.values, missing_labels)
            try:
                rows = choose_rows(roles, unwanted, fewest_rows)
                places = rows.places
                del roles, unwanted  # on millions of rows, the features need their room
                known = {named.get("time"): rows.time}
                columns = (known.get(k) or reader.feature(cells, k, places) for k in features)
                matrix = feature_matrix(columns, len(places), len(features))
            except InputError:
                reader.ask()  # an open question may be the cause
                raise
            reader.ask()
    except duckdb.Error as error:
        raise InputError(f"cannot read {path}: {str(error).splitlines()[0]}") from error
    notes += reader.notes
    return assemble(path.name, rows, matrix, reader.words, notes, store.text_at)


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


def _read_roles(reader: Interpreter, cells: Cells, named: Mapping[str, int]) -> Roles:
    read = {
        role: reader.group(cells, k) if role == "group" else reader.role(cells, k, role)
        for role, k in named.items()
    }
    return Roles(read.pop("target"), **read)


def _unwanted(
    cells: Cells, target: int, labels: Array, missing_labels: Sequence[str | float]
) -> dict[str, Array]:
    masks = {"blank": blank_rows(cells, labels), "totals": total_rows(cells, labels)}
    if texts := [str(value).strip() for value in missing_labels]:
        numbers = [float(text) for text in texts if re.fullmatch(PLAIN, text)]
        spelled = f"lower(cell) IN ({', '.join(literal(text.lower()) for text in texts)})"
        as_written = cells.where(spelled, cells.tidied(target, [""]))
        masks["placeholder"] = as_written | is_placeholder(labels, numbers)
    return masks
