"""A column means the same in every container, to the estimator, the audit and the comparison."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import wrapper
from saved import as_csv, as_parquet, read

from boosthuber import RobustBoostRegressor, TableRegressor
from boosthuber._tables.frames import from_arrays

ROWS = 400
rng = np.random.default_rng(0)
SIZE, DAY = rng.uniform(1, 9, ROWS).round(2), rng.integers(300, size=ROWS)
SHOP, NEW = rng.choice(["north", "south", "west"], ROWS), rng.random(ROWS) < 0.5
Y = 10 * SIZE + DAY / 10 + 20 * (SHOP == "south") + 5 * NEW + rng.normal(size=ROWS)
TYPED = pd.DataFrame(
    {
        "size": np.where(np.arange(ROWS) == 7, np.nan, SIZE),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(DAY, "D"),
        "shop": SHOP,
        "new": NEW,
    }
)
DECIMALS = [None if np.isnan(size) else Decimal(f"{size:.3f}") for size in TYPED["size"]]
OBJECTS = TYPED.assign(size=DECIMALS, day=TYPED["day"].dt.date)


def arrow(frame):
    return pytest.importorskip("pyarrow").Table.from_pandas(frame)


def polars(frame):
    return pytest.importorskip("polars").from_arrow(arrow(frame))


TABLES = {
    "decimals and dates as objects": lambda: OBJECTS,
    "a word among numbers": lambda: TYPED.assign(size=TYPED["size"].astype(object).fillna("ask")),
    "written": lambda: TYPED.assign(
        size=[f"{size} kg".replace(".", ",") if size > 0 else "n/a" for size in TYPED["size"]],
        day=TYPED["day"].dt.strftime("%d/%m/%Y"),
        shop=np.where(NEW, SHOP, np.char.upper(SHOP)),
        new=np.where(NEW, "TRUE", "false"),
    ),
    "nullable": lambda: TYPED.convert_dtypes(),
    "zoned": lambda: TYPED.assign(
        day=TYPED["day"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-9")
    ),
    "categories": lambda: TYPED.astype({"shop": "category"}),
    "pandas on Arrow": lambda: arrow(OBJECTS).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda: arrow(OBJECTS.astype({"shop": "category"})),
    "Polars": lambda: polars(OBJECTS),
    "Polars with times": lambda: polars(TYPED.astype({"shop": "category"})),
    "objects": lambda: TYPED.to_numpy(),
    "lists": lambda: TYPED.to_numpy().tolist(),
}


def quick(booster, **params):
    return RobustBoostRegressor(wrapper(booster), "huber", max_iter=15, link="identity", **params)


@pytest.fixture(scope="module", params=["lightgbm", "xgboost"])
def fitted(request):
    return request.param, quick(request.param).fit(TYPED, Y)


@pytest.mark.parametrize("name", TABLES)
def test_the_estimator_reads_every_container_alike(fitted, name):
    (booster, typed), X = fitted, TABLES[name]()
    model = pickle.loads(pickle.dumps(quick(booster).fit(X, Y)))
    assert_allclose(model.predict(X), typed.predict(TYPED), rtol=1e-6)
    assert_allclose(model.predict(X[7:8]), typed.predict(TYPED[7:8]), rtol=1e-6)
    assert (typed.feature_importances_ > 0).all()


@pytest.mark.parametrize("name", TABLES)
def test_the_audit_reads_them_as_it_does_their_file(tmp_path, name):
    data, filed = from_arrays(TABLES[name](), Y), read(tmp_path, as_csv(TYPED.assign(price=Y)))
    assert [feature.kind for feature in data.features] == ["number", "date", "text", "number"]
    assert_array_equal(data.X, filed.X)
    assert_array_equal(read(tmp_path, as_parquet(TYPED.assign(price=Y)), "t.parquet").X, data.X)


def test_odd_columns_and_names_reach_no_booster(booster):
    odd = {
        "empty": None,
        "flag [new]": pd.array([True, None] * 200),
        "a: b, c": [[1], [2]] * 200,
        "clock": TYPED["day"].dt.time,
        "span": pd.to_timedelta(DAY, "h"),
        "grade": pd.Categorical(SIZE.round(0) / 2),
    }
    pandas_own = {"month": TYPED["day"].dt.to_period("M"), "band": pd.cut(SIZE, 3)}
    X = TYPED.assign(**odd)
    for table in (X.assign(**pandas_own), polars(X), arrow(X)):
        for model in (quick(booster), TableRegressor(wrapper(booster))):
            assert np.corrcoef(model.fit(table, Y).predict(table), Y)[0, 1] > 0.9


def test_a_new_notation_is_refused_and_a_new_word_is_missing(fitted):
    _, model = fitted
    with pytest.raises(ValueError, match="'size' held numbers in fit, and '3 lb'"):
        model.predict(TYPED.assign(size="3 lb"))
    with pytest.raises(ValueError, match="'day' held dates in fit, and '01/02/2024'"):
        model.predict(TYPED.assign(day="01/02/2024"))
    unknown = model.predict(TYPED.assign(size="ask", shop="east", day=None))
    assert_array_equal(unknown, model.predict(TYPED.assign(size=np.nan, shop=None, day=pd.NaT)))


def test_a_frames_ambiguous_feature_stays_text_and_its_time_is_refused():
    X = TYPED.assign(day=["01/02/2024", "03/04/2024"] * 200)
    with pytest.warns(UserWarning, match="Taken as categories: column 'day' has dates"):
        quick("lightgbm").fit(X, Y)
    assert from_arrays(X, Y).features[1].kind == "text"
    with pytest.raises(ValueError, match="several orders; convert it to dates"):
        quick("lightgbm").fit(TYPED, Y, time=X["day"])


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, polars, arrow])
def test_fit_takes_names(convert):
    group, weight = np.arange(ROWS) % 40, 1.0 + NEW
    X = convert(TYPED.assign(Customer=group, w=weight))
    named = quick("lightgbm").fit(X, Y, "w", groups="customer", time="day")
    given = quick("lightgbm").fit(TYPED, Y, weight, groups=group, time=TYPED["day"])
    assert named.feature_names_in_.tolist() == list(TYPED)
    for table in (X, TYPED):
        assert_allclose(named.predict(table), given.predict(TYPED))
    assert_allclose(named.outlier_score(X, Y, "w"), given.outlier_score(TYPED, Y, weight))
    with pytest.raises(ValueError, match="no column is named 'when'"):
        named.fit(X, Y, time="when")


def test_an_arrays_columns_are_named_by_position():
    X = np.column_stack([SIZE, np.arange(ROWS) % 40, DAY])
    model = quick("lightgbm").fit(X, Y, groups=1)
    assert_array_equal(model.predict(X), model.predict(X[:, [0, 2]]))


def test_a_table_regressor_drops_columns_and_survives_pickling(booster):
    X = TYPED.assign(leak=Y, w=1.0 + NEW)
    model = TableRegressor(wrapper(booster), drop=["LEAK"]).fit(X, Y, sample_weight="w")
    assert b"boosthuber._" not in pickle.dumps(model)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(TYPED), model.predict(X))
