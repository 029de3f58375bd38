"""A file's cells in a scratch database, so that memory holds one column at a time."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from boosthuber._utilities.arrays import Array

# DuckDB spills to disk above its limit, but needs some buffers for each column and each thread.
_MEGABYTES = 250
_MEGABYTES_PER_COLUMN = 4
_MOST_THREADS = 2

# Marks a number that a spreadsheet stored as one: no point before an exponent groups thousands.
TYPED_NUMBER = "E+000"
# Look-alikes of the characters in numbers and dates, and what each stands for.
_UNUSUAL = "０１２３４５６７８９．，％＄￥−–’‘\u00a0\u202f\u2009\u3000"
_USUAL = "0123456789.,%$¥--''    "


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
            cells = Cells(database)
            return {name: cells.text(k, places) for k, name in enumerate(self.names)}


class Cells:
    """A table with the columns `place`, counted from 0, and `c0`, `c1` and so on.

    The user's names for the columns never enter a query.
    """

    def __init__(self, database: duckdb.DuckDBPyConnection, table: str = "cells") -> None:
        self._database, self.table = database, table
        self.types = [str(kind) for kind in database.table(table).types[1:]]
        self.rows: int = self.query(f"SELECT count(*) FROM {table}")[0][0]

    def query(self, sql: str) -> list[Any]:
        return self._database.execute(sql).fetchall()

    def tidied(self, position: int, missing: Sequence[str]) -> str:
        """Return a subquery of each `place` and its trimmed `cell`, NULL if that is missing."""
        raw = f"c{position}::VARCHAR"
        is_ascii = f"strlen({raw}) = length({raw})"
        usual = f"translate(nfc_normalize({raw}), {literal(_UNUSUAL)}, {literal(_USUAL)})"
        # Trimming is slow, and few cells need it.
        padded = "cell < '!' OR cell[-1] < '!'"
        trimmed = rf"if({padded}, regexp_replace(cell, '^[\s\x00]+|[\s\x00]+$', '', 'g'), cell)"
        words = ", ".join(literal(word.strip().lower()) for word in missing)
        return f"""(
            SELECT place, CASE WHEN lower(cell) NOT IN ({words}) THEN cell END AS cell FROM (
                SELECT place, {trimmed} AS cell FROM (
                    SELECT place, if({is_ascii}, {raw}, {usual}) AS cell FROM {self.table})))"""

    def floats(self, expression: str, source: str | None = None) -> Array:
        """Return the expression for each place, NaN where it is NULL or `source` has no row."""
        value = f"coalesce(({expression})::DOUBLE, 'nan'::DOUBLE)"
        query = f"SELECT place::UINTEGER AS place, {value} AS value FROM {source or self.table}"
        found = self._database.execute(query).fetchnumpy()
        values = np.full(self.rows, np.nan)
        values[np.asarray(found["place"])] = found["value"]
        return values

    def where(self, condition: str, source: str | None = None) -> Array:
        """Return a mask of the places that meet the condition."""
        query = f"SELECT place FROM {source or self.table} WHERE {condition}"
        mask = np.zeros(self.rows, bool)
        mask[np.asarray(self._database.execute(query).fetchnumpy()["place"])] = True
        return mask

    def codes(self, expression: str, source: str) -> Array:
        """Return each value's alphabetical rank, and leave the values in the table `sorted`."""
        # A sort spills to disk better than a hash table of millions of identifiers does.
        self._database.execute(f"""
            CREATE OR REPLACE TEMP TABLE sorted AS
            FROM (SELECT place::UINTEGER AS place, {expression} AS key FROM {source})
            WHERE key IS NOT NULL ORDER BY key
        """)
        query = "SELECT place, key IS DISTINCT FROM lag(key) OVER () AS is_new FROM sorted"
        found = self._database.execute(query).fetchnumpy()
        codes = np.full(self.rows, np.nan)
        codes[np.asarray(found["place"])] = np.cumsum(found["is_new"], dtype=np.int32) - 1
        return codes

    def text(self, position: int, places: Array) -> list[str]:
        """Return some cells of a column as the file has them."""
        self._database.register("wanted", {"place": np.unique(places).astype(np.int64)})
        query = f"""
            SELECT place, coalesce(c{position}::VARCHAR, '') FROM {self.table}
            SEMI JOIN wanted USING (place)
        """
        found = dict(self.query(query))
        return [found[place].removesuffix(TYPED_NUMBER) for place in places.tolist()]
