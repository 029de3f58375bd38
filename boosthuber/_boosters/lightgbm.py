"""Training through LightGBM's scikit-learn wrappers."""

import inspect
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from boosthuber._boosters.export import join_lightgbm, rescale_lightgbm
from boosthuber._boosters.library import METRIC_NAME, BuiltIn, Library, Stopping, with_signature
from boosthuber._boosters.traits import LIGHTGBM
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.threads import thread_count

# From LightGBM's page "Parameters": each setting that we read or replace, with all its names.
# The wrapper's named argument comes last, since any other name among its keywords beats it.
# fmt: off
ALIASES = {
    "objective": ("objective_type", "app", "application", "loss", "objective"),
    "boosting_type": ("boosting", "boost", "boosting_type"),
    "n_estimators": ("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees",
                     "num_round", "num_rounds", "nrounds", "num_boost_round", "max_iter",
                     "n_estimators"),
    "learning_rate": ("shrinkage_rate", "eta", "learning_rate"),
    "early_stopping_round": ("early_stopping_round", "early_stopping_rounds", "early_stopping",
                             "n_iter_no_change"),
    "metric": ("metric", "metrics", "metric_types"),
    "verbose": ("verbosity", "verbose"),
    "n_jobs": ("num_threads", "num_thread", "nthread", "nthreads", "n_jobs"),
    "categorical_feature": ("categorical_feature", "cat_feature", "categorical_column",
                            "cat_column", "categorical_features"),
    "monotone_constraints": ("monotone_constraints", "mc", "monotone_constraint", "monotonic_cst"),
    "linear_tree": ("linear_tree", "linear_trees"),
}
# fmt: on
_DEFAULT_ROUNDS = 100
_CLUSTER_ONLY = ("tree_learner", "machines", "local_listen_port", "num_machines", "time_out")
# By default a category needs 100 rows for a split of its own, and would look like a fault.
_SMALL_CATEGORIES = {"min_data_per_group": 10, "cat_smooth": 2, "cat_l2": 2}
_SMALL_TREES = {
    "num_leaves": 12,
    "min_child_samples": 2,
    "min_data_per_group": 2,
    "cat_smooth": 2,
    "force_col_wise": True,  # the automatic choice is made by a timing
}
_PARAMETERS = {"huber": "alpha", "quantile": "alpha", "tweedie": "tweedie_variance_power"}


def _with_one_name_each(params: dict[str, Any]) -> dict[str, Any]:
    params = dict(params)
    for name, aliases in ALIASES.items():
        given = [value for alias in aliases if (value := params.pop(alias, None)) is not None]
        if given:
            params[name] = given[0]
    return params


