"""Text files: finding the header and the separator, and loading the rows under them."""

import csv
import glob
import gzip
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import duckdb

from boosthuber._columns.names import distinct_names
from boosthuber._columns.text import folded
from boosthuber._files.cells import literal
from boosthuber._utilities.messages import InputError, counted

HEAD_LINES = 100  # room for a title and an export's details above the header
_SEPARATORS = ",;\t|"
_BLOCK = 1 << 20  # characters
_LONGEST_ROW = 2_000_000  # bytes, as DuckDB has it by default
# DuckDB silently drops all that follows a quote which never closes. Then this last row is lost too.
_END = "the end of the rows"


class Header(NamedTuple):
    names_target: bool
    filled: int
    row: int


def find_header(rows: Sequence[Sequence[str]], target: str) -> Header:
    """Return the first of the fullest rows, among those that name the target if any do."""
    wanted, best = folded(target), Header(False, 0, 0)
    for k, row in enumerate(rows):
        filled = [cell for cell in map(folded, row) if cell]
        candidate = Header(wanted in filled and len(filled) > 1, len(filled), k)
        # A header may leave a cell empty, as pandas does above its index.
        margin = int(not candidate.names_target and best.filled > 1)
        if (candidate.names_target, candidate.filled - margin) > best[:2]:
            best = candidate
    return best


def _records(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the number of lines before each row and after the last."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    with suppress(csv.Error):  # a broken row is reported when all rows are loaded
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
    return rows, starts


def load_text(database: duckdb.DuckDBPyConnection, path: Path, separator: str, width: int) -> None:
    """Load UTF-8 rows with no header. An empty cell is '', and one that a row lacks is NULL."""
    columns = ", ".join(f"c{k}: 'VARCHAR'" for k in range(width))
    # Nothing is left to DuckDB's guesses, which take # for a comment. No unquoted cell can equal
    # the null string, and padding short rows needs a single thread.
    query = f"""
        CREATE TABLE cells AS SELECT row_number() OVER () - 1 AS place, * FROM read_csv(
            ?, auto_detect = false, header = false, columns = {{{columns}}},
            delim = {literal(separator)}, quote = '"', escape = '"', comment = '',
            new_line = '\\n', strict_mode = true, nullstr = {literal(chr(10))},
            allow_quoted_nulls = false, null_padding = true, parallel = false,
            max_line_size = {_LONGEST_ROW}, hive_partitioning = false)
    """
    database.execute(query, [glob.escape(str(path))])  # DuckDB takes every path for a pattern


class Delimited:
    """A CSV or TSV file."""

    def __init__(self, path: Path, target: str, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        with self._open() as file:
            lines = list(islice(file, HEAD_LINES))
        lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
        parsed = {separator: _records(lines, separator) for separator in _SEPARATORS}
        headers = {separator: find_header(rows, target) for separator, (rows, _) in parsed.items()}
        self.separator = max(headers, key=lambda separator: headers[separator][:2])
        (rows, starts), header = parsed[self.separator], headers[self.separator]
        if not header.filled:
            raise InputError(f"{path} has no header in its first {HEAD_LINES} lines")
        self.header = rows[header.row]
        self.names = distinct_names(self.header)
        self.above = sum(any(map(str.strip, row)) for row in rows[: header.row])
        self._first_line = starts[header.row + 1]
        # Some programs end each row with separators, but not the header.
        self._width = max(map(len, rows[header.row :]))

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        """Open the file as text, in which every kind of line ending reads as one."""
        opener = gzip.open if self._path.suffix.lower() == ".gz" else open
        try:
            with opener(self._path, "rt", encoding=self._encoding) as file:
                yield file
        except UnicodeError:
            raise InputError(
                f"{self._path} is not {self._encoding} text; name its encoding, such as "
                "--encoding cp1252 for Excel's CSV or --encoding utf-16 for its Unicode text"
            ) from None
        except (EOFError, gzip.BadGzipFile) as error:
            raise InputError(f"cannot read {self._path}: {error}") from error

    def load(self, database: duckdb.DuckDBPyConnection, folder: Path, target: int) -> list[str]:
        copy = folder / "rows.csv"
        with self._open() as file, copy.open("w", encoding="utf-8", newline="") as rows:
            for _ in range(self._first_line):
                file.readline()
            # DuckDB sees an opening quote after one space, but not after several.
            padded = re.compile(f'(^|{re.escape(self.separator)}) {{2,}}"', re.MULTILINE)
            while text := file.read(_BLOCK) + file.readline():
                rows.write(padded.sub(r'\1"', text) if '  "' in text else text)
            rows.write(f"\n{_END}\n")
        try:
            load_text(database, copy, self.separator, self._width)
            if database.execute("DELETE FROM cells WHERE c0 = ?", [_END]).fetchall() != [(1,)]:
                raise duckdb.InvalidInputException("a quote is never closed")
        except duckdb.InvalidInputException:
            self._refuse_first_broken_row(copy, target, strict=True)
            raise
        spare = [f"trim(c{k}) <> ''" for k in range(len(self.names), self._width)]
        broken = " OR ".join(f"contains(c{k}, chr(10))" for k in range(len(self.names)))
        last = f"c{len(self.names) - 1}"
        ((overlong, multiline, short, first_short),) = database.execute(f"""
            SELECT count(*) FILTER ({" OR ".join(spare) or "false"}), count(*) FILTER ({broken}),
                count(*) FILTER ({last} IS NULL AND c{target} <> ''),
                min(place) FILTER ({last} IS NULL AND c{target} <> '')
            FROM cells
        """).fetchall()
        if overlong or multiline:
            self._refuse_first_broken_row(copy, target, strict=False)
        copy.unlink()
        notes = []
        if multiline:
            notes.append(f"Read {counted(multiline, 'row')} with line breaks inside quotes.")
        if short and self.header[-1].strip():
            notes.append(
                f"Filled up {counted(short, 'row')} with fewer cells than the header, from row "
                f"{first_short + 1:,} on; the last columns are missing there."
            )
        return notes

    def _refuse_first_broken_row(self, copy: Path, target: int, strict: bool) -> None:
        """Go through the rows again, since DuckDB's line numbers are not an editor's."""
        width, line, problem = len(self.names), self._first_line + 1, None
        limit = csv.field_size_limit(_LONGEST_ROW)
        with copy.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(
                file, delimiter=self.separator, skipinitialspace=True, strict=strict
            )
            try:
                for row in reader:
                    end = self._first_line + reader.line_num
                    if len(row) > self._width or any(map(str.strip, row[width:])):
                        problem = f"has {len(row)} cells where the header has {width}"
                    elif end > line and any(self._holds_rows(cell, target) for cell in row):
                        problem = f"opens a quote that swallows the rows down to line {end}"
                    if problem:
                        break
                    line = end + 1
            except csv.Error:
                problem = "opens a quote that does not close at the end of a cell"
            finally:
                csv.field_size_limit(limit)
        if problem:
            raise InputError(f"cannot read {self._path}: line {line} {problem}")

    def _holds_rows(self, cell: str, target: int) -> bool:
        """Whether most lines inside a cell have a row's width, and a digit where the label is."""
        lines = [line.split(self.separator) for line in cell.split("\n")[1:-1] if line.strip()]
        like_rows = sum(
            len(cells) >= len(self.names) and any(map(str.isdigit, cells[target]))
            for cells in lines
        )
        return 2 * like_rows > len(lines)
