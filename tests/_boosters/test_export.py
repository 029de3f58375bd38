"""Trained models away from this package: saved files, ONNX and SHAP contributions."""

import subprocess
import sys
from functools import cache

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from problems import dart, predictor, standard, wrapper

from boosthuber import AutoRobust, RobustBoostRegressor, make_portable

X, Y = standard(30, 2500, rows=1500)
X = X.astype(np.float32)
LOAD = """
import sys
sys.modules["boosthuber"] = None  # any import of it now fails
import numpy as np
library = __import__(sys.argv[1])
for name in sys.argv[2:]:
    model = library.Booster(model_file=f"{name}.json")
    predict = getattr(model, "inplace_predict", model.predict)
    np.save(f"{name}.npy", predict(np.load("X.npy")))
"""
CHOICES = {
    "typical": {"link": "identity"},
    "log": {"link": "log"},
    "mean": {"target": "mean", "link": "identity"},
    "log mean": {"target": "mean", "link": "log"},
    "quantile": {"target": 0.9, "link": "identity"},
}
KINDS = [*CHOICES, "bare"]


@cache
def train(booster, kind):
    """Return a plain booster, and the predictions that it must give."""
    if kind == "bare":
        model = wrapper(booster, AutoRobust()).fit(X, Y)
        plain = make_portable(model) if booster == "lightgbm" else model.get_booster()
        return plain, model.predict(X)
    inner = wrapper(booster, n_estimators=2000, learning_rate=0.3)
    model = RobustBoostRegressor(inner, **CHOICES[kind], n_iter_no_change=5)
    model.fit(X[::2], Y[::2], X_val=X[1::2], y_val=Y[1::2])
    return model.booster_, model.predict(X)


@pytest.fixture(params=KINDS)
def trained(request, booster):
    return train(booster, request.param)


@pytest.mark.slow
def test_loads_without_us(booster, tmp_path):
    for kind in KINDS:
        train(booster, kind)[0].save_model(tmp_path / f"{kind}.json")
    np.save(tmp_path / "X.npy", X)
    subprocess.run([sys.executable, "-c", LOAD, booster, *KINDS], cwd=tmp_path, check=True)
    for kind in KINDS:
        assert_allclose(np.load(tmp_path / f"{kind}.npy"), train(booster, kind)[1], rtol=1e-5)


def test_onnx(booster, trained):
    onnxmltools, runtime = map(pytest.importorskip, ("onnxmltools", "onnxruntime"))
    from onnxmltools.convert.common.data_types import FloatTensorType

    plain, expected = trained
    convert = getattr(onnxmltools, f"convert_{booster}")
    converted = convert(plain, initial_types=[("X", FloatTensorType([None, 4]))])
    (predictions,) = runtime.InferenceSession(converted.SerializeToString()).run(None, {"X": X})
    assert_allclose(predictions.ravel(), expected, rtol=1e-5)


def test_shap_contributions_add_up(booster, trained, request):
    plain, expected = trained
    if booster == "lightgbm":
        contributions = plain.predict(X[:100], pred_contrib=True)
    else:
        contributions = plain.predict(xgb.DMatrix(X[:100]), pred_contribs=True)
    on_log_scale = "log" in request.node.callspec.params["trained"]
    totals = contributions.sum(axis=1)
    assert_allclose(np.exp(totals) if on_log_scale else totals, expected[:100], rtol=1e-5)
    assert np.abs(contributions[:, 0]).mean() > (30 / 2500 if on_log_scale else 30)


@pytest.mark.parametrize("kind", ["dart", "other trees", "no splits"])
def test_booster_of_unusual_models(booster, kind):
    other = {"linear_tree": True} if booster == "lightgbm" else {"num_parallel_tree": 2}
    settings = {"dart": dart(booster), "other trees": other, "no splits": {}}[kind]
    rows = X * (kind != "no splits")
    model = RobustBoostRegressor(wrapper(booster, n_estimators=20, **settings)).fit(rows, Y)
    assert_allclose(predictor(model.booster_)(rows), model.predict(rows), rtol=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1e-7, 3e-6), (1, -1234.5678), (1e11, 7e12), (1, 0)])
def test_booster_in_any_units(booster, scale, shift):
    model = RobustBoostRegressor(wrapper(booster, n_estimators=10))
    model.fit(*standard(scale, shift, rows=1500))
    assert_allclose(predictor(model.booster_)(X), model.predict(X), atol=1e-3 * scale, rtol=0)


@pytest.mark.parametrize("source", ["bare", "identity", "log"])
def test_refit_keeps_the_offset(source):
    if source == "log" and lgb.__version__.startswith("4.6"):
        pytest.skip("under a log link, refit needs LightGBM 4.7")
    rows, labels = standard(3, 5000, rows=3000)
    rows, labels = rows[150:], labels[150:]
    if source == "bare":
        plain = make_portable(wrapper("lightgbm", AutoRobust()).fit(rows, labels))
    else:
        plain = RobustBoostRegressor(link=source, max_iter=100).fit(rows, labels).booster_
    built_in = wrapper("lightgbm").fit(rows, labels).booster_
    ours, theirs = (
        np.abs(b.refit(rows, labels).predict(rows) - labels).mean() for b in (plain, built_in)
    )
    assert ours < 1.2 * theirs


def test_make_portable_keeps_predictions_and_allows_refit():
    model = lgb.train({"objective": AutoRobust(), "verbose": -1}, lgb.Dataset(X, Y), 20)
    portable = make_portable(model)
    assert_array_equal(portable.predict(X), model.predict(X))
    assert make_portable(portable).model_to_string() == portable.model_to_string()
    assert np.isfinite(portable.refit(X, Y).predict(X)).all()
    with pytest.raises(ValueError, match=r"must be a lightgbm\.Booster"):
        make_portable(xgb.Booster())
