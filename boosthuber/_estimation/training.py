"""One boosting run on scaled labels, with the number of rounds chosen on validation rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.serving import SingleRun as Recorder
from boosthuber._boosters.traits import LIGHTGBM, XGBOOST
from boosthuber._estimation.boosters import Library, Stopping
from boosthuber._estimation.data import Data, InMemory, take_rows
from boosthuber._training.run import Configuration
from boosthuber._utilities.arrays import Array
from boosthuber.objectives import Objective

# With more rows than this, holding some out costs less accuracy than a second fit costs time.
_REFIT_UP_TO = 50_000


class Trained(NamedTuple):
    model: Any
    """The fitted wrapper. It may hold more rounds than are used."""
    rounds: int
    predict: Callable[[Any], Array]
    scores: Array
    """The validation score of every round that was tried; empty without validation."""
    history: Array
    """The scale and the bad share of each round that is used, as two columns."""


@dataclass(frozen=True)
class Trainer:
    """Trains on rows in memory."""

    library: Library
    columns: InMemory
    max_rounds: int
    holdout: float | None
    """The share of rows to hold out when no validation rows are given."""
    patience: int
    tol: float
    seed: int

    def train(self, objective: Objective | None, data: Data, validation: Data | None) -> Trained:
        """Train with one of our objectives, or with squared error if it is None."""
        if validation is not None or self.holdout is None:
            return self.run(objective, data, validation, self.max_rounds)
        held = self.columns.shuffled(data, self.seed) < self.holdout
        trained = self.run(objective, data.only(~held), self._held_out(data, held), self.max_rounds)
        if len(data.y) > _REFIT_UP_TO:
            return trained
        rounds = min(round(trained.rounds / (1 - self.holdout)), self.max_rounds)
        return self.run(objective, data, None, rounds)._replace(scores=trained.scores)

    def _held_out(self, data: Data, held: Any) -> Data:
        weights = None if data.weights is None else data.weights[held]
        return Data(take_rows(data.X, held), data.y[held], weights)

    def run(
        self, objective: Objective | None, data: Data, validation: Data | None, rounds: int
    ) -> Trained:
        with self._recording(objective, data) as recorder:
            model = self.library.configured(recorder, rounds)
            try:
                model, scores = self._fit(model, objective, data, validation)
            except Exception as error:
                # LightGBM refuses a custom objective if every feature is zero or missing.
                if not (objective and "num_features()" in str(error)):
                    raise
                constant = self.run(None, data._replace(y=0 * data.y), None, 1)
                return constant._replace(history=np.array([[1.0, 0.0]]))
            history = np.reshape(recorder.history() if recorder else [], (-1, 2))
        # The fitted wrapper outlives the run, and must not drag the recorder's state along.
        model = self.library.without_objective(model)
        rounds = int(scores.argmin()) + 1 if len(scores) else rounds
        predict = partial(self.library.predict, model, rounds=rounds)
        return Trained(model, rounds, predict, scores, history[:rounds])

    def _plan(self, objective: Objective) -> Configuration:
        plan = objective._configuration()
        accelerates = plan.accelerates and not self.library.drops_trees
        return replace(plan, starts=False, accelerates=accelerates)

    @contextmanager
    def _recording(self, objective: Objective | None, data: Data) -> Iterator[Recorder | None]:
        yield (
            Recorder(
                self._plan(objective),
                LIGHTGBM if type(self.library).__name__ == "LightGBM" else XGBOOST,
            )
            if objective
            else None
        )

    def _fit(
        self, model: Any, objective: Objective | None, data: Data, validation: Data | None
    ) -> tuple[Any, Array]:
        if validation is None:
            return model.fit(data.X, data.y, sample_weight=data.weights), np.empty(0)
        stopping = Stopping(validation, self.patience, self.tol)
        return model, self.library.fit_stopping(model, data, objective, stopping)
