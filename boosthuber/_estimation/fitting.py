"""From judged labels to the final model, for each target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.candidates import Candidates, for_mean, for_quantile, for_typical
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.judge import Judge
from boosthuber._estimation.judging import Judged, Scout, fit_judge, with_second_opinion
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.splits import hold_out
from boosthuber._estimation.totals import TailLimits, fit_limits
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation
from boosthuber._noise import settings
from boosthuber._noise.labels import capped
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile
from boosthuber.objectives import DeltaObjective, Objective

SAMPLE_SIZE = 40_000  # rows that choose the link and fit the judge
# With more rows than this, holding some out costs less accuracy than a second fit costs time.
_REFIT_UP_TO = 50_000
_WRONG, _SET_ASIDE = 1, 2  # bits of a row's verdict


class Fitted(NamedTuple):
    trained: Trained
    judge: Judge
    outliers: Any
    scale: float
    history: dict[str, Array]
    dropped_share: float


def _verdicts(
    judge: Judge,
    limits: TailLimits | None,
    typical: bool,
    X: Any,
    y: Array,
    weights: Array | None = None,
) -> Array:
    seen = judge.assess(X, y)
    wrong = seen.log_odds > 0
    if limits:
        aside = limits.set_aside(y, np.ones(len(y)) if weights is None else weights, seen)
    else:
        # Our objectives weigh the other labels themselves, with a better model than the judge's.
        aside = among(y, judge.noise.shape.placeholders) if typical and not settings.DROP else wrong
    return (_WRONG * wrong + _SET_ASIDE * aside).astype(np.uint8)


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
        judge, limits = judged.judge, None
        if self.target == "mean":
            limits = fit_limits(
                judge.noise, scout.rows.y, sample.counts, judged.assessment, len(data.y)
            )

        def verdicts_of(rows: Data, where: InMemory = columns) -> Any:
            function = partial(_verdicts, judge, limits, self.target == "typical")
            given = [rows.y] if rows.weights is None else [rows.y, rows.weights]
            return where.keep(where.map_rows(function, rows.X, *given, dtype=np.uint8))

        verdicts = verdicts_of(data)
        if not trainer.library.distributed:
            judge = with_second_opinion(scout, judged, data, verdicts > 0, self.seed)
            if judge.second_opinion:
                verdicts[verdicts > 0] = verdicts_of(data.take(verdicts > 0))
        kept = verdicts < _SET_ASIDE
        sample_verdicts = verdicts if sample.X is data.X else verdicts_of(sample, InMemory())
        used = sample_verdicts < _SET_ASIDE
        good = _without(data, kept)
        if validation is not None:
            validation = _without(validation, verdicts_of(validation) < _SET_ASIDE)

        candidates = self._candidates(sample.take(used), good, validation)
        recipe = self._recipe(candidates, scout, judged, used)
        trained = self._train(recipe, candidates, good, validation)
        robust = trained if self.target == "typical" else judged.first_fit
        return Fitted(
            trained,
            judge,
            (verdicts & _WRONG) > 0,
            _scale(scout.rows, judged),
            _history(robust),
            _dropped_share(data, kept),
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
            trees = self._with_the_total_of(data, trees)
        elif isinstance(self.target, float) and validation is not None:
            shift = self._quantile_shift(validation, stopped.trees, self.target)
            trees = trees._replace(link=trees.link._replace(centre=trees.link.centre + shift))
        return trained._replace(trees=trees)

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


def _without(data: Data, kept: Any) -> Data:
    """Return the rows with those set aside at no weight, and at a label that overflows nothing."""
    return data if kept.all() else data.only(kept)._replace(y=data.y * kept)


def _dropped_share(data: Data, kept: Any) -> float:
    sizes = abs(data.y).clip(0, 1e290) * (1.0 if data.weights is None else data.weights)
    return float((sizes * ~kept).sum()) / (float(sizes.sum()) or 1.0)


def _scale(rows: Data, judged: Judged) -> float:
    predictions, _, log_odds = judged.assessment
    good = (log_odds <= 0) & judged.judge.noise.shape.continuous(rows.y)
    if not good.any():
        return 0.0
    return quantile(np.abs(rows.y - predictions)[good], 0.5, rows.counts[good]) / NORMAL_MAD


def _history(trained: Trained) -> dict[str, Array]:
    return {
        "scale": trained.history[:, 0] * trained.trees.link.slope,
        "bad_share": trained.history[:, 1],
    }
