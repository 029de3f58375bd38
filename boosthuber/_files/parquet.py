"""Parquet files, whose columns bring their own names and types."""

import glob
from pathlib import Path

import duckdb

from boosthuber._tables.names import distinct_names

_READ = "read_parquet(?, hive_partitioning = false)"


class Parquet:
    separator = None
    above = 0

    def __init__(self, path: Path) -> None:
        self._pattern = glob.escape(str(path.resolve()))  # DuckDB takes every path for a pattern
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            columns = database.execute(f"DESCRIBE FROM {_READ}", [self._pattern]).fetchall()
        self.header = [str(column[0]) for column in columns]
        self.names = distinct_names(self.header)

    def load(self, database: duckdb.DuckDBPyConnection, folder: Path, target: int) -> list[str]:
        columns = ", ".join(f"c{k}" for k in range(len(self.names)))
        query = f"""
            CREATE TABLE cells AS SELECT row_number() OVER () - 1 AS place, *
            FROM {_READ} AS file({columns})
        """
        database.execute(query, [self._pattern])
        return []
