"""Write the installed release's fixtures. Run it with the oldest supported libraries."""

from pathlib import Path

import joblib
import numpy as np
from lightgbm import LGBMRegressor
from xgboost import XGBRegressor

import boosthuber


def main():
    version = boosthuber.Huber().__getstate__().get("format", 1)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 3))
    y = 500 + 40 * X[:, 0] + rng.normal(size=400)
    y[:8] = 9999
    claims = np.where(X[:, 1] > 0.7, y, 0)
    small = {"n_estimators": 12, "max_depth": 2, "learning_rate": 0.5, "n_jobs": 1}

    stored = {"objectives": [boosthuber.AutoRobust(), boosthuber.Tukey(delta=2, hessian="irls")]}
    for name, kind, quiet in [
        ("lightgbm", LGBMRegressor, {"verbose": -1}),
        ("xgboost", XGBRegressor, {}),
    ]:
        trees, objective = kind(**small, **quiet), boosthuber.Huber(alpha=0.9)
        metric = {"eval_metric": objective.xgboost_metric()} if name == "xgboost" else {}
        models = {
            "wrapper": (kind(objective=objective, **small, **quiet, **metric), y),
            "typical": (boosthuber.RobustBoostRegressor(trees, objective), y),
            "mean": (boosthuber.RobustBoostRegressor(trees, target="mean"), y),
            "tied": (boosthuber.RobustBoostRegressor(trees), claims),
        }
        for variant, (model, labels) in models.items():
            model.fit(X, labels)
            entry = {"model": model, "X": X, "y": labels, "predictions": model.predict(X)}
            if variant != "wrapper":
                entry["scores"] = model.outlier_score(X, labels)
                names = ("outliers_", "scale_", "history_", "n_iter_", "validation_score_")
                entry["attributes"] = {name: getattr(model, name) for name in names}
                if version > 1:
                    entry["intervals"] = model.predict_interval(X)
            stored[f"{name} {variant}"] = entry
    stored["unfitted"] = boosthuber.RobustBoostRegressor(loss="huber", delta=3.0)
    joblib.dump(stored, Path(__file__).with_name(f"version_{version}.joblib"), compress=9)


if __name__ == "__main__":
    main()
