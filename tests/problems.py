"""Data and models that several test files share."""

import lightgbm as lgb
import numpy as np
import xgboost as xgb

from boosthuber import RobustBoostRegressor
from boosthuber.objectives import OBJECTIVES, DeltaObjective

XGBOOST_VERSION = tuple(map(int, xgb.__version__.split(".")[:2]))
L1 = {"lightgbm": "l1", "xgboost": "reg:absoluteerror"}
ALL = list(OBJECTIVES.values())
WITH_DELTA = [kind for kind in ALL if issubclass(kind, DeltaObjective)]


def truth(X):
    return 4 * X[:, 0] + 3 * np.sin(3 * X[:, 1]) + 2 * X[:, 2] * X[:, 3]


def features(rows=4000, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, 4))


def standard(scale=1.0, shift=0.0, rows=4000, seed=1):
    """Noise of 0.5, with the first 5% of the labels moved by 20 to 60."""
    rng, X, bad = np.random.default_rng(seed), features(rows), rows // 20
    y = truth(X) + rng.normal(0, 0.5, rows)
    y[:bad] += rng.choice([-1, 1], bad) * rng.uniform(20, 60, bad)
    return X, y * scale + shift


def error(predict, scale=1.0, shift=0.0):
    """The RMSE against the noiseless function on new rows; 1 is no better than a constant."""
    X = features(seed=2)
    predictions = (np.asarray(predict(X), np.float64) - shift) / scale
    return np.sqrt(np.mean((predictions - truth(X)) ** 2)) / truth(X).std()


def wrapper(booster, /, objective=None, **params):
    if booster == "lightgbm":
        return lgb.LGBMRegressor(objective=objective, verbose=-1, n_jobs=1, **params)
    return xgb.XGBRegressor(objective=objective, n_jobs=1, **params)


def robust(booster, settings=None, **params):
    """Without settings, the rounds are limited, to be quick."""
    params = params if settings else {"max_iter": 100, **params}
    return RobustBoostRegressor(wrapper(booster, **(settings or {})), **params)


def dataset(booster, X, y, weight=None):
    if booster == "lightgbm":
        return lgb.Dataset(X, y, weight=weight, free_raw_data=False)
    return xgb.DMatrix(X, y, weight=weight)


def native(booster, objective, data, rounds=100, params=None, **arguments):
    """Train through `train`, and return the booster."""
    if booster == "lightgbm":
        params = {"objective": objective, "verbose": -1, **(params or {})}
        return lgb.train(params, data, rounds, **arguments)
    return xgb.train(params or {}, data, rounds, obj=objective, **arguments)


def predictor(model):
    return model.inplace_predict if isinstance(model, xgb.Booster) else model.predict


def dart(booster):
    if booster == "lightgbm":
        return {"boosting_type": "dart", "drop_rate": 0.2}
    merged = XGBOOST_VERSION >= (3, 3)
    return {"rate_drop": 0.1} if merged else {"booster": "dart", "rate_drop": 0.1}
