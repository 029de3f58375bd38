"""`to_onnx`, in onnxruntime."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cars import fitted, new_cars
from numpy.testing import assert_allclose
from problems import dart, robust, standard

onnx, runtime = map(pytest.importorskip, ("onnx", "onnxruntime"))


def run(model, X):
    onnx.checker.check_model(graph := model.to_onnx(), full_check=True)
    session = runtime.InferenceSession(graph.SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})[0]

    def cells(column, kind):
        if kind == "tensor(string)":
            return column.astype(object).where(column.notna(), "").to_numpy()
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        return column.to_numpy(float)

    feed = {each.name: cells(X[each.name], each.type)[:, None] for each in session.get_inputs()}
    assert list(feed) == list(X.columns)
    return session.run(None, feed)[0]


@pytest.mark.parametrize("link", ["identity", "log"])
@pytest.mark.parametrize("target", ["typical", "mean", 0.9, (0.9, 0.1, 0.5)], ids=str)
def test_the_tables_own_columns(booster, link, target):
    model, X = fitted(booster, target, link), new_cars()[0]
    assert_allclose(run(model, X), model.predict(X), rtol=2e-5)


def test_numbers_keep_double_precision(booster):
    X, y = standard(shift=1e12, rows=600)
    X[:, 0] += 1e9 * (booster == "lightgbm")  # XGBoost rounds the features itself
    model = robust(booster, max_iter=20).fit(X, y)
    X[::7, 1] = np.nan  # of which training met none
    assert_allclose(run(model, X), model.predict(X), atol=1e-3, rtol=0)


def test_deep_trees_on_many_categories_stay_small(booster):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 100, (4000, 2))
    X = pd.DataFrame({"prediction": codes[:, 0], "town": codes[:, 1]}).map("no. {} a".format)
    X = X.astype({"town": "category"}).assign(id=[f"customer {k:x}z" for k in range(4000)])
    settings = {"n_estimators": 10, "min_data_per_group": 5} if booster == "lightgbm" else None
    model = robust(booster, settings, loss="huber", max_iter=10)
    model.fit(X, rng.normal(size=100)[codes].sum(axis=1))
    assert_allclose(run(model, X), model.predict(X), atol=1e-4)
    assert model.to_onnx().ByteSize() < 3_000_000


@pytest.mark.parametrize("kind", ["no splits", "zero as missing", "dart", "forest"])
def test_unusual_trees(kind):
    X, y = standard(rows=600)
    X = X * (kind != "no splits") * (np.abs(X) > 0.3)
    settings = {"zero as missing": {"zero_as_missing": True}, "dart": dart("lightgbm")}
    booster = "xgboost" if kind == "forest" else "lightgbm"
    settings = (settings | {"forest": {"num_parallel_tree": 2}}).get(kind, {})
    model = robust(booster, {"n_estimators": 15, **settings}).fit(X, y + 5 * (X[:, 1] == 0))
    assert_allclose(run(model, X), model.predict(X), atol=1e-4)


def test_odd_columns(booster):
    X = pd.DataFrame({"known": [1, np.nan, 0] * 200, "empty": pd.Categorical([None] * 600)})
    X["band"] = pd.cut(np.arange(600), 3)
    model = robust(booster, max_iter=10).fit(X, X["known"].isna() + np.arange(600) / 600)
    assert_allclose(run(model, X.astype({"band": str})), model.predict(X), atol=1e-5)


def test_refusals_name_their_cause(booster):
    settings = {"linear_tree": True} if booster == "lightgbm" else dart(booster)
    model = robust(booster, {"n_estimators": 10, **settings}).fit(*standard(rows=400))
    with pytest.raises(ValueError, match="linear" if booster == "lightgbm" else "dart"):
        model.to_onnx()
    notes = pd.DataFrame({"note": ["a" * 300, "b" * 300] * 200})
    with pytest.raises(ValueError, match="'note' has texts so long"):
        robust(booster, max_iter=5).fit(notes, [1, 2] * 200).to_onnx()


def test_a_wrong_graph_is_not_returned(monkeypatch):
    monkeypatch.setattr("boosthuber._onnx.forests._among", lambda codes: [("BRANCH_EQ", 0.0)])
    with pytest.raises(RuntimeError, match="differs from predict"):
        fitted("xgboost", "typical", "log").to_onnx()


def test_without_the_extra():
    code = "import sys; sys.modules['onnx'] = None; import boosthuber._onnx"
    assert (
        "[onnx]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.decode()
    )
