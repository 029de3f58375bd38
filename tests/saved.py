"""A small table, and ways to save it and read it back."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from boosthuber._columns.spelling import Spelling

files = pytest.importorskip("boosthuber._files.reading", exc_type=ImportError)

ROWS = 150
rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=ROWS),
        "shop": rng.choice(["Köln", "Bonn; Süd", "Ulm"], ROWS),
        "area": np.where(np.arange(ROWS) == 9, np.nan, rng.uniform(20, 200, ROWS).round(1)),
        "price": rng.uniform(500, 5000, ROWS).round(2),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def read(folder, content, name="t[1].csv", target="price", spelling=None, **options):
    path = folder / name
    if callable(content):
        content(path)
    elif content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return files.read_file(path, target, spelling=Spelling(**(spelling or {})), **options)


def as_csv(frame=FRAME, **options):
    return frame.to_csv(index=False, **options)


def as_parquet(frame):
    import duckdb

    return lambda path: duckdb.from_df(frame).to_parquet(str(path))


def feature(data, name):
    """Return a feature's kind, and its values in the user's units."""
    (k,) = (k for k, found in enumerate(data.features) if found.name == name)
    return data.features[k].kind, data.X[:, k].astype(float) + data.features[k].origin


def assert_clean(data):
    assert [found.kind for found in data.features] == ["date", "text", "number"]
    assert_array_equal(data.y, FRAME["price"])
    days = data.X[:, 0].astype(float) + data.features[0].origin
    assert_array_equal(days, 1704067200 + 86400 * np.arange(ROWS))
    assert_array_equal(data.X[:, 1], pd.Categorical(FRAME["shop"]).codes)
    assert_array_equal(data.X[:, 2], FRAME["area"].astype(np.float32))