class LightGBM(Library):
    name = "lightgbm"
    traits = LIGHTGBM
    has_collective = False
    refuses_float_categories = False
    refused_in_names = '"[]{}:,'
    # fmt: off
    _REPLACEABLE = frozenset({
        "regression", "regression_l2", "l2", "mean_squared_error", "mse", "l2_root",
        "root_mean_squared_error", "rmse", "regression_l1", "l1", "mean_absolute_error", "mae",
        "huber", "fair", "custom", "none",
    })
    # fmt: on

    def __init__(self, estimator: Any, categorical_feature: Any = None) -> None:
        super().__init__(estimator)
        self.params = _with_one_name_each(self.params)
        self._refuse_other_objective(self.params.pop("objective", None))
        self._patience = int(self.params.pop("early_stopping_round", 0))
        self.params["boosting_type"] = self.params["boosting_type"].lower()
        if self.params["boosting_type"] in ("rf", "random_forest"):
            raise ValueError("LightGBM's random forest mode does not take custom objectives")
        if str(self.params.get("reg_sqrt")).lower() in ("true", "+"):
            raise ValueError('reg_sqrt does not work with our objectives; use link="log"')
        in_wrapper = self.params.pop("categorical_feature", "auto")
        self.categorical_feature = _columns(
            in_wrapper if categorical_feature is None else categorical_feature
        )

    @property
    def rounds(self) -> int | None:
        rounds = int(self.params["n_estimators"])
        return None if rounds == _DEFAULT_ROUNDS else rounds

    @property
    def learning_rate(self) -> float:
        return float(self.params["learning_rate"])

    @property
    def patience(self) -> int | None:
        return self._patience if self._patience > 0 else None

    @property
    def drops_trees(self) -> bool:
        return bool(self.params["boosting_type"] == "dart")

    def quicker(self, learning_rate: float) -> "LightGBM":
        params = {k: v for k, v in self.params.items() if k not in _CLUSTER_ONLY}
        params |= {"learning_rate": learning_rate, "verbose": -1}
        if self.drops_trees:
            params["boosting_type"] = "gbdt"
        return self._local(lightgbm.LGBMRegressor, params)

    def with_small_categories(self) -> "LightGBM":
        return self._local(lightgbm.LGBMRegressor, _SMALL_CATEGORIES | self.params)

    def small(self, learning_rate: float, penalty: float) -> "LightGBM":
        params = {k: v for k, v in self.params.items() if k in ("n_jobs", "max_bin")}
        params |= {"learning_rate": learning_rate, "reg_alpha": penalty, **_SMALL_TREES}
        return self._local(lightgbm.LGBMRegressor, params)

    def with_categories(self, categorical: list[bool]) -> "LightGBM":
        local = self._local(lightgbm.LGBMRegressor, self.params)
        if any(categorical):
            local.categorical_feature = np.flatnonzero(categorical).tolist()
        return local

    @staticmethod
    def category_params(categorical: list[bool]) -> dict[str, Any]:
        columns = np.flatnonzero(categorical).tolist()
        return {"categorical_feature": columns} if columns else {}

    @staticmethod
    def objective_params(objective: BuiltIn) -> dict[str, Any]:
        params: dict[str, Any] = {"objective": objective.loss}
        if objective.parameter is not None:
            params[_PARAMETERS[objective.loss]] = objective.parameter
        return params

    def configured(self, objective: Any, rounds: int, own_start: bool, small: bool) -> Any:
        built_in = isinstance(objective, BuiltIn)
        return self._wrapper(
            **(self.objective_params(objective) if built_in else {"objective": objective}),
            n_estimators=rounds,
            boost_from_average=own_start,
            metric="None",
            # Otherwise LightGBM fails under a custom objective when no feature can be split.
            feature_pre_filter=False,
            verbose=self.params.get("verbose", -1),
            **self._threads(small),
        )

    @staticmethod
    def is_schedule(callback: Any) -> bool:
        return bool(getattr(callback, "before_iteration", False))

    def fit(
        self,
        wrapper: Any,
        X: Any,
        y: Any,
        weights: Any,
        stopping: Stopping | None,
        callbacks: Sequence[Any],
    ) -> Any:
        more: dict[str, Any] = {"callbacks": list(callbacks)} if callbacks else {}
        if stopping:

            @with_signature
            def metric(labels: Array, predictions: Array) -> tuple[str, float, bool]:
                return METRIC_NAME, stopping.score(predictions), False

            stop = lightgbm.early_stopping(stopping.patience, verbose=False, min_delta=stopping.tol)
            more = {"eval_metric": metric, "callbacks": [*callbacks, stop]}
            if "eval_X" in inspect.signature(wrapper.fit).parameters:  # from LightGBM 4.7
                more |= {"eval_X": (stopping.X,), "eval_y": (stopping.y,)}
            else:
                more["eval_set"] = [(stopping.X, stopping.y)]
        if self.categorical_feature != "auto":
            more["categorical_feature"] = self.categorical_feature
        return wrapper.fit(X, y, sample_weight=weights, **more).booster_

    @staticmethod
    def predict(booster: Any, X: Any, rounds: int, first: int = 0) -> Array:
        if first >= booster.current_iteration():  # trees without a split were dropped
            return np.zeros(X.shape[0])
        threads = thread_count(booster.params.get("num_threads"))
        return np.asarray(
            booster.predict(X, first, rounds - first, raw_score=True, num_threads=threads)
        )

    export = staticmethod(rescale_lightgbm)
    joined = staticmethod(join_lightgbm)

    @staticmethod
    def rounds_in(booster: Any) -> int:
        return int(booster.current_iteration())

    @staticmethod
    def limit_threads(booster: Any, n_jobs: int | None) -> None:
        booster.params["num_threads"] = thread_count(n_jobs) if n_jobs else 0

    @staticmethod
    def gains(booster: Any) -> Array:
        return np.asarray(booster.feature_importance("gain"))

    @staticmethod
    def dumps(booster: Any) -> bytes:
        return bytes(booster.model_to_string(num_iteration=-1), "utf-8")

    @staticmethod
    def loads(model: bytes) -> Any:
        return lightgbm.Booster(model_str=model.decode("utf-8"))


def _columns(given: Any) -> Any:
    """Accept a list, or the text form that the parameter has: "0,2" or "name:shop,town"."""
    if not isinstance(given, str):
        return list(given)
    if given.startswith("name:"):
        return given.removeprefix("name:").split(",")
    return given if given == "auto" else [int(part) for part in given.split(",") if part]
