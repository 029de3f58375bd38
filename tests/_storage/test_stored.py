"""Pickles of every released format open whole, and today's name no private class."""

import io
import pickle
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from problems import predictor, robust, standard, wrapper

from boosthuber import AutoRobust, Huber, Tukey
from boosthuber._storage.version_2 import encoder_of

FOLDER = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*old encoding for string category")
versions = pytest.mark.parametrize("version", [1, 2, 3])


@cache
def stored(version):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(older version of XGBoost|unpickle estimator)")
        return joblib.load(FOLDER / f"version_{version}.joblib")


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("boosthuber"):
            assert module in ("boosthuber.objectives", "boosthuber.metrics", "boosthuber.regressor")
            assert not name.startswith("_")
        return super().find_class(module, name)


def saved_again(value):
    return PublicOnly(io.BytesIO(pickle.dumps(value))).load()


VARIANTS = ["typical", "mean", "tied", "log", "grid", "zeros", "categories", "sampled"]
VARIANTS_BY_VERSION = {1: VARIANTS[:3], 2: VARIANTS, 3: [*VARIANTS, "quantiles", "timed"]}


def spoil_constants(monkeypatch):
    """Only the stored numbers are left to judge with."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("boosthuber._labels", "boosthuber._noise")):
            for constant, value in list(vars(module).items()):
                if constant.isupper() and isinstance(value, int | float | np.ndarray):
                    monkeypatch.setattr(module, constant, value * 7 + 3)


@pytest.mark.parametrize(
    ("version", "variant"),
    [(version, name) for version, names in VARIANTS_BY_VERSION.items() for name in names],
)
def test_estimators(version, booster, variant, monkeypatch):
    entry = stored(version)[f"{booster} {variant}"]
    X, y = entry["X"], entry["y"]
    if isinstance(X, dict):
        X = pd.DataFrame(X).astype({"shop": "category"})
    spoil_constants(monkeypatch)
    for model in (entry["model"], saved_again(entry["model"])):
        assert_allclose(model.predict(X), entry["predictions"], rtol=1e-6)
        boosters = model.booster_ if variant == "quantiles" else [model.booster_]
        by_booster = np.transpose([predictor(each)(X) for each in boosters]).squeeze()
        assert_allclose(by_booster, entry["predictions"], rtol=1e-5, atol=1e-3)
        attributes = dict(entry["attributes"])
        if (gains := attributes.pop("feature_importances_", None)) is not None:
            assert_allclose(model.feature_importances_, gains, rtol=1e-5)
        assert_equal({name: getattr(model, name) for name in attributes}, attributes)
        assert model.outliers == "auto"
        scores = model.outlier_score(X, y)
        if version == 2:  # its judge is converted
            assert np.sum((scores > 0) != (entry["scores"] > 0)) <= 2
            assert (model.outlier_score(X, y + 1000 * y.max()) > 0).all()
        else:
            assert_allclose(scores, entry["scores"], atol=1e-3, rtol=1e-5)
        if version == 1:
            assert model.feature_importances_.argmax() == (variant == "tied")
            with pytest.raises(ValueError, match="fit it again"):
                model.predict_interval(X)
        else:
            assert_allclose(model.predict_interval(X), entry["intervals"], rtol=1e-6)
            assert_allclose(model.predict_interval(X, 0.99), entry["wide intervals"], rtol=1e-6)
        if version < 3:
            with pytest.raises(ValueError, match="fit it again for audit"):
                model.audit(X, y)


def test_audits_are_stored(booster):
    entry = stored(3)[f"{booster} log"]
    found = entry["model"].audit(entry["X"], entry["y"])
    assert found.reason[0] == "1,000 times too large"
    assert_allclose([found.low, found.high, found.suggested], entry["audit"], rtol=1e-6)


@versions
def test_export(version, booster):
    pytest.importorskip("onnxruntime")
    entry = stored(version)[f"{booster} {'typical' if version == 1 else 'categories'}"]
    model, X = entry["model"], entry["X"] if version == 1 else pd.DataFrame(entry["X"])
    assert_allclose(predictor(model.booster_)(model.encode(X)), entry["predictions"], rtol=1e-5)
    assert len(model.to_onnx().graph.input) == (1 if version == 1 else 3)


def test_categories_that_only_the_booster_kept(booster):
    """0.2.0 stored none for a Dask frame, and nor did 0.1.0 for any."""
    entry = stored(2)[f"{booster} categories"]
    model, X = saved_again(entry["model"]), pd.DataFrame(entry["X"]).astype({"shop": "category"})
    model._encoder = encoder_of({}, vars(model))
    assert_allclose(saved_again(model).predict(X), entry["predictions"], rtol=1e-6)
    assert not hasattr(model, "categories_")


@versions
def test_objectives_wrappers_and_unfitted_estimators(version, booster):
    assert stored(version)["objectives"] == [AutoRobust(), Tukey(delta=2, hessian="irls")]
    entry = stored(version)[f"{booster} wrapper"]
    X, y, model = entry["X"], entry["y"], entry["model"]
    assert model.objective == Huber(alpha=0.9)
    assert_allclose(model.predict(X), entry["predictions"], rtol=1e-6)
    for trained_anew in (wrapper(booster, model.objective), stored(version)["unfitted"]):
        assert np.median(np.abs(trained_anew.fit(X, y).predict(X) - y)) < 2


def test_format_1_opens_in_a_fresh_process():
    code = "import joblib, sys; print(joblib.load(sys.argv[1])['lightgbm typical']['model'].link_)"
    command = [sys.executable, "-W", "ignore", "-c", code, FOLDER / "version_1.joblib"]
    assert subprocess.check_output(command, text=True).strip() == "identity"


def test_todays_pickles_name_only_public_classes(booster):
    X, y = standard(shift=10, rows=500)
    metric = {"eval_metric": Huber().xgboost_metric()} if booster == "xgboost" else {}
    for model in (
        wrapper(booster, AutoRobust(), **metric),
        robust(booster, loss=Huber(), link="log"),
    ):
        assert_equal(saved_again(model.fit(X, y)).predict(X), model.predict(X))


@pytest.mark.parametrize("value", [Huber(), robust("lightgbm")], ids=["objective", "estimator"])
def test_a_later_format_is_refused(value):
    with pytest.raises(ValueError, match="format 99 by a later boosthuber"):
        value.__setstate__({**value.__getstate__(), "format": 99})
