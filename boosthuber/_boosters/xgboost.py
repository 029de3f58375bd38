"""Training through XGBoost's scikit-learn wrappers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xgboost
from scipy import sparse
from xgboost.callback import EarlyStopping, LearningRateScheduler
from xgboost.sklearn import XGBRegressor

from boosthuber._boosters.export import join_xgboost, rescale_xgboost
from boosthuber._boosters.library import METRIC_NAME, BuiltIn, Library, Stopping
from boosthuber._boosters.traits import xgboost_traits
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.threads import thread_count

_DEFAULT_LEARNING_RATE = 0.3
_DART_ONLY = ("booster", "rate_drop", "one_drop", "skip_drop", "sample_type", "normalize_type")
_SMALL_TREES = {"max_depth": 6, "max_leaves": 12, "grow_policy": "lossguide", "min_child_weight": 2}
_OBJECTIVES = {
    "l2": ("reg:squarederror", ""),
    "l1": ("reg:absoluteerror", ""),
    "huber": ("reg:pseudohubererror", "huber_slope"),
    "quantile": ("reg:quantileerror", "quantile_alpha"),
    "poisson": ("count:poisson", ""),
    "tweedie": ("reg:tweedie", "tweedie_variance_power"),
}


class XGBoost(Library):
    name = "xgboost"
    traits = xgboost_traits()
    has_collective = True
    refuses_float_categories = True
    refused_in_names = "[]<"
    _REPLACEABLE = frozenset(
        {"reg:squarederror", "reg:linear", "reg:absoluteerror", "reg:pseudohubererror"}
    )

    def __init__(self, estimator: Any, categorical_feature: Any = None) -> None:
        super().__init__(estimator)
        params = self.params
        self._refuse_other_objective(params.pop("objective"))
        self.callbacks = list(params.pop("callbacks") or [])
        self._patience = params.pop("early_stopping_rounds")
        for name, alias in ("learning_rate", "eta"), ("n_jobs", "nthread"):
            other = params.pop(alias, None)
            params[name] = other if params[name] is None else params[name]
        if params["booster"] == "gblinear":
            raise ValueError("estimator must grow trees; for a linear model use fit_linear")
        if params["missing"] is not None and not np.isnan(params["missing"]):
            raise ValueError(
                f"missing={params['missing']!r} is not saved in a Booster, so booster_ would "
                "disagree with predict. Replace that value with NaN in X"
            )
        if categorical_feature is not None:
            raise ValueError(
                "categorical_feature is LightGBM's. For XGBoost, give the columns the dtype "
                '"category", or set feature_types in the XGBRegressor'
            )

    @property
    def _can_renew_leaves(self) -> bool:
        """XGBoost 3.1 refuses that in a forest."""
        return super()._can_renew_leaves and (self.params.get("num_parallel_tree") or 1) == 1

    @property
    def rounds(self) -> int | None:
        return self.params["n_estimators"]

    @property
    def learning_rate(self) -> float:
        return float(self.params["learning_rate"] or _DEFAULT_LEARNING_RATE)

    @property
    def patience(self) -> int | None:
        return self._patience or None

    @property
    def drops_trees(self) -> bool:
        params = self.params
        return bool(
            params.get("booster") == "dart" or params.get("rate_drop") or params.get("one_drop")
        )

    def quicker(self, learning_rate: float) -> "XGBoost":
        params = {k: v for k, v in self.params.items() if k not in _DART_ONLY}
        return self._local(XGBRegressor, params | {"learning_rate": learning_rate})

    def small(self, learning_rate: float, penalty: float) -> "XGBoost":
        kept = ("n_jobs", "max_bin", "feature_types", "device")
        params = {k: v for k, v in self.params.items() if k in kept}
        params |= {"learning_rate": learning_rate, "reg_alpha": penalty, **_SMALL_TREES}
        return self._local(XGBRegressor, params)

    def with_categories(self, categorical: list[bool]) -> "XGBoost":
        return self._local(XGBRegressor, self.params | self.category_params(categorical))

    @staticmethod
    def category_params(categorical: list[bool]) -> dict[str, Any]:
        kinds = ["c" if is_text else "q" for is_text in categorical]
        return {"feature_types": kinds} if any(categorical) else {}

    @staticmethod
    def objective_params(objective: BuiltIn) -> dict[str, Any]:
        name, parameter = _OBJECTIVES[objective.loss]
        given = {} if objective.parameter is None else {parameter: objective.parameter}
        return {"objective": name, **given}

    def configured(self, objective: Any, rounds: int, own_start: bool, small: bool) -> Any:
        built_in = isinstance(objective, BuiltIn)
        start = 1.0 if built_in and objective.exponentiates else 0.0
        return self._wrapper(
            **(self.objective_params(objective) if built_in else {"objective": objective}),
            base_score=None if own_start else start,
            n_estimators=rounds,
            eval_metric=None,
            enable_categorical=True,
            **self._threads(small),
        )

    @staticmethod
    def is_schedule(callback: Any) -> bool:
        return isinstance(callback, LearningRateScheduler)

    def fit(
        self,
        wrapper: Any,
        X: Any,
        y: Any,
        weights: Any,
        stopping: Stopping | None,
        callbacks: Sequence[Any],
    ) -> Any:
        if any(isinstance(callback, EarlyStopping) for callback in callbacks):
            raise ValueError(
                "the EarlyStopping callback would compete with the estimator's own. Use "
                "RobustBoostRegressor(early_stopping=True, n_iter_no_change=...)"
            )
        more: dict[str, Any] = {}
        if stopping:

            def metric(labels: Array, predictions: Array) -> float:
                return stopping.score(predictions)

            metric.__name__ = METRIC_NAME
            wrapper.set_params(eval_metric=metric, disable_default_eval_metric=True)
            stop = EarlyStopping(rounds=stopping.patience, min_delta=stopping.tol)
            callbacks = [*callbacks, stop]
            more = {"eval_set": [(stopping.X, stopping.y)], "verbose": False}
        wrapper.set_params(callbacks=list(callbacks) or None)
        return wrapper.fit(X, y, sample_weight=weights, **more).get_booster()

    @staticmethod
    def predict(booster: Any, X: Any, rounds: int, first: int = 0) -> Array:
        trees = (first, min(rounds, booster.num_boosted_rounds()))
        X = sparse.csr_matrix(X) if sparse.issparse(X) else X  # the one kind that all releases take
        raw = booster.inplace_predict(X, iteration_range=trees, predict_type="margin")
        return np.asarray(raw, np.float64)

    export = staticmethod(rescale_xgboost)
    joined = staticmethod(join_xgboost)

    @staticmethod
    def rounds_in(booster: Any) -> int:
        return int(booster.num_boosted_rounds())

    @staticmethod
    def limit_threads(booster: Any, n_jobs: int | None) -> None:
        booster.set_param("nthread", thread_count(n_jobs) if n_jobs else 0)

    @staticmethod
    def gains(booster: Any) -> Array:
        gains = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{k}" for k in range(booster.num_features())]
        return np.array([gains.get(name, 0.0) for name in names])

    @staticmethod
    def dumps(booster: Any) -> bytes:
        return bytes(booster.save_raw("ubj"))

    @staticmethod
    def loads(model: bytes) -> Any:
        return xgboost.Booster(model_file=bytearray(model))
