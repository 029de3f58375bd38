"""Robust losses of other libraries on the main suite, against LightGBM's prescient model."""

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from joblib import Parallel, delayed
from sklearn.ensemble import GradientBoostingRegressor

from benchmarks.accuracy import damage
from benchmarks.publishing import markdown, publish
from benchmarks.references import built_in_errors, error_on_test
from benchmarks.suites import Cell, CellData, cells, prepare
from boosthuber import AutoRobust
from boosthuber._comparison.contenders import Rows, Settings, train

SETTINGS = Settings()


def scikit_learn(data: CellData) -> float:
    model = GradientBoostingRegressor(
        loss="huber", n_estimators=0, max_depth=6, warm_start=True, random_state=0
    )
    X_val, y_val = data.clean_validation
    best = 0
    # It can stop only on rows that it holds out itself, so it is grown in steps.
    while model.n_estimators < min(best + 1 + SETTINGS.patience, SETTINGS.max_rounds):
        model.n_estimators = min(model.n_estimators + 50, SETTINGS.max_rounds)
        model.fit(data.train.X, data.train.y)
        best = int(np.argmin([np.abs(p - y_val).mean() for p in model.staged_predict(X_val)]))
    return float(np.abs(list(model.staged_predict(data.test.X))[best] - data.test.y).mean())


def catboost(data: CellData, loss: str) -> float:
    centre = np.median(data.train.y)
    model = CatBoostRegressor(
        loss_function=loss,
        eval_metric="MAE",
        iterations=SETTINGS.max_rounds,
        learning_rate=SETTINGS.learning_rate,
        border_count=SETTINGS.bins,
        early_stopping_rounds=SETTINGS.patience,
        # Its default for Huber, Newton steps, meets the zero Hessian outside δ.
        leaf_estimation_method="Exact" if loss == "MAE" else "Gradient",
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
    X_val, y_val = data.clean_validation
    model.fit(data.train.X, data.train.y - centre, eval_set=(X_val, y_val - centre))
    return float(np.abs(model.predict(data.test.X) + centre - data.test.y).mean())


def measure(cell: Cell) -> dict:
    data = prepare(cell)
    ours = train("lightgbm", AutoRobust(), Rows(*data.train[:2]), data.clean_validation, SETTINGS)
    references = built_in_errors(cell, "lightgbm")
    return {
        "share": cell.share,
        "prescient": references["prescient"],
        '`GradientBoostingRegressor(loss="huber", max_depth=6)`': scikit_learn(data),
        "CatBoost Huber, δ = 0.3 sd": catboost(data, f"Huber:delta={0.3 * data.sd}"),
        "CatBoost MAE": catboost(data, "MAE"),
        "LightGBM L1": references["L1"],
        "LightGBM with `AutoRobust()`": error_on_test(ours, data),
    }


def main() -> None:
    runs = pd.DataFrame(Parallel(-1)(map(delayed(measure), cells("main", seeds=1))))
    table = ([method, damage(runs, method)] for method in runs.columns[2:])
    publish("neighbours", markdown(["", "Damage (clean cost)"], table))


if __name__ == "__main__":
    main()
