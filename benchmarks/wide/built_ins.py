"""What a user gets from the boosters alone. The results are cached."""

import inspect
import sys
from importlib import import_module
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.model_selection import KFold

from benchmarks.references import MAX_ROUNDS, PATIENCE, trees
from boosthuber._boosters.library import BuiltIn
from boosthuber._boosters.registry import library_named
from boosthuber._estimation.recipes import allows_log, on_log_scale
from boosthuber._formulas.links import Link

BARE_ROUNDS = 100
L1, L2 = BuiltIn("l1"), BuiltIn("l2")
_memory = Memory(Path(__file__).parents[1] / ".cache", verbose=0)


def wrapper(booster: str, objective: object = None, rounds: int = MAX_ROUNDS) -> object:
    params = {"enable_categorical": True} if booster == "xgboost" else {}
    if isinstance(objective, BuiltIn):
        params |= library_named(booster).objective_params(objective)
    elif objective is not None:
        params["objective"] = objective
    return trees(booster, n_estimators=rounds, **params)


def _links(y: np.ndarray) -> list[Link]:
    return [Link(), on_log_scale(L1, y).link] if allows_log(y) else [Link()]


def _stopped(booster: str, objective: BuiltIn, X: pd.DataFrame, y: np.ndarray) -> tuple:
    """Stop on the last fifth by the built-in metric. Return the rounds and those predictions."""
    model, cut = wrapper(booster, objective), 4 * len(y) // 5
    if booster == "xgboost":
        model.set_params(early_stopping_rounds=PATIENCE)
        model.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])], verbose=False)
        return model.best_iteration + 1, model.predict(X[cut:])
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    model.fit(X[:cut], y[:cut], eval_X=X[cut:], eval_y=y[cut:], callbacks=[stop])
    return max(model.best_iteration_, 1), model.predict(X[cut:])


def refitted(booster: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, objective: BuiltIn):
    rounds, _ = _stopped(booster, objective, X, y)
    return wrapper(booster, objective, rounds).fit(X, y).predict(new)


def expert(booster: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Try L1 and L2, on y and on log y, and refit the one with the least validation MAE."""
    tried = []
    for link in _links(y):
        for objective in (L1, L2):
            rounds, raw = _stopped(booster, objective, X, link.raw(y))
            error = np.abs(link.labels(raw) - y[-len(raw) :]).mean()
            tried.append((error, link, wrapper(booster, objective, rounds)))
    _, link, model = min(tried, key=lambda entry: entry[0])
    return link.labels(model.fit(X, link.raw(y)).predict(new))


def bare_l1(booster: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return wrapper(booster, L1, BARE_ROUNDS).fit(X, y).predict(new)


def bare_quantile(booster: str, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, level: float):
    return wrapper(booster, BuiltIn("quantile", level), BARE_ROUNDS).fit(X, y).predict(new)


def residual_sizes(booster: str, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """The five-line way to rank labels: L1's out-of-fold residual, on log y if there is one."""
    labels, sizes = _links(y)[-1].raw(y), np.empty(len(y))
    for seen, held in KFold(5).split(X):
        sizes[held] = np.abs(
            labels[held] - bare_l1(booster, X.iloc[seen], labels[seen], X.iloc[held])
        )
    return sizes


@_memory.cache
def _cached(code: str, name: str, *arguments: object) -> np.ndarray:
    return globals()[name](*arguments)


def cached(function, booster: str, *arguments: object) -> np.ndarray:
    """The key holds the rows, the booster's version, its settings and this file's text."""
    code = inspect.getsource(sys.modules[__name__]) + inspect.getsource(on_log_scale)
    code += f"{import_module(booster).__version__} {wrapper(booster).get_params()} {PATIENCE}"
    return _cached(code, function.__name__, booster, *arguments)
