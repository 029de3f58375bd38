"""Frames and arrays become the same table as files do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boosthuber._tables.datasets import RowCounts
from boosthuber._tables.frames import from_arrays
from boosthuber._utilities.messages import InputError

ROWS = 120
Y = np.arange(ROWS, dtype=float)
MOMENTS = pd.date_range("2024-01-01", periods=ROWS, freq="s")
SECONDS = 1704067200 + Y
FRAME = pd.DataFrame({"When": MOMENTS, "shop": ["b", " A", None, "a"] * 30, "size": Y})


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_roles_by_name(library):
    frame = FRAME if library == "pandas" else pytest.importorskip("polars").from_pandas(FRAME)
    data = from_arrays(frame, Y, time="when", group="SHOP", weight="size")
    assert [found[:2] for found in data.features] == [("When", "date")]
    assert_array_equal(data.X[:, 0].astype(float) + data.features[0].origin, SECONDS)
    assert_array_equal(data.time, SECONDS)
    assert data.time_text(data.time[1]) == "2024-01-01 00:00:01"
    assert_array_equal(pd.factorize(data.groups)[0], [0, 1, 2, 1] * 30)
    assert_array_equal(data.weights, Y)
    assert data.text_of(np.array([2, 1]))["shop"] == ["", " A"]


def test_roles_as_arrays_and_rows_that_lack_one():
    time, weight = np.where(Y == 1, np.nan, Y), [None if y == 2 else 1 for y in Y]
    groups = 2**60 + np.arange(ROWS)
    data = from_arrays(FRAME, Y, time=time, group=groups, weight=weight, missing_labels=[3])
    assert data.counts == RowCounts(ROWS - 3, placeholder=1, no_time=1, no_weight=1)
    assert len(data.features) == 3
    assert len(set(data.groups)) == ROWS - 3
    assert data.time_text(data.time[1]) == "4"


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (pd.Categorical(["b", "a", None] * 40), "text", [1, 0, np.nan] * 40),
        (["1_12", "112"] * 60, "text", [1, 0] * 60),
        (["1.5", "NA"] * 60, "number", [1.5, np.nan] * 60),
        (pd.array([True, None] * 60), "number", [1, np.nan] * 60),
        (pd.array([7, None] * 60), "number", [7, np.nan] * 60),
        (pd.to_timedelta(Y, "s"), "number", Y),
        (SECONDS, "number", SECONDS),
        (MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"), "date", SECONDS),
        (MOMENTS.astype(str), "date", SECONDS),
    ],
)
def test_kinds_of_column(cells, kind, values):
    data = from_arrays(pd.DataFrame({"x": cells}), Y)
    assert data.features[0].kind == kind
    assert_array_equal(data.X[:, 0].astype(float) + data.features[0].origin, values)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, sparse.csr_matrix])
def test_arrays(convert):
    X = np.column_stack([Y, np.full(ROWS, np.nan), -Y])[:20]
    data = from_arrays(convert(X), Y[:20, None], fewest_rows=20)
    assert_array_equal(data.X, X[:, [0, 2]])
    assert [found.name for found in data.features] == ["0", "2"]
    assert data.notes == ["Left out 1 column without values: '1'."]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": Y}, r"X must be a table.*\(120,\)"),
        ({"X": [[1, 2], [3]]}, "X must be a table"),
        ({"y": Y[1:]}, r"y must have a value for each of X's 120 rows.*\(119,\)"),
        ({"y": FRAME["shop"]}, "target 'y' holds text such as 'b'"),
        ({"y": np.where(Y == 4, np.inf, Y)}, "label in row 5 is inf"),
        ({"group": [1, 2]}, "group must have a value for each"),
        ({"time": "shop"}, "time 'shop' holds text"),
        ({"weight": Y - 1}, "weight in row 1 is -1"),
        ({"weight": 0 * Y}, "every weight is 0"),
        ({"fewest_rows": 200}, "too few rows: 120"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**{"X": FRAME, "y": Y, **changes})


def test_a_long_tables_ids_are_left_out():
    places = np.arange(50_000)
    frame = pd.DataFrame({"id": [f"r{k}" for k in places], "kind": [f"k{k // 3}" for k in places]})
    data = from_arrays(frame, places)
    assert [found.name for found in data.features] == ["kind"]
    assert data.notes == ["Left out 'id', in which each row has a text of its own."]
