"""Each setting of the wrapped booster is honoured, or refused by name."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from problems import predictor, robust, standard

from boosthuber._boosters.lightgbm import ALIASES

X, Y = standard(30, 1000, rows=600)
SHOPS = np.random.default_rng(0).integers(12, size=600)
WITH_SHOPS = np.column_stack([X, SHOPS])
VALUES = {
    "objective": "l2",
    "boosting_type": "GOSS",
    "n_estimators": 17,
    "learning_rate": 0.5,
    "early_stopping_round": 1,
    "metric": "l2",
    "verbose": -1,
    "n_jobs": 1,
    "categorical_feature": "4",
    "monotone_constraints": [0, 1, 0, 0, 0],
    "linear_tree": True,
}


def fitted(settings):
    inner = lgb.LGBMRegressor(**{"n_estimators": 12, "learning_rate": 0.3, **settings})
    return (
        robust("lightgbm")
        .set_params(estimator=inner, max_iter=None)
        .fit(WITH_SHOPS, Y + 50 * (SHOPS % 2))
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ALIASES)
def test_every_alias_acts_as_the_setting(name):
    first, *others = (fitted({alias: VALUES[name]}).predict(WITH_SHOPS) for alias in ALIASES[name])
    for predictions in others:
        assert_array_equal(predictions, first)
    replaced = name in ("objective", "metric", "verbose", "n_jobs")
    assert np.allclose(first, fitted({}).predict(WITH_SHOPS)) == replaced


@pytest.mark.parametrize(
    ("booster", "settings", "message"),
    [
        ("lightgbm", {"objective": "poisson"}, 'target="mean"'),
        ("lightgbm", {"application": "quantile"}, "target=0.9"),
        ("xgboost", {"objective": "reg:tweedie"}, 'target="mean"'),
        ("lightgbm", {"reg_sqrt": True}, "reg_sqrt"),
        ("lightgbm", {"boost": "RF"}, "random forest"),
        ("xgboost", {"missing": -1}, "missing=-1"),
        ("xgboost", {"booster": "gblinear"}, "fit_linear"),
        ("xgboost", {"callbacks": [xgb.callback.EarlyStopping(rounds=5)]}, "EarlyStopping"),
    ],
)
def test_refused_by_name(booster, settings, message):
    with pytest.raises(ValueError, match=message):
        robust(booster, settings).fit(X, Y)


def test_dart_in_capitals_is_not_stopped_early():
    model = fitted({"boosting": "DART"})
    assert (model.do_early_stopping_, model.n_iter_) == (False, 12)
    assert_allclose(model.booster_.predict(WITH_SHOPS), model.predict(WITH_SHOPS))


def test_xgboosts_own_patience():
    model = robust("xgboost", {"early_stopping_rounds": 2}).fit(X, Y, X_val=X + 0.2, y_val=Y)
    assert len(model.validation_score_) == model.n_iter_ + 2


def test_categorical_feature_reaches_lightgbm():
    model = robust("lightgbm").fit(WITH_SHOPS, Y + 50 * (SHOPS % 2), categorical_feature=[4])
    assert "cat_threshold" in model.booster_.model_to_string()
    with pytest.raises(ValueError, match="categorical_feature is LightGBM's"):
        robust("xgboost").fit(WITH_SHOPS, Y, categorical_feature=[4])


class Pruned(Exception):
    pass


def watcher(booster, see):
    """Return a callback that passes on each round's validation score, as a pruner reads it."""

    class Callback(xgb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            see(evals_log["validation_0"]["robust_error"][-1])
            return False

    def callback(env):
        ((rows, name, value, *_),) = env.evaluation_result_list
        assert (rows, name) == ("valid_0", "robust_error")
        see(value)

    return callback if booster == "lightgbm" else Callback()


def test_callbacks_see_one_run_and_can_prune_it(booster):
    scores = []
    model = robust(booster).fit(X, Y, callbacks=[watcher(booster, scores.append)])
    assert_allclose(scores, model.validation_score_, atol=1e-5)

    def prune(score):
        raise Pruned

    with pytest.raises(Pruned):
        model.fit(X, Y, callbacks=[watcher(booster, prune)])


def test_importances_are_in_squared_label_units(booster):
    small, large = (robust(booster, link="identity").fit(X, Y * unit) for unit in (1, 1024))
    assert_allclose(large.feature_importances_, 1024**2 * small.feature_importances_, rtol=1e-3)
    assert small.feature_importances_.argsort()[2:].tolist() in ([0, 1], [1, 0])
    if booster == "lightgbm":
        assert_allclose(small.feature_importances_, small.booster_.feature_importance("gain"), 1e-4)


@pytest.mark.parametrize("dtype", ["String", "Categorical", "Enum"])
@pytest.mark.slow
def test_polars_text_trains_as_from_pandas(booster, dtype):
    polars = pytest.importorskip("polars")
    names = np.array(["east", "north", "west"])
    shops, y = names[SHOPS % 3], Y + 300 * (SHOPS % 3 == 1)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(shop=pd.Categorical(shops))
    kind = polars.Enum(names) if dtype == "Enum" else getattr(polars, dtype)
    ours = polars.DataFrame(X, schema=list("abcd")).with_columns(
        shop=polars.Series(shops).cast(kind)
    )
    model = robust(booster, max_iter=20).fit(ours, y)
    expected = robust(booster, max_iter=20).fit(frame, y).predict(frame)
    assert_allclose(model.predict(ours), expected)
    north = shops == "north"  # by itself, so that its code would be another
    assert_allclose(model.predict(ours.filter(north)), expected[north])
    assert_allclose(model.predict(frame[north].astype({"shop": str})), expected[north])
    assert_allclose(predictor(model.booster_)(frame), expected, rtol=1e-5)
