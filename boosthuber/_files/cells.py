"""A file's cells in a scratch database, so that memory holds one column at a time."""

import os
import re
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from boosthuber._columns.numbers import PLAIN
from boosthuber._columns.readings import SAMPLE_ROWS, Cells, Reading
from boosthuber._columns.text import MISSING, MOST_SHAPES, SHAPE_LENGTH, TYPED_NUMBER, Shape
from boosthuber._utilities.arrays import Array

# DuckDB spills to disk above its limit, but needs some buffers for each column and each thread.
_MEGABYTES = 250
_MEGABYTES_PER_COLUMN = 4
_MOST_THREADS = 2

_BATCH = 100_000  # cells that are Python strings at a time
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?)?"
_NUMBER_TYPES = r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN"
_TIME_TYPES = r"DATE|TIME[A-Z_ ]*|INTERVAL"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Store:
    """A scratch folder with the database. It lasts as long as anything refers to it."""

    def __init__(self, names: Sequence[str], buffer_bytes: int) -> None:
        self.names = names
        self._megabytes = _MEGABYTES + _MEGABYTES_PER_COLUMN * len(names) + buffer_bytes // 10**6
        self.folder = Path(tempfile.mkdtemp(prefix="boosthuber-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    @contextmanager
    def connect(self) -> Iterator[duckdb.DuckDBPyConnection]:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "memory_limit": f"{self._megabytes}MB",
            "threads": min(_MOST_THREADS, os.cpu_count() or 1),
        }
        with duckdb.connect(self.folder / "store.duckdb", config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                yield database
            except duckdb.InterruptException:
                raise KeyboardInterrupt from None

    def text_at(self, places: Array) -> dict[str, list[str]]:
        with self.connect() as database:
            table = Table(database)
            return {name: table.text(k, places) for k, name in enumerate(self.names)}


class Table:
    """A table with the columns `place`, counted from 0, and `c0`, `c1` and so on.

    The user's names for the columns never enter a query.
    """

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self.types = [str(kind) for kind in database.table("cells").types[1:]]
        self.rows: int = self.query("SELECT count(*) FROM cells")[0][0]

    def query(self, sql: str) -> list[Any]:
        return self._database.execute(sql).fetchall()

    def floats(self, expression: str) -> Array:
        """Return the expression for each place, NaN where it is NULL."""
        query = f"SELECT coalesce(({expression})::DOUBLE, 'nan'::DOUBLE) AS value FROM cells"
        return np.array(self._database.execute(query).fetchnumpy()["value"])

    def where(self, condition: str) -> Array:
        """Return a mask of the places that meet the condition."""
        query = f"SELECT place FROM cells WHERE {condition}"
        mask = np.zeros(self.rows, bool)
        mask[np.asarray(self._database.execute(query).fetchnumpy()["place"])] = True
        return mask

    def batches(
        self, expression: str, condition: str = "true"
    ) -> Iterator[tuple[Array, list[str]]]:
        """Yield the places that meet the condition, and the expression there."""
        for first in range(0, self.rows, _BATCH):
            found = self._database.execute(f"""
                SELECT place, {expression} AS cell FROM cells
                WHERE place BETWEEN {first} AND {first + _BATCH - 1} AND ({condition})
            """).fetchnumpy()
            yield np.asarray(found["place"]), found["cell"].tolist()

    def text(self, position: int, places: Array) -> list[str]:
        """Return some cells of a column as the file has them."""
        self._database.register("wanted", {"place": np.unique(places).astype(np.int64)})
        query = f"""
            SELECT place, coalesce(c{position}::VARCHAR, '') FROM cells
            SEMI JOIN wanted USING (place)
        """
        found = dict(self.query(query))
        return [found[place].removesuffix(TYPED_NUMBER) for place in places.tolist()]


class FileCells(Cells):
    def __init__(self, table: Table, position: int) -> None:
        self._table, self._position, self._type = table, position, table.types[position]
        self._text = f"coalesce(c{position}::VARCHAR, '')"
        if self._type.startswith(("DATE", "TIMESTAMP")) and "[" not in self._type:
            self.stored = "date"
        elif re.fullmatch(f"{_NUMBER_TYPES}|{_TIME_TYPES}", self._type):
            self.stored = "number"

    def __len__(self) -> int:
        return self._table.rows

    def shapes(self) -> list[Shape]:
        start = f"{self._text}[:{SHAPE_LENGTH}]"
        # A leading zero matters, since 0,125 cannot be a thousands separator's work.
        found = self._table.query(f"""
            SELECT min({start}) AS example, count(*) AS cells FROM cells
            GROUP BY hash(translate({start}, '123456789', '000000000')),
                regexp_matches({start}, '^\\D*0')
            ORDER BY cells DESC, example LIMIT {MOST_SHAPES}
        """)
        return [Shape(*shape) for shape in found]

    def sample(self) -> Counter[str]:
        drawn = f"hash(place) % {len(self) // SAMPLE_ROWS or 1} = 0"
        found = self._table.query(f"SELECT {self._text}[:{SHAPE_LENGTH}] FROM cells WHERE {drawn}")
        return Counter(text for (text,) in found)

    def distinct(self) -> Iterator[str]:
        for _, texts in self._table.batches(self._text):
            yield from dict.fromkeys(texts)

    def values(self, reading: Reading) -> Array:
        cast = self._cast(reading)
        values = self._table.floats(cast)
        if reading.kind == self.stored or not np.isnan(values).any():
            return values
        read = reading.reader()
        for places, texts in self._table.batches(self._text, f"({cast}) IS NULL"):
            value_of = {text: read(text) for text in set(texts)}
            values[places] = np.fromiter(map(value_of.__getitem__, texts), np.float64, len(texts))
        return values

    def _cast(self, reading: Reading) -> str:
        """Return SQL for the cells that are typed, or written as the database itself would."""
        cell, text = f"c{self._position}", self._text
        named = [literal(word) for word in reading.missing if word not in MISSING]
        listed = [f"lower({text}) = {word}" for word in named]
        has_points = reading.numbers.decimal == "." and not reading.numbers.clock
        if reading.kind == self.stored:
            value = f"epoch({cell})" if re.fullmatch(_TIME_TYPES, self._type) else cell
            listed += [f"{value}::DOUBLE = TRY_CAST({word} AS DOUBLE)" for word in named]
        elif reading.kind == "number" and has_points:
            value = f"if(regexp_full_match({text}, '{PLAIN}'), TRY_CAST({text} AS DOUBLE), NULL)"
        elif reading.kind == "date" and not reading.dates.pattern:
            moment = f"epoch(TRY_CAST({text} AS TIMESTAMP))"
            value = f"if(regexp_full_match({text}, '{_ISO}'), {moment}, NULL)"
        else:
            return "NULL"
        return f"if({' OR '.join(listed)}, NULL, {value})" if listed else value

    def filled(self) -> Array:
        return self._table.where(rf"NOT regexp_full_match({self._text}, '[\s\x00\xa0]*')")

    def texts(self, places: Array) -> list[str]:
        return self._table.text(self._position, places)
