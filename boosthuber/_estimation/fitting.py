"""From judged labels to the final model, for each target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.candidates import (
    Candidates,
    for_mean,
    for_quantile,
    for_typical,
)
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.judge import Judge
from boosthuber._estimation.judging import (
    Judged,
    Scout,
    fit_judge,
    with_suspicion,
)
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.screening import screen_for, weighted
from boosthuber._estimation.splits import hold_out
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation
from boosthuber._noise.labels import capped
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile
from boosthuber.objectives import DeltaObjective, Objective

SAMPLE_SIZE = 25_000  # rows that choose the link and fit the judge
# With more rows than this, holding some out costs less accuracy than a second fit costs time.
_REFIT_UP_TO = 50_000
_STRETCHES = np.linspace(0.95, 1.15, 21)  # of the trees' sum, under a log link
_FEWEST_TO_STRETCH = 2000  # validation rows; fewer would add more error than they remove


class Fitted(NamedTuple):
    trained: Trained
    judge: Judge
    outliers: Any
    scale: float
    history: dict[str, Array]
    dropped_share: float


@dataclass(frozen=True)
class Fitting:
    trainer: Trainer
    columns: InMemory
    objective: Objective
    target: str | float
    link: str
    holdout: float | None
    """The share of rows to hold out when no validation rows are given."""
    callbacks: Sequence[Any]
    seed: int

    def fit(self, data: Data, validation: Data | None) -> Fitted:
        columns, trainer = self.columns, self.trainer
        sample = columns.sample(data, SAMPLE_SIZE, self.seed)
        scout = Scout.of(trainer.library, trainer.max_rounds, sample, self.seed)
        judged = fit_judge(scout, self.link if self.target == "typical" else "auto")
        screen = screen_for(self.target, scout, judged, sample, len(data.y))
        verdicts = screen.of(data, columns)
        if not trainer.library.distributed:
            suspects = verdicts[:, 0] > 0
            screen = screen._replace(judge=with_suspicion(scout, judged, data, suspects, self.seed))
            if screen.judge.suspicion:
                verdicts[suspects] = screen.of(data.take(suspects), columns)
        used = (verdicts if sample.X is data.X else screen.of(sample, InMemory()))[:, 1] > 0
        good = weighted(data, verdicts[:, 1])
        if validation is not None:
            validation = weighted(validation, screen.of(validation, columns)[:, 1])

        candidates = self._candidates(sample.take(used), good, validation)
        recipe = self._recipe(candidates, scout, judged, used)
        trained = self._train(recipe, candidates, good, validation)
        robust = trained if self.target == "typical" else judged.first_fit
        return Fitted(
            trained,
            screen.judge,
            columns.lasting(verdicts[:, 0] > 0),
            _scale(scout.rows, judged),
            _history(robust, _weight_lost(data, good) if robust is trained else 0.0),
            _dropped_share(data, verdicts[:, 1] > 0),
        )

    def _candidates(self, sample: Data, data: Data, validation: Data | None) -> Candidates:
        if self.target == "typical":
            return for_typical(sample, self.objective, self.link)
        if isinstance(self.target, float):
            return for_quantile(sample, self.target, self.link)
        signed = any(bool((rows.y < 0).any()) for rows in (data, validation) if rows is not None)
        return for_mean(sample, self.link, signed)

    def _recipe(self, candidates: Candidates, scout: Scout, judged: Judged, used: Array) -> Recipe:
        recipe, *others = candidates.recipes
        if others and self.target == "typical" and judged.judge.hurdle is None:
            # The judge has made this very choice already.
            recipe = others[0] if judged.first_fit.trees.link.log else recipe
        elif others:
            recipe = scout.choose(candidates, used)[0]
        objective, link = recipe
        if isinstance(objective, DeltaObjective) and objective.delta is not None and link:
            objective = replace(objective, delta=objective.delta / link.unit)
        return Recipe(objective, link)

    def _train(
        self, recipe: Recipe, candidates: Candidates, data: Data, validation: Data | None
    ) -> Trained:
        """Choose the rounds on validation rows, and train again on all rows if that is cheap."""
        trainer, training = self.trainer, data
        if validation is None and self.holdout:
            held = hold_out(self.columns, data, self.holdout, self.seed)
            training, validation = data.only(~held), self.columns.held_out(data, held)
        # The callbacks see one run, and it is the one whose model is kept.
        refits = training is not data and len(data.y) <= _REFIT_UP_TO and not self.callbacks
        if refits and data.weights is not None and not trainer.library.distributed:
            # One very heavy row would otherwise decide the rounds, wherever it fell.
            even = data._replace(weights=capped(data.weights))
            training, validation = even.only(~held), self.columns.held_out(even, held)
        stopping = validation and Validation(validation, candidates.errors)
        trained = stopped = trainer.train(recipe, training, stopping, callbacks=self.callbacks)
        if refits and self.holdout:
            rounds = min(round(stopped.trees.rounds / (1 - self.holdout)), trainer.max_rounds)
            trained = trainer.train(recipe, data, rounds=rounds)._replace(scores=stopped.scores)
        trees = trained.trees
        if self.target == "mean":
            if validation is not None and trees.link.log:
                # Validation rows are few, and training rows flatter the model.
                unseen, own = (
                    self._stretch(Validation(rows, candidates.errors), model)
                    for rows, model in ((validation, stopped.trees), (data, trees))
                )
                unit = (unseen + own) / 2 if unseen else 1.0
                trees = trees._replace(link=trees.link._replace(unit=unit))
            trees = self._with_the_total_of(data, trees)
        elif isinstance(self.target, float) and validation is not None:
            shift = self._quantile_shift(validation, stopped.trees, self.target)
            trees = trees._replace(link=trees.link._replace(centre=trees.link.centre + shift))
        return trained._replace(trees=trees)

    def _stretch(self, validation: Validation, trees: Trees) -> float:
        """Stopping early leaves low and high predictions too near the middle. Return the factor
        that undoes it, or 0 if the rows are too few to tell.
        """
        rows = self.columns.sample(validation.rows, SAMPLE_SIZE, self.seed)
        if np.count_nonzero(rows.y) < _FEWEST_TO_STRETCH:
            return 0.0
        logs, sampled = trees.link.raw(trees.predict(rows.X)), validation._replace(rows=rows)

        def score(factor: float) -> float:
            shape = np.exp(factor * logs)
            return sampled.score(shape * np.sum(rows.counts * rows.y) / np.sum(rows.counts * shape))

        return float(min(_STRETCHES, key=score))

    def _with_the_total_of(self, data: Data, trees: Trees) -> Trees:
        """Tweedie's deviance balances relative errors, which leaves the total a few percent off."""
        predictions = self.columns.map_rows(trees.predict, data.X, like=data.y)
        weights = 1.0 + 0 * data.y if data.weights is None else data.weights
        excess = float(((data.y - predictions) * weights).sum() / weights.sum())
        if trees.link.log:
            mean = float((data.y * weights).sum() / weights.sum())
            excess = float(np.log(mean / (mean - excess)))
        return trees._replace(link=trees.link._replace(centre=trees.link.centre + excess))

    def _quantile_shift(self, validation: Data, trees: Trees, share: float) -> float:
        """A quantile that fits the training rows lies too near the middle for new ones."""
        rows, link = self.columns.sample(validation, SAMPLE_SIZE, self.seed), trees.link
        misses = link.raw(rows.y) - link.raw(trees.predict(rows.X))
        return link.unit * quantile(misses, share, rows.counts)


def _dropped_share(data: Data, kept: Any) -> float:
    sizes = abs(data.y).clip(0, 1e290) * (1.0 if data.weights is None else data.weights)
    return float((sizes * ~kept).sum()) / (float(sizes.sum()) or 1.0)


def _scale(rows: Data, judged: Judged) -> float:
    predictions, _, log_odds, _ = judged.assessment
    good = (log_odds <= 0) & judged.judge.noise.shape.continuous(rows.y)
    if not good.any():
        return 0.0
    return quantile(np.abs(rows.y - predictions)[good], 0.5, rows.counts[good]) / NORMAL_MAD


def _weight_lost(data: Data, good: Data) -> float:
    before, after = (len(d.y) if d.weights is None else d.weights.sum() for d in (data, good))
    return 1 - float(after) / float(before)


def _history(trained: Trained, screened_share: float) -> dict[str, Array]:
    """The run saw only what the screening had left of the bad labels."""
    scales, shares = trained.history.T
    return {
        "scale": scales * trained.trees.link.slope,
        "bad_share": screened_share + (1 - screened_share) * shares,
    }
