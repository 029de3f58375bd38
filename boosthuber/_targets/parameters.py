"""The estimator's parameters, checked, and what their defaults come to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Self

import numpy as np

from boosthuber._boosters.library import Library
from boosthuber._estimation.trainer import Trainer
from boosthuber._targets.fitting import Fitted
from boosthuber.objectives import OBJECTIVES, DeltaObjective, Huber, Objective, Quantile

PATIENCE = 50
_FEWEST_ROWS_TO_STOP = 300
_ROUNDS_WITH_STOPPING, _ROUNDS_WITHOUT = 1000, 100
_USUAL_RATE = 0.1  # at a lower one, early stopping may take that many times more rounds
_STILL_FALLING = 0.99  # the validation error over the last quarter of the rounds


@dataclass(frozen=True)
class Parameters:
    loss: str | Objective
    delta: float | None
    alpha: float | None
    target: str | float | Sequence[float]
    link: str
    outliers: str
    max_iter: int | None
    early_stopping: bool | str
    validation_fraction: float
    n_iter_no_change: int
    tol: float
    n_jobs: int | None

    @classmethod
    def of(cls, estimator: object) -> Self:
        return cls(*(getattr(estimator, field.name) for field in fields(cls)))

    def __post_init__(self) -> None:
        def require(name: str, valid: bool, allowed: str) -> None:
            if not valid:
                raise ValueError(f"{name} must be {allowed}, got {getattr(self, name)!r}")

        def positive_integer(value: object) -> bool:
            return isinstance(value, Integral) and int(value) > 0

        levels = np.atleast_1d(np.asarray(self.target, object)).tolist()
        quantiles = bool(levels) and all(isinstance(q, Real) and 0 < float(q) < 1 for q in levels)
        named = isinstance(self.target, str) and self.target in ("typical", "mean")
        allowed = '"typical", "mean", a quantile in (0, 1) or a list of quantiles'
        require("target", named or quantiles, allowed)
        whole = isinstance(self.n_jobs, Integral) and self.n_jobs != 0
        require("n_jobs", self.n_jobs is None or whole, "None or an integer other than 0")
        require("link", self.link in ("auto", "identity", "log"), '"auto", "identity" or "log"')
        require("outliers", self.outliers in ("auto", "drop", "keep"), '"auto", "drop" or "keep"')
        known = isinstance(self.loss, Objective) or self.loss in list(OBJECTIVES)
        require("loss", known, f"an objective or one of {', '.join(OBJECTIVES)}")
        require("early_stopping", self.early_stopping in (True, False, "auto"), 'a bool or "auto"')
        rounds = self.max_iter is None or positive_integer(self.max_iter)
        require("max_iter", rounds, "None or a positive integer")
        require("n_iter_no_change", positive_integer(self.n_iter_no_change), "a positive integer")
        share = self.validation_fraction
        require("validation_fraction", isinstance(share, Real) and 0 < share < 1, "in (0, 1)")
        require("tol", isinstance(self.tol, Real) and self.tol >= 0, "a number of at least 0")

    def objective(self) -> Objective | None:
        """Return the objective that the user has asked for, if any."""
        if self.link == "log" and (self.delta or getattr(self.loss, "delta", None)):
            raise ValueError('delta is in label units, so it needs link="identity" or "auto"')
        objective = OBJECTIVES[self.loss]() if isinstance(self.loss, str) else self.loss
        if self.delta is None and self.alpha is None:
            return None if self.loss == "auto" else objective
        if self.loss == "auto":
            objective = Huber()
        if not isinstance(objective, DeltaObjective):
            raise ValueError(f"delta and alpha do not apply to {objective!r}, which has no δ")
        return replace(objective, delta=self.delta, alpha=self.alpha)

    def targets(self, loss: Objective | None) -> list[str | float]:
        target = self.target
        targets: list[str | float] = (
            [target] if isinstance(target, str) else np.atleast_1d(target).astype(float).tolist()
        )
        own: list[str | float] = [float(loss.level) if isinstance(loss, Quantile) else "typical"]
        if loss is not None and targets not in (["typical"], own):
            raise ValueError(f"loss={loss!r} contradicts target={target!r}; give one")
        return targets if loss is None else own

    def link_for(self, loss: Objective | None, library: Library) -> str:
        own_scale = getattr(loss, "delta", None) or library.needs_own_scale
        return "identity" if own_scale and self.link == "auto" else self.link

    def stops_early(self, library: Library, rows: int, validated: bool) -> bool:
        if self.early_stopping == "auto":
            return not library.drops_trees and (validated or rows >= _FEWEST_ROWS_TO_STOP)
        if self.early_stopping and library.drops_trees:
            raise ValueError("early_stopping=True does not work with dart, which revises old trees")
        return bool(self.early_stopping)

    def trainer(self, library: Library, stops: bool) -> Trainer:
        ample = round(_ROUNDS_WITH_STOPPING * max(_USUAL_RATE / library.learning_rate, 1))
        rounds = self.max_iter or library.rounds or (ample if stops else _ROUNDS_WITHOUT)
        patience = self.n_iter_no_change
        if patience == PATIENCE:
            patience = library.patience or patience
        kind = Trainer
        if library.distributed:
            from boosthuber._estimation.cluster_training import ClusterTrainer

            kind = ClusterTrainer
        return kind(library, rounds, patience, self.tol)

    def cut_short(self, fitted: Fitted, library: Library) -> str | None:
        limit = self.max_iter or library.rounds
        for trees, scores, _ in (model.trained for model in fitted.models):
            reached = len(scores) > 0 and trees.rounds == limit
            if reached and scores[-1] < _STILL_FALLING * scores[3 * (len(scores) - 1) // 4]:
                name = "max_iter" if self.max_iter else "n_estimators"
                return (
                    f"Training ended at {name}={limit} while the validation error was still "
                    "falling. Raise it, or the learning rate, for a better model."
                )
        return None
