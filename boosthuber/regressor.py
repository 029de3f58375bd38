"""The estimator's parameters and its steps from labels to a deployable model."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from boosthuber._estimation.boosters import Library, is_distributed, library_of
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.mean import fit_mean
from boosthuber._estimation.scaling import Scaling
from boosthuber._estimation.suspects import Suspects
from boosthuber._estimation.training import Trainer
from boosthuber.objectives import OBJECTIVES, DeltaObjective, Huber, Objective

_FEWEST_ROWS_TO_STOP = 300
_ROUNDS_WITH_STOPPING, _ROUNDS_WITHOUT = 1000, 100


def _default_estimator() -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(n_estimators=_ROUNDS_WITH_STOPPING)


def _is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def _columns_for(distributed: bool) -> InMemory:
    if not distributed:
        return InMemory()
    from boosthuber._estimation.cluster import OnCluster

    return OnCluster()


class RobustBoostRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gradient boosting on labels of which some are wrong.

    Args:
        estimator: an `LGBMRegressor` (the default), an `XGBRegressor` or the Dask version of
            either, with your own settings. Its objective, start and early stopping are replaced.
        loss: "auto", "huber", "pseudo_huber", "log_cosh", "smooth_l1", "tukey", "cauchy", or an
            objective. "auto" is `AutoRobust`, or Huber if `delta` or `alpha` is given.
        delta: δ in label units.
        alpha: the quantile of the absolute residuals to take as δ.
        target: "typical", or "mean" for the mean of the good labels, whose totals add up.
        max_iter: the most rounds. By default the estimator's `n_estimators`, and for the default
            estimator 1000 with early stopping and 100 without.
        early_stopping: True, False, or "auto", which stops early when `X_val` is given or there
            are at least 300 rows, except with dart.
        validation_fraction: the share of rows held out when `X_val` is not given.
        n_iter_no_change: stop after this many rounds without a better validation score.
        tol: how much lower a score must be to count as better.
        random_state: seeds the choice of held-out rows.

    Attributes:
        booster_: a plain `Booster` whose own predictions are the final ones.
        outliers_: a mask of the training rows whose labels are probably wrong.
        scale_: the standard deviation of the good labels' noise on the training rows.
        history_: arrays "scale" (δ, or the noise scale) and "bad_share", one value per round.
        n_iter_: the number of rounds in `booster_`.
        validation_score_: the validation error of each round that was tried; lower is better.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(1000, 2))
    >>> y = 10 * X[:, 0] + rng.normal(0, 0.1, 1000)
    >>> y[7] = 9999
    >>> RobustBoostRegressor().fit(X, y).outliers_.nonzero()[0].tolist()
    [7]
    """

    def __init__(
        self,
        estimator: Any = None,
        loss: str | Objective = "auto",
        *,
        delta: float | None = None,
        alpha: float | None = None,
        target: str = "typical",
        max_iter: int | None = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int = 50,
        tol: float = 0.0,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.delta = delta
        self.alpha = alpha
        self.target = target
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `estimator__…` reaches the default estimator too."""
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = _default_estimator()
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Fit, stopping early on `X_val` and `y_val` if given. Their labels may be dirty too."""
        self._check_parameters()
        objective = self._objective()
        library = library_of(_default_estimator() if self.estimator is None else self.estimator)
        distributed = is_distributed(library.estimator)
        if _is_dask(X) and not distributed:
            raise ValueError("Dask input needs estimator=DaskLGBMRegressor or DaskXGBRegressor")
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        columns = _columns_for(distributed)
        data = columns.read(self._features(X, reset=True), y, sample_weight)
        validation = None
        if X_val is not None:
            validation = columns.read(self._features(X_val), y_val, sample_weight_val, "y_val")

        self._scaling = Scaling.of(*columns.sample(data.weights, data.y))
        centre, spread, tied = self._scaling
        data = self._scaled(columns, data)
        validation = validation and self._scaled(columns, validation)
        if isinstance(objective, DeltaObjective) and objective.delta is not None:
            objective = replace(objective, delta=objective.delta / spread)

        trainer = self._trainer(library, columns, len(data.y), validation is not None)
        validation = validation if self.do_early_stopping_ else None
        trained = trainer.train(objective, data, validation)
        self._expected = trained.predict
        if tied:  # the typical label is then the tied one, and says nothing about the others
            self._expected = trainer.train(objective, data.only(data.y != 0), None).predict
        predictions = columns.keep(columns.predict(self._expected, data.X, data.y))
        self._suspects = Suspects(*columns.sample(data.weights, data.y, predictions), tied=tied)
        self.outliers_ = columns.apply(self._suspects.log_odds, data.y, predictions) > 0
        self.scale_ = self._suspects.scale * spread
        self.history_ = {
            "scale": trained.history[:, 0] * spread,
            "bad_share": trained.history[:, 1],
        }

        offset, factor = 0.0, 1.0
        if self.target == "mean":
            trained, offset, factor = fit_mean(
                trainer, self._expected, self._suspects, data, predictions, validation
            )
        self._final = trained.predict
        self._offset, self._factor = centre + spread * offset, spread * factor
        self.n_iter_, self.validation_score_ = trained.rounds, trained.scores
        self.booster_ = library.booster(trained.model, trained.rounds, self._offset, self._factor)
        return self

    def predict(self, X: Any) -> Any:
        """Return float64 predictions; for Dask input, a lazy Dask array."""
        check_is_fitted(self)
        predictions = _columns_for(_is_dask(X)).predict(self._final, self._features(X))
        return self._offset + self._factor * predictions

    def outlier_score(self, X: Any, y: ArrayLike) -> Any:
        """Return the log of the odds that each row's label is wrong; above 0, it probably is."""
        check_is_fitted(self)
        columns = _columns_for(_is_dask(X))
        data = self._scaled(columns, columns.read(self._features(X), y, None))
        predictions = columns.predict(self._expected, data.X, data.y)
        return columns.apply(self._suspects.log_odds, data.y, predictions)

    def _scaled(self, columns: InMemory, data: Data) -> Data:
        return data._replace(y=columns.apply(self._scaling.scaled, data.y))

    def _features(self, X: Any, reset: bool = False) -> Any:
        """Check the columns and note their names. Frames go to the booster as they are."""
        if _is_dask(X):
            from boosthuber._estimation.cluster import without_rows

            validate_data(self, without_rows(X), reset=reset, skip_check_array=True)
            return X
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=["csr", "csc"],
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )

    def _check_parameters(self) -> None:
        def require(name: str, valid: bool, allowed: str) -> None:
            if not valid:
                raise ValueError(f"{name} must be {allowed}, got {getattr(self, name)!r}")

        def positive_integer(value: object) -> bool:
            return isinstance(value, Integral) and int(value) > 0

        require("target", self.target in ("typical", "mean"), '"typical" or "mean"')
        known = isinstance(self.loss, Objective) or self.loss in list(OBJECTIVES)
        require("loss", known, f"an objective or one of {', '.join(OBJECTIVES)}")
        require("early_stopping", self.early_stopping in (True, False, "auto"), 'a bool or "auto"')
        rounds = self.max_iter is None or positive_integer(self.max_iter)
        require("max_iter", rounds, "None or a positive integer")
        require("n_iter_no_change", positive_integer(self.n_iter_no_change), "a positive integer")
        share = self.validation_fraction
        require("validation_fraction", isinstance(share, Real) and 0 < share < 1, "in (0, 1)")
        require("tol", isinstance(self.tol, Real) and self.tol >= 0, "a number of at least 0")

    def _objective(self) -> Objective:
        objective = OBJECTIVES[self.loss]() if isinstance(self.loss, str) else self.loss
        if self.delta is None and self.alpha is None:
            return objective
        if self.loss == "auto":
            objective = Huber()
        if not isinstance(objective, DeltaObjective):
            raise ValueError(f"delta and alpha do not apply to {objective!r}, which has no δ")
        return replace(objective, delta=self.delta, alpha=self.alpha)

    def _trainer(self, library: Library, columns: InMemory, rows: int, validated: bool) -> Trainer:
        if self.early_stopping == "auto":
            stops = not library.drops_trees and (validated or rows >= _FEWEST_ROWS_TO_STOP)
        else:
            stops = bool(self.early_stopping)
        if stops and library.drops_trees:
            raise ValueError("early_stopping=True does not work with dart, which revises old trees")
        self.do_early_stopping_ = stops
        rounds = library.estimator.n_estimators if stops or self.estimator is not None else None
        kind = Trainer
        if is_distributed(library.estimator):
            from boosthuber._estimation.cluster import ClusterTrainer

            kind = ClusterTrainer
        return kind(
            library,
            columns,
            max_rounds=self.max_iter or rounds or _ROUNDS_WITHOUT,
            holdout=self.validation_fraction if stops else None,
            patience=self.n_iter_no_change,
            tol=self.tol,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
