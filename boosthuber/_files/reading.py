"""Reading a CSV, TSV, Parquet or xlsx file into a `Dataset`, through DuckDB."""

import csv
import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from boosthuber._files.cells import Cells, Spelling, literal, quoted
from boosthuber._tables.datasets import (
    Dataset,
    InputError,
    choose_rows,
    feature_matrix,
    find_column,
    require_columns,
    same_name,
)

MOST_XLSX_BYTES = 100_000_000
_TITLE_LINES = 20


def read_file(
    path: Path,
    target: str | None,
    drop: Sequence[str],
    spelling: Spelling,
    max_rows: int | None,
    seed: int,
) -> Dataset:
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")
    with TemporaryDirectory() as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "temp_directory": scratch,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                _open(database, path, target or "", spelling.encoding, Path(scratch))
                cells = Cells(database, spelling, Path(scratch))
                return _dataset(database, cells, path.name, target, drop, max_rows, seed)
            except duckdb.InterruptException:
                raise KeyboardInterrupt from None
            except duckdb.Error as error:
                raise InputError(f"cannot read {path}: {_cause(error)}") from error


def _open(
    database: duckdb.DuckDBPyConnection, path: Path, target: str, encoding: str, scratch: Path
) -> None:
    """Make the file the view `file`."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        path, encoding = _sheet_as_csv(path, target, scratch), "utf-8"
    location = glob.escape(str(path.resolve()))  # DuckDB takes every path for a pattern
    if suffix in (".parquet", ".pq"):
        database.read_parquet(location, hive_partitioning=False).create_view("file")
        return

    def read(more: str = "") -> duckdb.DuckDBPyRelation:
        # As text, so that a stray value far down is reported by us and not by a type guess.
        return database.sql(f"""
            FROM read_csv({literal(location)}, encoding = {literal(encoding)}, header = true,
                all_varchar = true, hive_partitioning = false{more})
        """)

    table = read()
    if target and not _names_target([table.columns], target):
        # A title that a spreadsheet padded with separators passes for the header, and a line of
        # spaces for a row of one cell. If the target's name is there, it shows where the table is.
        head = [table.columns, *table.limit(_TITLE_LINES).fetchall()]
        if target.strip().casefold() in str(head).casefold():
            padded = ", null_padding = true, parallel = false"
            others = (read(f"{padded}, skip = {lines}") for lines in range(_TITLE_LINES))
            table = next((t for t in others if _names_target([t.columns], target)), table)
    table.create_view("file")


def _names_target(rows: Iterable[Sequence[object]], target: str) -> bool:
    return any(same_name(str(cell), target) for row in rows for cell in row)


def _sheet_as_csv(path: Path, target: str, scratch: Path) -> Path:
    """Write out the first sheet that has the target, or else the first of all."""
    # DuckDB's own xlsx reader is an extension that it would have to download.
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > MOST_XLSX_BYTES:
        limit = f"{MOST_XLSX_BYTES // 10**6} MB"
        raise InputError(f"{path} is over the {limit} limit for xlsx; save it as CSV or Parquet")
    copy = scratch / "sheet.csv"
    try:
        book = CalamineWorkbook.from_path(path)
        for name in (*book.sheet_names, book.sheet_names[0]):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if _names_target(sheet.to_python(nrows=_TITLE_LINES), target):
                break
    except CalamineError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    with copy.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for row in sheet.iter_rows():
            writer.writerow(int(c) if isinstance(c, float) and c.is_integer() else c for c in row)
    return copy


def _cause(error: Exception) -> str:
    """Boil DuckDB's page of text down to a line."""
    text = str(error)
    line = re.search(r"on Line: (\d+)", text)
    where = f" in line {line[1]}" if line else ""
    if re.search(r"Invalid unicode|is not \S+ encoded", text):
        return f"the text{where} is in another encoding; pass --encoding latin-1, utf-16 or utf-8"
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", text):
        return f"there are {counts[2]} cells{where} where the header has {counts[1]}"
    if "sniffing" in text:
        return "its rows differ in their separator, number of cells or line ending"
    return text.splitlines()[0]


def _dataset(
    database: duckdb.DuckDBPyConnection,
    cells: Cells,
    name: str,
    target: str | None,
    drop: Sequence[str],
    max_rows: int | None,
    seed: int,
) -> Dataset:
    names = database.view("file").columns
    if target is None:
        raise InputError(f"name the labels with --target; the columns are {str(names)[1:-1]}")
    target = find_column(target, names, "the target")
    dropped = {target, *(find_column(column, names, "to drop") for column in drop)}
    features = [column for column in names if column not in dropped]
    require_columns(len(features))

    # Two passes, the first over one column, so that a large file is never held in memory.
    labels = cells.labels(target)
    places, labelled = choose_rows(labels, max_rows, seed)
    database.register("chosen", {"place": places})
    place = quoted("#" + max(names, key=len))  # longer than any column's name, so it is free
    database.execute(f"""
        CREATE TABLE sample AS SELECT * EXCLUDE ({place})
        FROM (SELECT *, row_number() OVER () - 1 AS {place} FROM file)
        WHERE {place} IN (SELECT place FROM chosen) ORDER BY {place}
    """)
    cells.refuse_dotted_thousands(target)
    X = feature_matrix([cells.feature(column) for column in features])
    text = database.execute("SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM sample").fetchnumpy()
    shown = {
        column: np.asarray(values) for column, values in zip(names, text.values(), strict=True)
    }
    return Dataset(name, X, labels[places], places, labelled, len(labels) - labelled, target, shown)
