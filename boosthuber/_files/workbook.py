"""Spreadsheets: finding the table's sheet, and loading its cells with their types kept."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path

import duckdb

# DuckDB's own xlsx reader is an extension that it would have to download.
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from boosthuber._columns.names import distinct_names
from boosthuber._columns.text import TYPED_NUMBER, as_text
from boosthuber._files.delimited import HEAD_LINES, Header, find_header, load_text
from boosthuber._utilities.messages import InputError

MOST_XLSX_BYTES = 100_000_000


class Workbook:
    """The first sheet that has the target, or else the widest. Hidden ones come last."""

    separator = None

    def __init__(self, path: Path, target: str) -> None:
        if path.stat().st_size > MOST_XLSX_BYTES:
            limit = f"{MOST_XLSX_BYTES // 10**6} MB"
            raise InputError(
                f"{path} is over the {limit} limit for xlsx; save it as CSV or Parquet"
            )
        self._header = Header(False, 0, 0)
        try:
            with CalamineWorkbook.from_path(path) as book:
                self._sheets = len(book.sheet_names)
                self._has_merges = path.suffix.lower() != ".ods"  # that calamine can read
                for _, _, name in sorted(
                    (sheet.visible != SheetVisibleEnum.Visible, k, sheet.name)
                    for k, sheet in enumerate(book.sheets_metadata)
                ):
                    sheet = book.get_sheet_by_name(name, load_merged_cells=self._has_merges)
                    self._consider(sheet, target)
                    if self._header.names_target:
                        break
        except CalamineError as error:
            raise InputError(f"cannot read {path}: {error}") from error
        if not self._header.filled:
            raise InputError(f"{path} is empty")

    def _consider(self, sheet: CalamineSheet, target: str) -> None:
        if sheet.start is None:
            return
        rows = [
            [cell.removesuffix(TYPED_NUMBER) for cell in row]
            for row in islice(self._rows(sheet), HEAD_LINES)
        ]
        header = find_header(rows, target)
        if header[:2] > self._header[:2]:
            self._sheet, self._header = sheet, header
            self.header = rows[header.row]
            self.names = distinct_names(self.header)
            self.above = sum(any(row) for row in rows[: header.row])

    def load(self, database: duckdb.DuckDBPyConnection, folder: Path, target: int) -> list[str]:
        copy = folder / "sheet.csv"
        with copy.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(islice(self._rows(self._sheet), self._header.row + 1, None))
        load_text(database, copy, ",", len(self.names))
        copy.unlink()
        if self._sheets == 1:
            return []
        return [f"Read only the sheet {self._sheet.name!r}, one of {self._sheets}."]

    def _rows(self, sheet: CalamineSheet) -> Iterator[list[str]]:
        """Return them from the first that holds anything."""
        merged = sheet.merged_cell_ranges if self._has_merges else []
        return dropwhile(lambda row: not any(row), _filled_down(sheet, merged))


def _filled_down(
    sheet: CalamineSheet, merged: list[tuple[tuple[int, int], tuple[int, int]]]
) -> Iterator[list[str]]:
    """Give a merged cell's value to each of its rows. One across columns is a title or a remark."""
    starting = defaultdict(list)
    open_cells: dict[int, tuple[str, int]] = {}
    first_column = (sheet.start or (0, 0))[1]  # the rows begin at the sheet's top, but not its left
    for (top, left), (bottom, _) in merged:
        starting[top].append((left - first_column, bottom))
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows):
        row = [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in cells]
        for column, bottom in starting.get(number, ()):
            if 0 <= column < len(row):
                open_cells[column] = row[column], bottom
        for column, (text, bottom) in open_cells.items():
            if number <= bottom:
                row[column] = text
        yield row
