"""One objective object through every way to train."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    XGBOOST_VERSION,
    dart,
    dataset,
    error,
    features,
    native,
    predictor,
    standard,
    truth,
    wrapper,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boosthuber import AutoRobust, Cauchy, Huber, PseudoHuber, Tukey

pytestmark = pytest.mark.slow
SHIFT = 1e4
stateful = pytest.mark.parametrize("kind", [Huber, AutoRobust, Tukey])


@stateful
@pytest.mark.parametrize("weighted", [False, True])
def test_native_and_wrapper_agree_and_reuse_is_fresh(booster, kind, weighted):
    X, y = standard(shift=SHIFT, rows=1000)
    weights = np.random.default_rng(0).uniform(0.5, 2, 1000) if weighted else None
    expected = wrapper(booster, kind(), n_estimators=30).fit(X, y, sample_weight=weights).predict(X)
    objective, data = kind(), dataset(booster, X, y, weights)
    for rounds in (1, 2, 30, 30):
        trained = native(booster, objective, data, rounds)
        wrapped = wrapper(booster, objective, n_estimators=rounds).fit(X, y, sample_weight=weights)
        if rounds == 30:
            assert_array_equal(wrapped.predict(X), expected)
            assert_allclose(predictor(trained)(X), expected, atol=1e-2)


@stateful
def test_cv_folds_do_not_mix(booster, kind):
    X, y = standard(shift=SHIFT, rows=1200)
    rows = np.arange(1200)
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]

    def score(folds):
        if booster == "xgboost":
            result = xgb.cv(
                {}, xgb.DMatrix(X, y), 30, folds=folds, nfold=len(folds), obj=kind(), metrics="mae"
            )
            return result["test-mae-mean"].iloc[-1]
        params = {"objective": kind(), "metric": "l1", "verbose": -1}
        return lgb.cv(params, lgb.Dataset(X, y), 30, folds=folds)["valid l1-mean"][-1]

    assert score(folds) == pytest.approx(np.mean([score([fold]) for fold in folds]), rel=1e-6)
    assert score(folds) < 3


def test_threads_do_not_mix():
    objective = AutoRobust()

    def fit(shift):
        X, y = standard(shift=shift, rows=1000)
        return wrapper("xgboost", objective).fit(X, y).predict(X)

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(fit, [0, SHIFT])), [fit(0), fit(SHIFT)])


def test_grid_search_over_a_pipeline(booster):
    model = make_pipeline(StandardScaler(), wrapper(booster, Huber()))
    grid = {f"{model.steps[-1][0]}__objective": [Huber(delta=1e6), AutoRobust()]}
    search = GridSearchCV(model, grid, scoring="neg_median_absolute_error", cv=2, n_jobs=2)
    X, y = standard(shift=SHIFT)
    order = np.random.default_rng(0).permutation(len(y))
    assert list(search.fit(X[order], y[order]).best_params_.values()) == [AutoRobust()]
    assert error(search.predict, shift=SHIFT) < 0.15


@stateful
@pytest.mark.parametrize("same_object", [False, True])
def test_continued_training(booster, kind, same_object):
    objective, data = kind(), dataset(booster, *standard(shift=SHIFT))
    first = native(booster, objective, data, 6)
    earlier = {"init_model" if booster == "lightgbm" else "xgb_model": first}
    second = native(booster, objective if same_object else kind(), data, 90, **earlier)
    assert error(predictor(second), shift=SHIFT) < 0.15 < error(predictor(first), shift=SHIFT)


@stateful
def test_a_new_margin_begins_a_new_fit(kind):
    X, y = standard()
    objective, margin = kind(), 4 * X[:, 0]
    wrapper("xgboost", objective, learning_rate=0.1).fit(X, y)
    fits = [wrapper("xgboost", o).fit(X, y, base_margin=margin) for o in (objective, kind())]
    assert_array_equal(fits[0].predict(X), fits[1].predict(X))


def fit_from(booster, objective, start, X, y, **params):
    """Return the predictions of a model that the user started at `start`."""
    if booster == "xgboost":
        return wrapper(booster, objective, base_score=start, **params).fit(X, y).predict
    model = wrapper(booster, objective, **params).fit(X, y, init_score=np.full(len(y), start))
    return lambda X: model.predict(X) + start


@stateful
def test_a_start_that_the_user_sets_is_respected(booster, kind):
    X, y = standard(shift=100)
    predict = fit_from(booster, kind(), 90.0, X, y, n_estimators=5, learning_rate=0.001)
    assert_allclose(predict(X), 90, atol=0.3)


@pytest.mark.parametrize(
    "objective", [Tukey(), Cauchy(), Tukey(delta=3), Huber(delta=1), AutoRobust()], ids=repr
)
def test_no_stall_from_a_poor_start(booster, objective):
    predict = fit_from(booster, objective, 10.0, *standard(shift=100), n_estimators=200)
    assert error(predict, shift=100) < 0.3


@stateful
@pytest.mark.parametrize("interface", ["train", "wrapper"])
def test_each_target_has_its_own_start_and_scale(kind, interface):
    (X, one), (_, other) = standard(1e-4), standard(1e3, 1e7)
    y, weights = np.column_stack([one, other]), np.linspace(0.5, 1.5, len(one))
    if interface == "train":
        predict = native("xgboost", kind(), xgb.DMatrix(X, y, weight=weights)).inplace_predict
    else:
        predict = wrapper("xgboost", kind()).fit(X, y, sample_weight=weights).predict
    assert error(lambda X: predict(X)[:, 0], 1e-4) < 0.17
    assert error(lambda X: predict(X)[:, 1], 1e3, 1e7) < 0.17


def test_vector_leaves():
    X, y = standard()
    model = wrapper("xgboost", Huber(), multi_strategy="multi_output_tree")
    model.fit(X, np.column_stack([y + 100, -y - 5000]))
    assert error(lambda X: model.predict(X)[:, 0], 1, 100) < 0.17
    assert error(lambda X: model.predict(X)[:, 1], -1, -5000) < 0.17


class Batches(xgb.DataIter):
    def __init__(self, X, y, cache):
        self.batches, self.position = list(zip(np.split(X, 4), np.split(y, 4), strict=True)), 0
        super().__init__(cache_prefix=cache)

    def next(self, input_data):
        if self.position == len(self.batches):
            return False
        input_data(**dict(zip(("data", "label"), self.batches[self.position], strict=True)))
        self.position += 1
        return True

    def reset(self):
        self.position = 0


@pytest.mark.parametrize("matrix", ["QuantileDMatrix", "DMatrix", "ExtMemQuantileDMatrix"])
def test_quantile_and_external_memory_matrices(matrix, tmp_path):
    cache = None if matrix == "QuantileDMatrix" else str(tmp_path / "cache")
    data = getattr(xgb, matrix)(Batches(*standard(shift=SHIFT), cache))
    assert error(native("xgboost", AutoRobust(), data).inplace_predict, shift=SHIFT) < 0.15


def test_start_is_found_in_a_large_sorted_table(booster):
    X = features(250_000)
    X = X[truth(X).argsort()]
    y = truth(X) + SHIFT + np.where(np.arange(len(X)) % 10 == 0, 500, 0)
    model = wrapper(booster, AutoRobust(), n_estimators=50, learning_rate=0.3).fit(X, y)
    assert error(model.predict, shift=SHIFT) < 0.15


@pytest.mark.parametrize("kind", [Huber, AutoRobust])
def test_dart_is_right_or_raises(booster, kind):
    model = wrapper(booster, kind(), n_estimators=60, **dart(booster))
    built_in = wrapper(booster, None, n_estimators=60, **dart(booster))
    assert error(model.fit(*standard()).predict) < 0.8 * error(built_in.fit(*standard()).predict)
    with pytest.raises(ValueError, match=r"dart.*RobustBoostRegressor"):
        model.fit(*standard(shift=SHIFT))


def test_start_under_a_warming_learning_rate():
    schedule = lgb.reset_parameter(learning_rate=lambda k: min(0.01 * (k + 1), 0.1))
    model = wrapper("lightgbm", Huber()).fit(*standard(shift=SHIFT), callbacks=[schedule])
    assert error(model.predict, shift=SHIFT) < 0.15


def test_a_start_that_cannot_be_made_raises(booster):
    with pytest.raises(ValueError, match=r"cannot be moved.*max_delta_step"):
        wrapper(booster, Huber(), max_delta_step=1).fit(*standard(shift=SHIFT))


def test_lightgbm_without_any_split_raises():
    model = wrapper("lightgbm", Huber(), feature_pre_filter=False)
    with pytest.raises(ValueError, match="too few rows for a split"):
        model.fit(*standard(shift=SHIFT, rows=30))


def test_labels_beyond_float32_raise(booster):
    with pytest.raises(ValueError, match=r"float32.*RobustBoostRegressor"):
        wrapper(booster, Huber()).fit(*standard(shift=3e7))


@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 2, 500)], ids=["plain", "weighted"])
class TestBuiltInsAreReproduced:
    X, y = standard(rows=500)

    def test_lightgbm_huber(self, weights):
        ours = Huber(delta=1.5, hessian="constant", fit_intercept=False)
        theirs = wrapper("lightgbm", "huber", alpha=1.5, boost_from_average=False)
        self.agree(
            wrapper("lightgbm", ours), theirs, weights, 1e-6 if weights is not None else 1e-15
        )

    def test_xgboost_pseudo_huber(self, weights):
        hessian = "irls" if XGBOOST_VERSION >= (3, 5) else "exact"  # as the built-in has it
        ours = PseudoHuber(delta=5, hessian=hessian, fit_intercept=False)
        shared = {"base_score": 0.5, "n_estimators": 10, "max_depth": 3}
        theirs = wrapper("xgboost", "reg:pseudohubererror", huber_slope=5, **shared)
        self.agree(wrapper("xgboost", ours, **shared), theirs, weights, 1e-4)

    @pytest.mark.skipif(XGBOOST_VERSION < (3, 4), reason="earlier releases use the plain L1 loss")
    def test_xgboost_absolute_error(self, weights):
        def ours(y, predictions, sample_weight=None):
            delta = np.average(np.sqrt(np.abs(predictions - y)), weights=sample_weight) ** 2
            objective = PseudoHuber(delta=delta, hessian="irls", fit_intercept=False)
            return objective(y, predictions, sample_weight)

        shared = {"base_score": 0.5, "n_estimators": 10, "max_depth": 3}
        theirs = wrapper("xgboost", "reg:absoluteerror", **shared)
        self.agree(wrapper("xgboost", ours, **shared), theirs, weights, 1e-4)

    def agree(self, ours, theirs, weights, tolerance):
        fits = [
            m.fit(self.X, self.y, sample_weight=weights).predict(self.X) for m in (ours, theirs)
        ]
        assert_allclose(*fits, atol=tolerance, rtol=0)


def stopped(booster, interface, objective, X, y, X_val, y_val, weights):
    """Return the validation curve of a fit that stops on our metric."""
    if booster == "xgboost" and interface == "wrapper":
        model = wrapper(
            booster,
            objective,
            eval_metric=objective.xgboost_metric(),
            early_stopping_rounds=10,
            n_estimators=500,
        )
        model.fit(X, y, eval_set=[(X_val, y_val)], sample_weight_eval_set=[weights], verbose=False)
        return model.evals_result()["validation_0"]["robust_error"], model.best_iteration
    results, validation = {}, dataset(booster, X_val, y_val, weights)
    if booster == "xgboost":
        model = native(
            booster,
            objective,
            xgb.DMatrix(X, y),
            500,
            evals=[(validation, "v")],
            custom_metric=objective.xgboost_metric(),
            early_stopping_rounds=10,
            evals_result=results,
            verbose_eval=False,
        )
        return results["v"]["robust_error"], model.best_iteration
    callbacks = [lgb.early_stopping(10, verbose=False), lgb.record_evaluation(results)]
    if interface == "train":
        model = native(
            booster,
            objective,
            lgb.Dataset(X, y),
            500,
            valid_sets=[validation],
            feval=objective.lightgbm_metric(),
            callbacks=callbacks,
        )
    else:
        model = wrapper(booster, objective, n_estimators=500, metric="None")
        rows = {"eval_set": [(X_val, y_val)]}
        if "eval_X" in inspect.signature(model.fit).parameters:
            rows = {"eval_X": X_val, "eval_y": y_val}
        model = model.fit(
            X,
            y,
            **rows,
            eval_sample_weight=[weights],
            eval_metric=objective.lightgbm_metric(),
            callbacks=callbacks,
        ).booster_
    return results["valid_0"]["robust_error"], model.best_iteration - 1


@pytest.mark.parametrize("interface", ["train", "wrapper"])
def test_metric_stops_alike_in_any_units_and_despite_outliers(booster, interface):
    X, y = standard(rows=1500)
    X_val, weights = features(600, seed=3), np.linspace(0, 2, 600)
    y_val = truth(X_val) + np.random.default_rng(0).normal(0, 0.5, 600)
    y_val[::5] = 1e7
    lowest = []
    for scale in (1, 1e-6):
        curve, best = stopped(
            booster, interface, AutoRobust(), X, y * scale, X_val, y_val * scale, weights
        )
        assert 10 < best == np.argmin(curve) == len(curve) - 11
        lowest.append(curve[best])
    assert lowest[0] == pytest.approx(lowest[1], rel=0.01)


def test_metric_honours_weights():
    rng = np.random.default_rng(0)
    y, predictions, weights = *rng.normal(size=(2, 200)), rng.integers(0, 4, 200)
    metric = Huber().xgboost_metric()
    repeated = metric(y.repeat(weights), predictions.repeat(weights))
    assert metric(y, predictions, weights) == pytest.approx(repeated)
    assert metric(y, predictions) != pytest.approx(repeated)
