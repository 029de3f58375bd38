"""Spreadsheets: finding the table's sheet, and loading its cells with their types kept."""

import csv
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from pathlib import Path

import duckdb

# DuckDB's own xlsx reader is an extension that it would have to download.
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from boosthuber._files.cells import TYPED_NUMBER
from boosthuber._files.delimited import HEAD_LINES, Header, find_header, load_text
from boosthuber._tables.datasets import InputError
from boosthuber._tables.names import distinct_names

MOST_XLSX_BYTES = 100_000_000


class Workbook:
    """The first sheet that has the target, or else the widest."""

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
                for name in book.sheet_names:
                    self._consider(book.get_sheet_by_name(name, load_merged_cells=False), target)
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
            [_text(cell).removesuffix(TYPED_NUMBER) for cell in row]
            for row in islice(sheet.iter_rows(), HEAD_LINES)
        ]
        header = find_header(rows, target)
        if header[:2] > self._header[:2]:
            self._sheet, self._header = sheet, header
            self.header = rows[header.row]
            self.names = distinct_names(self.header)
            self.above = sum(any(row) for row in rows[: header.row])

    def load(self, database: duckdb.DuckDBPyConnection, folder: Path, target: int) -> list[str]:
        copy = folder / "sheet.csv"
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        with copy.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(map(_text, row) for row in islice(rows, self._header.row + 1, None))
        load_text(database, copy, ",", len(self.names))
        copy.unlink()
        if self._sheets == 1:
            return []
        return [f"Read only the sheet {self._sheet.name!r}, one of {self._sheets}."]


def _text(cell: object) -> str:
    """Write a cell so that it can be read in one way only."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + TYPED_NUMBER if "." in text and "e" not in text else text
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' * (cell < timedelta(0))}{hours}{str(rest).removeprefix('0')}"
    return cell.value if isinstance(cell, CellError) else str(cell)
