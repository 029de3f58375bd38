"""Training one contender in one booster, with the same trees, start and stopping for all."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from boosthuber._comparison.corruptions import Floats

BOOSTERS = ("lightgbm", "xgboost")
Metric = Any  # one of our metric objects, made for the booster at hand


@dataclass(frozen=True)
class BuiltIn:
    """A booster's own objective. `delta` is in label units; None keeps the booster's default."""

    loss: Literal["l2", "l1", "huber"]
    delta: float | None = None

    def name(self, booster: str) -> str:
        in_xgboost = {"l2": "squarederror", "l1": "absoluteerror", "huber": "pseudohubererror"}
        return self.loss if booster == "lightgbm" else f"reg:{in_xgboost[self.loss]}"


@dataclass(frozen=True)
class Settings:
    """What every contender shares."""

    learning_rate: float = 0.1
    max_rounds: int = 500
    patience: int = 30
    bins: int = 63
    threads: int = 1
    seed: int = 0


class Rows(NamedTuple):
    X: Floats
    y: Floats


class Model(NamedTuple):
    predict: Callable[[Floats], Floats]
    rounds: int
    score: float
    """The error on the validation rows."""
    seconds: float


_Trained = tuple[Callable[[Floats], Floats], int, float]


def train(
    booster: str,
    objective: Any,
    rows: Rows,
    validation: Rows,
    settings: Settings,
    metric: Metric | None = None,
) -> Model:
    """Train a `BuiltIn` or one of our objectives, stopping on the validation MAE or on `metric`.

    Built-ins start at the median label. Ours get the labels as they are.
    """
    trainer = {"lightgbm": _train_lightgbm, "xgboost": _train_xgboost}[booster]
    began = time.perf_counter()
    trained = trainer(objective, rows, validation, settings, metric)
    return Model(*trained, time.perf_counter() - began)


def _train_lightgbm(
    objective: Any, rows: Rows, validation: Rows, settings: Settings, metric: Metric | None
) -> _Trained:
    import lightgbm as lgb

    params = {
        "objective": objective,
        "metric": "None" if metric else "l1",
        "learning_rate": settings.learning_rate,
        "max_bin": settings.bins,
        "num_threads": settings.threads,
        "seed": settings.seed,
        "force_col_wise": True,  # the automatic choice is made by a timing, so it can vary
        "feature_pre_filter": False,  # or a custom objective fails if no feature can be split
        "verbose": -1,
    }
    start = 0.0
    if isinstance(objective, BuiltIn):
        start = float(np.median(rows.y))
        params |= {"objective": objective.loss, "boost_from_average": False}
        if objective.delta is not None:
            params["alpha"] = objective.delta
    data = lgb.Dataset(rows.X, rows.y - start)
    model = lgb.train(
        params,
        data,
        settings.max_rounds,
        valid_sets=[lgb.Dataset(validation.X, validation.y - start, reference=data)],
        feval=metric,
        callbacks=[lgb.early_stopping(settings.patience, verbose=False)],
    )

    def predict(X: Floats) -> Floats:
        return np.asarray(model.predict(X, num_threads=settings.threads)) + start

    (score,) = model.best_score["valid_0"].values()
    return predict, model.best_iteration, float(score)


def _train_xgboost(
    objective: Any, rows: Rows, validation: Rows, settings: Settings, metric: Metric | None
) -> _Trained:
    import xgboost as xgb

    params: dict[str, Any] = {
        "eta": settings.learning_rate,
        "max_bin": settings.bins + 1,
        "nthread": settings.threads,
        "seed": settings.seed,
    }
    params |= {"disable_default_eval_metric": 1} if metric else {"eval_metric": "mae"}
    if isinstance(objective, BuiltIn):
        params["objective"] = objective.name("xgboost")
        params["base_score"] = float(np.median(rows.y))
        if objective.delta is not None:
            params["huber_slope"] = objective.delta
        objective = None
    model = xgb.train(
        params,
        xgb.DMatrix(*rows, nthread=settings.threads),
        settings.max_rounds,
        obj=objective,
        evals=[(xgb.DMatrix(*validation, nthread=settings.threads), "validation")],
        custom_metric=metric,
        early_stopping_rounds=settings.patience,
        verbose_eval=False,
    )
    rounds = model.best_iteration + 1

    def predict(X: Floats) -> Floats:
        return np.asarray(model.inplace_predict(X, iteration_range=(0, rounds)), dtype=np.float64)

    return predict, rounds, model.best_score
