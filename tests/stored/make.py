"""Write the installed release's fixtures. Run it with the oldest supported libraries."""

import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from xgboost import XGBRegressor

import boosthuber

KEPT_ROWS = 400
ATTRIBUTES = ("outliers_", "scale_", "history_", "n_iter_", "validation_score_")
LATER_ATTRIBUTES = ("link_", "dropped_share_", "feature_importances_", "recipe_", "candidates_")


def tables():
    """Return the features, the labels and the estimator's parameters for each kind of state."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 3))
    y = 500 + 40 * X[:, 0] + rng.normal(size=400)
    y[:8] = 9999
    made = {
        "typical": (X, y, {"loss": boosthuber.Huber(alpha=0.9)}),
        "mean": (X, y, {"target": "mean"}),
        "tied": (X, np.where(X[:, 1] > 0.7, y, 0), {}),
    }
    X, noise = rng.uniform(size=(30_000, 3)), rng.normal(size=30_000)
    slips = np.where(np.arange(30_000) % 50 == 0, 1000, 1)
    prices = np.exp(3 + 3 * X[:, 0] + np.where(X[:, 2] > 0.5, 0.4, 0.05) * noise) * slips
    stars = np.round(1 + 4 * X[:, 0] + 0.6 * noise).clip(1, 5) * slips
    shops = np.array(["east", "north", "west"])[(3 * X[:, 1]).astype(int)]
    few = slice(1500)
    frame = {"size": X[few, 0], "shop": shops[few], "age": X[few, 2]}
    return made | {
        "log": (X[few], prices[few], {"link": "log"}),
        "grid": (X[few], stars[few], {}),
        "zeros": (X[few], (prices * (rng.random(30_000) < X[:, 1]))[few], {"target": "mean"}),
        "categories": (frame, (prices * (1 + (shops == "north")))[few], {"target": 0.9}),
        "sampled": (X, prices, {}),
        "quantiles": (X[few], prices[few], {"target": [0.9, 0.1]}),
        "timed": (X[few], prices[few], {}),
    }


def entry_for(model, X, y, **more):
    """A frame is stored as its columns, since pandas' own pickles do not last."""
    table = pd.DataFrame(X) if isinstance(X, dict) else X
    model.fit(table, y, **more)
    table, y = table[:KEPT_ROWS], y[:KEPT_ROWS]
    X = {name: values[:KEPT_ROWS] for name, values in X.items()} if isinstance(X, dict) else table
    entry = {"model": model, "X": X, "y": y, "predictions": model.predict(table)}
    if isinstance(model, boosthuber.RobustBoostRegressor):
        entry["scores"] = model.outlier_score(table, y)
        names = (*ATTRIBUTES, *LATER_ATTRIBUTES)
        entry["attributes"] = {name: getattr(model, name) for name in names}
        entry["intervals"] = model.predict_interval(table)
        entry["wide intervals"] = model.predict_interval(table, 0.99)
        found = model.audit(table, y)
        entry["audit"] = np.array([found.low, found.high, found.suggested])
    return entry


def main():
    warnings.simplefilter("ignore", UserWarning)
    version = boosthuber.Huber().__getstate__()["format"]
    small = {"n_estimators": 12, "max_depth": 2, "learning_rate": 0.5, "n_jobs": 1}
    stored = {"objectives": [boosthuber.AutoRobust(), boosthuber.Tukey(delta=2, hessian="irls")]}
    for name, kind, quiet in [
        ("lightgbm", LGBMRegressor, {"verbose": -1}),
        ("xgboost", XGBRegressor, {}),
    ]:
        objective = boosthuber.Huber(alpha=0.9)
        metric = {"eval_metric": objective.xgboost_metric()} if name == "xgboost" else {}
        wrapper = kind(objective=objective, **small, **quiet, **metric)
        stored[f"{name} wrapper"] = entry_for(wrapper, *tables()["typical"][:2])
        for variant, (X, y, params) in tables().items():
            model = boosthuber.RobustBoostRegressor(kind(**small, **quiet), **params)
            more = {"time": np.arange(len(y))} if variant == "timed" else {}
            stored[f"{name} {variant}"] = entry_for(model, X, y, **more)
    stored["unfitted"] = boosthuber.RobustBoostRegressor(loss="huber", delta=3.0)
    joblib.dump(stored, Path(__file__).with_name(f"version_{version}.joblib"), compress=9)


if __name__ == "__main__":
    main()
