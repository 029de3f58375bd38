"""Parquet files, whose columns bring their own names and types."""

import glob
import re
from pathlib import Path

import duckdb

from boosthuber._columns.names import distinct_names

_READ = "read_parquet(?, hive_partitioning = false)"
_SCHEMA = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
_PANDAS_INDEX = r"__index_level_\d+__"  # one without a name, which pandas stores as a column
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
            # A query's own columns would be renamed where they differ only in letter case.
            stored = _top_level(database.execute(_SCHEMA, [self._pattern]).fetchall()[1:])
            ((largest,),) = database.execute(_LARGEST_ROW_GROUP, [self._pattern]).fetchall()
        self.buffer_bytes = _COPIES * int(largest or 0)
        self._indices = [bool(re.fullmatch(_PANDAS_INDEX, name)) for name in stored]
        self.header = [name for name, index in zip(stored, self._indices, strict=True) if not index]
        self.names = distinct_names(self.header)

    def load(self, database: duckdb.DuckDBPyConnection, folder: Path, target: int) -> list[str]:
        stored = [f"s{k}" for k in range(len(self._indices))]
        kept = [name for name, index in zip(stored, self._indices, strict=True) if not index]
        query = f"""
            CREATE TABLE cells AS SELECT row_number() OVER () - 1 AS place,
                {", ".join(f"{name} AS c{k}" for k, name in enumerate(kept))}
            FROM {_READ} AS file({", ".join(stored)})
        """
        database.execute(query, [self._pattern])
        return ["Left out the index that pandas stored."] * any(self._indices)


def _top_level(schema: list[tuple[str, int]]) -> list[str]:
    """Return the columns' names, given each field and its number of children, depth first."""
    names, nested = [], 0
    for name, children in schema:
        names += [] if nested else [name]
        nested += children - bool(nested)
    return names
