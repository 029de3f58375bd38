"""The estimator beside CatBoost's MAE and MAPIE's intervals, on every sixth task, in LightGBM."""

import logging
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from joblib import Parallel, delayed
from mapie.regression import ConformalizedQuantileRegressor

from benchmarks.accuracy import COVERAGE
from benchmarks.publishing import publish
from benchmarks.references import MAX_ROUNDS, PATIENCE
from benchmarks.wide.built_ins import BARE_ROUNDS, wrapper
from benchmarks.wide.measures import Measures
from benchmarks.wide.summaries import side_by_side
from benchmarks.wide.tasks import Task, all_tasks, prepare
from boosthuber._boosters.library import BuiltIn

_STRIDE = 6


def catboost(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Stop on the last fifth and refit, as the built-ins do."""
    text, cut = list(X.select_dtypes("category")), 4 * len(y) // 5
    X, new = (rows.assign(**{c: rows[c].cat.codes for c in text}) for rows in (X, new))
    shared = {"loss_function": "MAE", "learning_rate": 0.1, "cat_features": text}
    shared |= {"border_count": 63, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    stopped = CatBoostRegressor(MAX_ROUNDS, early_stopping_rounds=PATIENCE, **shared)
    stopped.fit(X[:cut], y[:cut], eval_set=(X[cut:], y[cut:]))
    return CatBoostRegressor(stopped.tree_count_, **shared).fit(X, y).predict(new)


def mapie(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """Conformalised quantile regression, calibrated on the last fifth."""
    quantiles, cut = wrapper("lightgbm", BuiltIn("quantile", 0.5), BARE_ROUNDS), 4 * len(y) // 5
    model = ConformalizedQuantileRegressor(quantiles, confidence_level=COVERAGE)
    model.fit(X[:cut], y[:cut]).conformalize(X[cut:], y[cut:])
    return model.predict_interval(new)[1][:, :, 0]


def measure(task: Task) -> dict[str, float]:
    split, figures = prepare(task), {}
    measures, new = Measures(split, "lightgbm"), split.X_test
    logging.disable(logging.INFO)  # MAPIE reports each crossing of its quantiles
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for state in ("clean", "dirty"):
            ours, y = measures.fitted(state, "typical"), getattr(split, state)
            figures |= {
                f"{state} typical": measures.over_expert(ours.predict(new), state),
                f"{state} CatBoost": measures.over_expert(catboost(split.X, y, new), state),
                f"{state} interval": measures.over_quantiles(ours.predict_interval(new, COVERAGE)),
                f"{state} MAPIE": measures.over_quantiles(mapie(split.X, y, new)),
            }
    return figures


def main() -> None:
    runs = pd.DataFrame(Parallel(-1)(delayed(measure)(task) for task in all_tasks()[::_STRIDE]))
    titles = {
        "typical": "Our typical value",
        "CatBoost": "CatBoost's MAE objective",
        "interval": "Our 80% interval",
        "MAPIE": "MAPIE's conformalised quantiles",
    }
    publish("peers", side_by_side(runs, titles))


if __name__ == "__main__":
    main()
