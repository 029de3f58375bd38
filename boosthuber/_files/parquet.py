"""Parquet files, whose columns bring their own names and types."""

import glob
from pathlib import Path

import duckdb

from boosthuber._tables.names import distinct_names

_READ = "read_parquet(?, hive_partitioning = false)"
_LARGEST_ROW_GROUP = """
    SELECT max(bytes) FROM (
        SELECT sum(total_uncompressed_size) AS bytes FROM parquet_metadata(?) GROUP BY row_group_id)
"""
_COPIES = 3  # of a row group while it is loaded: as stored, unpacked, and in the new table


class Parquet:
    separator = None
    above = 0

    def __init__(self, path: Path) -> None:
        self._pattern = glob.escape(str(path.resolve()))  # DuckDB takes every path for a pattern
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            columns = database.execute(f"DESCRIBE FROM {_READ}", [self._pattern]).fetchall()
            ((largest,),) = database.execute(_LARGEST_ROW_GROUP, [self._pattern]).fetchall()
        self.buffer_bytes = _COPIES * int(largest or 0)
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
