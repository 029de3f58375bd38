"""What differs between the two libraries' scikit-learn wrappers."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from boosthuber._boosters.export import rescale_lightgbm, rescale_xgboost
from boosthuber._estimation.data import Data
from boosthuber._formulas.links import Link
from boosthuber._utilities.arrays import Array


class Stopping(NamedTuple):
    rows: Data
    patience: int
    tol: float


class Library(ABC):
    """Trains and reads one library's models. All of them start at zero."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _copy(self) -> Any:
        params = self.estimator.get_params(deep=False)
        params.pop("client", None)  # a Dask client cannot be copied; the trainer hands it on
        return type(self.estimator)(**clone(params, safe=False))

    @property
    @abstractmethod
    def drops_trees(self) -> bool:
        """Whether later rounds change earlier trees, as in dart."""

    @abstractmethod
    def configured(self, objective: Any, rounds: int) -> Any:
        """Return an unfitted wrapper. `objective` is ours, or None for squared error."""

    @abstractmethod
    def fit_stopping(self, model: Any, data: Data, metric: Any, stopping: Stopping) -> Array:
        """Fit with early stopping, and return the validation score of each round."""

    @staticmethod
    @abstractmethod
    def predict(model: Any, X: Any, rounds: int, first: int = 0) -> Array:
        """Return the sum of the trees from round `first` up to `rounds`."""

    @abstractmethod
    def booster(self, model: Any, rounds: int, offset: float, factor: float) -> Any: ...

    @abstractmethod
    def without_objective(self, model: Any) -> Any:
        """Return the fitted wrapper without our objective and metric."""

    @abstractmethod
    def local(self, model: Any) -> Any:
        """Return a model that was trained on a cluster as an ordinary wrapper."""


class LightGBM(Library):
    @property
    def drops_trees(self) -> bool:
        params = self.estimator.get_params()
        return "dart" in (params.get(name) for name in ("boosting_type", "boosting", "boost"))

    def configured(self, objective: Any, rounds: int) -> Any:
        params = self.estimator.get_params()
        if "rf" in (params.get("boosting_type"), params.get("boosting")):
            raise ValueError("LightGBM's random forest mode does not take custom objectives")
        ours = {
            "objective": objective or "regression",
            "boost_from_average": False,
            "n_estimators": rounds,
            "metric": "None",
            # Otherwise LightGBM fails under a custom objective when no feature can be split.
            "feature_pre_filter": False,
        }
        for alias in ("early_stopping_round", "early_stopping_rounds", "early_stopping"):
            if alias in params:
                ours[alias] = 0
        if "verbose" not in params and "verbosity" not in params:
            ours["verbose"] = -1
        return self._copy().set_params(**ours)

    def fit_stopping(self, model: Any, data: Data, metric: Any, stopping: Stopping) -> Array:
        import lightgbm

        X, y, weights = stopping.rows
        renamed = "eval_X" in inspect.signature(model.fit).parameters  # from LightGBM 4.7
        model.fit(
            data.X,
            data.y,
            sample_weight=data.weights,
            eval_sample_weight=None if weights is None else [weights],
            eval_metric=metric.lightgbm_metric() if metric else "l2",
            callbacks=[
                lightgbm.early_stopping(stopping.patience, verbose=False, min_delta=stopping.tol)
            ],
            **({"eval_X": (X,), "eval_y": (y,)} if renamed else {"eval_set": [(X, y)]}),
        )
        return _only_curve(model.evals_result_)

    @staticmethod
    def predict(model: Any, X: Any, rounds: int, first: int = 0) -> Array:
        return np.asarray(model.predict(X, start_iteration=first, num_iteration=rounds - first))

    def booster(self, model: Any, rounds: int, offset: float, factor: float) -> Any:
        return rescale_lightgbm(model.booster_, rounds, Link(centre=offset, unit=factor))

    def without_objective(self, model: Any) -> Any:
        return model.set_params(objective="regression")

    def local(self, model: Any) -> Any:
        return model.to_local()


class XGBoost(Library):
    @property
    def drops_trees(self) -> bool:
        params = self.estimator.get_params()
        return bool(
            params["booster"] == "dart" or params.get("rate_drop") or params.get("one_drop")
        )

    def configured(self, objective: Any, rounds: int) -> Any:
        if self.estimator.booster == "gblinear":
            raise ValueError("estimator must grow trees; for a linear model use fit_linear")
        return self._copy().set_params(
            objective=objective or "reg:squarederror",
            base_score=0.0,
            n_estimators=rounds,
            early_stopping_rounds=None,
            eval_metric=None,
            enable_categorical=True,
        )

    def fit_stopping(self, model: Any, data: Data, metric: Any, stopping: Stopping) -> Array:
        from xgboost.callback import EarlyStopping

        X, y, weights = stopping.rows
        stop = EarlyStopping(rounds=stopping.patience, min_delta=stopping.tol)
        model.set_params(
            eval_metric=metric.xgboost_metric() if metric else "rmse",
            disable_default_eval_metric=True,
            callbacks=[*(model.callbacks or []), stop],
        )
        model.fit(
            data.X,
            data.y,
            sample_weight=data.weights,
            eval_set=[(X, y)],
            sample_weight_eval_set=None if weights is None else [weights],
            verbose=False,
        )
        return _only_curve(model.evals_result())

    @staticmethod
    def predict(model: Any, X: Any, rounds: int, first: int = 0) -> Array:
        return np.asarray(model.predict(X, iteration_range=(first, rounds)), np.float64)

    def booster(self, model: Any, rounds: int, offset: float, factor: float) -> Any:
        return rescale_xgboost(model.get_booster(), rounds, Link(centre=offset, unit=factor))

    def without_objective(self, model: Any) -> Any:
        # Not `set_params`, which would also reset the fitted booster's start.
        model.objective, model.eval_metric, model.callbacks = "reg:squarederror", None, None
        return model

    def local(self, model: Any) -> Any:
        from xgboost.sklearn import XGBRegressor

        local = XGBRegressor(missing=model.missing, enable_categorical=True)
        local.load_model(model.get_booster().save_raw())
        return local


def _only_curve(results: dict[str, dict[str, list[float]]]) -> Array:
    (by_metric,) = results.values()
    return np.array(list(by_metric.values())[-1])


def library_of(estimator: Any) -> Library:
    names = {cls.__name__ for cls in type(estimator).__mro__}
    if "LGBMRegressor" in names:
        return LightGBM(estimator)
    if names & {"XGBRegressor", "DaskXGBRegressor"} and not any("XGBRF" in n for n in names):
        return XGBoost(estimator)
    raise ValueError(
        "estimator must be an LGBMRegressor, an XGBRegressor or their Dask versions, "
        f"got {type(estimator).__name__}"
    )


def is_distributed(estimator: Any) -> bool:
    names = {cls.__name__ for cls in type(estimator).__mro__}
    return bool(names & {"DaskLGBMRegressor", "DaskXGBRegressor"})
