"""The booster's own settings and outputs keep their meaning under a bare objective."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from problems import L1, XGBOOST_VERSION, error, standard, wrapper
from sklearn.datasets import make_friedman1
from sklearn.feature_selection import SelectFromModel

from boosthuber import AutoRobust, Huber

main_objectives = pytest.mark.parametrize("objective", [Huber(), AutoRobust()], ids=repr)


@main_objectives
def test_gain_importances_are_as_under_squared_error(booster, objective):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 40))
    y = 100 + X[:, :20] @ np.linspace(3, 0.5, 20) + rng.normal(size=5000)
    kind = "gain" if booster == "lightgbm" else "total_gain"
    ours, l2 = (
        wrapper(booster, o, colsample_bytree=0.5, importance_type=kind).fit(X, y)
        for o in (objective, None)
    )
    shares = [m.feature_importances_ / m.feature_importances_.sum() for m in (ours, l2)]
    assert np.abs(shares[0] - shares[1]).max() < 0.04
    assert SelectFromModel(ours, prefit=True).get_support()[:10].all()


@main_objectives
@pytest.mark.parametrize("least", [20, 100, 200])
def test_min_child_weight_harms_no_more_than_under_l1(booster, objective, least):
    if (booster, objective, least) == ("xgboost", Huber(), 200) and XGBOOST_VERSION < (3, 4):
        pytest.skip("L1's Hessian was 1 in those releases, and Huber's is 0.4 here")
    X, y = make_friedman1(1000, noise=1, random_state=0)
    y[:200] += 30
    new, labels = make_friedman1(2000, random_state=1)
    ours, l1 = (
        np.abs(wrapper(booster, o, min_child_weight=least).fit(X, y).predict(new) - labels).mean()
        for o in (objective, L1[booster])
    )
    assert ours < 1.15 * l1


def test_a_tree_without_a_split_does_not_break_the_start():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.eye(18)[rng.integers(18, size=400)]
        y = 5000 + X @ rng.normal(0, 30, 18) + rng.normal(0, 10, 400)
        sampling = {"feature_fraction": 0.3, "bagging_fraction": 0.8, "bagging_freq": 1}
        params = {"objective": Huber(), "verbose": -1, "seed": seed, **sampling}
        assert np.abs(lgb.train(params, lgb.Dataset(X, y)).predict(X) - y).mean() < 40


@main_objectives
def test_the_largest_float_is_an_outlier(booster, objective):
    X, y = standard()
    y[-1] = -3.4e38
    assert error(wrapper(booster, objective).fit(X, y).predict) < 0.15


@pytest.mark.parametrize("classifier", [xgb.XGBClassifier, lgb.LGBMClassifier])
def test_a_classifier_is_refused(classifier):
    X, y = standard(rows=300)
    with pytest.raises(ValueError, match=f"for regression, and {classifier.__name__}"):
        classifier(objective=Huber(), n_estimators=3).fit(X, y > 0)
