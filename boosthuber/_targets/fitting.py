"""From assessed labels to the final model, for each target."""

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
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.splits import hold_out
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation
from boosthuber._labels.assessment import Assessment, Verdicts, assess, set_aside
from boosthuber._labels.detector import Detector
from boosthuber._labels.fitting import Fit
from boosthuber._labels.pilot import Pilot
from boosthuber._noise.labels import capped
from boosthuber._targets.loading import Loading
from boosthuber._targets.notice import notice, share_of_total
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile
from boosthuber.objectives import DeltaObjective, Objective, Quantile

SAMPLE_SIZE = 25_000  # rows that choose the link and fit the detector
# With more rows than this, holding some out costs less accuracy than a second fit costs time.
_REFIT_UP_TO = 50_000
_STRETCHES = np.linspace(0.95, 1.15, 21)  # of the trees' sum, under a log link
_FEWEST_TO_STRETCH = 2000  # validation rows; fewer would add more error than they remove


class Fitted(NamedTuple):
    trained: Trained
    detector: Detector
    outliers: Any
    scale: float
    history: dict[str, Array]
    dropped_share: float
    notice: str | None


@dataclass(frozen=True)
class Fitting:
    trainer: Trainer
    columns: InMemory
    objective: Objective
    target: str | float
    link: str
    outliers: str
    holdout: float | None
    """The share of rows to hold out when no validation rows are given."""
    callbacks: Sequence[Any]
    seed: int

    def fit(self, data: Data, validation: Data | None) -> Fitted:
        columns, trainer = self.columns, self.trainer
        link = self.link if self.target == "typical" else "auto"
        found = assess(
            data,
            columns,
            trainer.library,
            trainer.max_rounds,
            sample_size=SAMPLE_SIZE,
            link=link,
            seed=self.seed,
        )
        reasons, pilot = found.verdicts.reasons, found.pilot
        loads = self.target == "mean" and self.outliers == "auto"
        loading = Loading.fit(pilot, found.pilot_verdicts) if loads else None

        def prepared(rows: Data, verdicts: Verdicts, columns: InMemory) -> Data:
            rows = loading.spread(rows, verdicts, columns) if loading else rows
            return _without(rows, set_aside(verdicts.reasons, self.outliers))

        training = prepared(data, found.verdicts, columns)
        if validation is not None:
            validation = prepared(validation, found.verdicts_on(validation, columns), columns)
        pilot = pilot._replace(rows=prepared(pilot.rows, found.pilot_verdicts, InMemory()))
        used = pilot.rows.counts > 0
        candidates = self._candidates(pilot.rows.take(used), training, validation)
        recipe = self._recipe(candidates, pilot, found.fit, used)
        trained = self._train(recipe, candidates, training, validation)
        aside = set_aside(reasons, self.outliers)
        if self.target == "mean":
            trees = self._with_the_total_of(_without(data, aside), trained.trees)
            trained = trained._replace(trees=trees)
        robust = trained if self.target == "typical" else found.fit.first
        return Fitted(
            trained,
            found.calibrated(self.outliers),
            columns.lasting(reasons > 0),
            _scale(found),
            _history(robust, _weight_lost(data, training) if robust is trained else 0.0),
            share_of_total(data, aside),
            notice(data, reasons, aside),
        )

    def _candidates(self, sample: Data, data: Data, validation: Data | None) -> Candidates:
        if self.target == "typical":
            return for_typical(sample, self.objective, self.link)
        if isinstance(self.target, float):
            given = self.objective if isinstance(self.objective, Quantile) else None
            return for_quantile(sample, self.target, self.link, given)
        signed = any(bool((rows.y < 0).any()) for rows in (data, validation) if rows is not None)
        return for_mean(sample, self.link, signed)

    def _recipe(self, candidates: Candidates, pilot: Pilot, fit: Fit, used: Array) -> Recipe:
        recipe, *others = candidates.recipes
        if others and self.target == "typical" and fit.detector.spike is None:
            # The assessment has made this very choice already.
            recipe = others[0] if fit.first.trees.link.log else recipe
        elif others:
            recipe = pilot.choose(candidates, used)[0]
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


def _without(data: Data, aside: Any) -> Data:
    """Rows that are set aside lose their weight, and get a label that overflows nothing."""
    return data.only(~aside)._replace(y=data.y * ~aside) if aside.any() else data


def _scale(found: Assessment) -> float:
    rows, good = found.pilot.rows, found.fit.used & (found.pilot_verdicts.reasons == 0)
    residuals = np.abs(rows.y - found.fit.expected.predictions)
    return quantile(residuals[good], 0.5, rows.counts[good]) / NORMAL_MAD if good.any() else 0.0


def _weight_lost(data: Data, good: Data) -> float:
    before, after = (len(d.y) if d.weights is None else d.weights.sum() for d in (data, good))
    return 1 - float(after) / float(before)


def _history(trained: Trained, aside: float) -> dict[str, Array]:
    """The run saw only the bad labels that were not set aside."""
    scales, shares = trained.history.T
    return {
        "scale": scales * trained.trees.link.slope,
        "bad_share": aside + (1 - aside) * shares,
    }
