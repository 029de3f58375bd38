"""Fitting the judge: cross-fitted models of the label, of its noise, and of repeated values."""

from typing import NamedTuple

import numpy as np
from sklearn.isotonic import isotonic_regression

from boosthuber._boosters.library import BuiltIn, Library
from boosthuber._estimation.candidates import Candidates, best_of, for_typical
from boosthuber._estimation.data import Data
from boosthuber._estimation.features import nudges_for
from boosthuber._estimation.judge import (
    LARGEST_LABEL,
    Assessment,
    Difficulty,
    Hurdle,
    Judge,
    row_keys,
)
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.splits import Folds, cross_fit, make_folds, time_places
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation
from boosthuber._formulas.links import Link
from boosthuber._noise import settings
from boosthuber._noise.bins import PredictionBins
from boosthuber._noise.fitting import NoiseFitter
from boosthuber._noise.labels import capped, summarise_sample
from boosthuber._noise.model import Burden, NoiseModel
from boosthuber._noise.quantiles import NoiseQuantiles
from boosthuber._noise.shape import LabelShape, among, shape_of
from boosthuber._utilities.arrays import Array
from boosthuber.objectives import AutoRobust

_FEWEST_QUICK_ROUNDS = 50  # the judge must be a fair model even if the final one is cut short
_SMALL_RATE, _SMALL_ROUNDS = 0.35, 12  # reach 99% of a leaf's value
_INDICATOR_PENALTY = 0.5  # less than one row, so that a category of a few rows is learned
_PROBABILITY_PENALTY = 3  # rows; a probability must be smooth rather than sharp


class Scout(NamedTuple):
    """Quick trees on a sample, which choose among recipes and judge the labels."""

    trainer: Trainer
    rows: Data
    folds: Folds

    @classmethod
    def of(cls, library: Library, max_rounds: int, sample: Data, seed: int) -> "Scout":
        if not len(sample.y):
            raise ValueError("sample_weight must not be zero for all rows")
        rate = max(library.learning_rate, settings.QUICK_RATE)
        rounds = max(round(max_rounds * library.learning_rate / rate), _FEWEST_QUICK_ROUNDS)
        trainer = Trainer(library.quicker(rate), rounds, settings.QUICK_PATIENCE)
        weights = None if sample.weights is None else capped(sample.weights.astype(np.float64))
        rows = sample._replace(
            y=sample.y.clip(-LARGEST_LABEL, LARGEST_LABEL),
            weights=None if weights is None else weights / weights.mean(),
        )
        return cls(trainer, rows, make_folds(rows, seed))

    def choose(self, candidates: Candidates, used: Array) -> tuple[Recipe, Trained]:
        """Return the candidate that does best on the first fold, and its model."""
        held = used & (self.folds.numbers == 0)
        validation = Validation(self.rows.take(held if held.any() else used), candidates.errors)
        training = self.rows.take(self.folds.among(used).training[0])
        return best_of(self.trainer, candidates.recipes, training, validation)

    def small_model(self, rows: Data, penalty: float) -> Trees:
        trainer = Trainer(self.trainer.library.small(_SMALL_RATE, penalty), _SMALL_ROUNDS, 0)
        start = Link(centre=float(np.average(rows.y, weights=rows.weights)))
        return trainer.train(Recipe(BuiltIn("l2"), start), rows).trees

    def small_cross_fit(
        self, values: Array, used: Array, penalty: float
    ) -> tuple[list[Trees], Array]:
        rows, folds = self.rows._replace(y=values), self.folds.among(used)
        return cross_fit(lambda part: self.small_model(part, penalty), rows, folds)


class Judged(NamedTuple):
    judge: Judge
    assessment: Assessment
    """Of the scout's rows."""
    recipe: Recipe
    first_fit: Trained


def fit_judge(scout: Scout, link: str = "auto") -> Judged:
    rows, labels = scout.rows, scout.rows.y
    shape = _checked_shape(scout)
    hurdle = _hurdle(scout, shape)
    used = ~among(labels, shape.placeholders)
    used &= hurdle is None or labels != hurdle.value
    recipe, first_fit = scout.choose(for_typical(rows.take(used), AutoRobust(), link), used)

    def train(part: Data) -> Trees:
        return scout.trainer.train(recipe, part, rounds=first_fit.trees.rounds).trees

    models, predictions = cross_fit(train, rows, scout.folds.among(used), first_fit.trees)
    summary = summarise_sample(labels, rows.counts)
    fitter = NoiseFitter(labels, rows.counts, shape, summary, Burden.to_accuse())
    candidates = fitter.fit(predictions, passes=settings.FIRST_PASSES)
    difficulty, widening = _difficulty(scout, candidates[0].model, predictions)
    passes = settings.JUDGING_PASSES - settings.FIRST_PASSES
    noise = fitter.fit(predictions, candidates, passes=passes, widening=widening)[0].model
    noise = _without_near_placeholders(noise, labels, predictions, widening)

    log_odds = noise.log_odds(labels, predictions, widening)
    good = (log_odds <= 0) & (hurdle is None or labels != hurdle.value)
    good = good if good.any() else used
    columns = (column[good] for column in (labels, predictions, widening, rows.counts))
    quantiles = NoiseQuantiles.fit(noise.good, *columns)

    seen = scout.folds.numbers > 0
    first = models[0].predict(rows.take(seen).X) if seen.any() else np.empty(0)
    keys, places = np.unique(row_keys(first, labels[seen]), return_index=True)
    folds = scout.folds.numbers[seen][places].astype(np.int8)
    nudges = nudges_for(rows.X, settings.NUDGE, settings.SMOOTH_FEATURE)
    signs = np.random.default_rng(0).choice([-1, 1], (settings.NUDGES * nudges.any(), len(nudges)))
    nudges = np.concatenate([signs, -signs]) * nudges
    seen_by_two = good & (scout.folds.numbers > 1)
    narrowing = _ensemble_narrowing(models, rows.take(seen_by_two), predictions[seen_by_two])
    judge = Judge(models, keys, folds, difficulty, noise, quantiles, hurdle, nudges, narrowing)
    assessment = Assessment(predictions, widening, log_odds, scout.folds.numbers)
    return Judged(judge, judge.reconsidered(rows.X, labels, assessment), recipe, first_fit)


def _ensemble_narrowing(models: list[Trees], rows: Data, unseen: Array) -> float:
    """Averaging the models removes the part of their errors on which they disagree."""
    if len(rows.y) < settings.ROWS_PER_BIN:
        return 1.0
    errors = np.abs(rows.y - unseen)
    differences = np.abs(models[0].predict(rows.X) - models[1].predict(rows.X))
    own_part = np.median(differences) ** 2 / 2 / (np.median(errors) ** 2 or np.inf)
    return float(np.sqrt(1 - min(own_part, 0.5) * (1 - 1 / len(models))))


def suspicious_noise(scout: Scout, judged: Judged) -> NoiseModel:
    """Return the judge's noise model under the lighter burden of proof that training can afford."""
    rows, shape = scout.rows, judged.judge.noise.shape
    summary, (predictions, widening, *_) = summarise_sample(rows.y, rows.counts), judged.assessment
    fitter = NoiseFitter(
        rows.y,
        rows.counts,
        shape,
        summary,
        Burden.to_suspect(shape),
    )
    family, passes = judged.judge.noise.good.family, settings.JUDGING_PASSES
    return fitter.fit(predictions, passes=passes, widening=widening, family=family)[0].model


def _checked_shape(scout: Scout) -> LabelShape:
    """Return the labels' shape, with the repeated values that the features explain made real."""
    labels = scout.rows.y
    shape = shape_of(labels, scout.rows.counts)
    by_count = sorted(shape.placeholders, key=lambda value: -np.count_nonzero(labels == value))
    shape = shape._replace(placeholders=np.sort(by_count[: settings.MOST_PLACEHOLDERS]))
    doubtful = set(shape.placeholders)
    if np.count_nonzero(labels == 0) >= settings.FEWEST_REPEATS and 0 not in shape.point_masses:
        doubtful.add(0.0)
    real = []
    for value in doubtful:
        tied, everyone = labels == value, np.ones(len(labels), bool)
        chances = scout.small_cross_fit(1.0 * tied, everyone, _INDICATOR_PENALTY)[1][tied]
        accounted = np.mean(chances > 0.5) >= settings.ACCOUNTED
        if accounted or (value == 0 and np.median(chances) >= settings.PREDICTED_ZERO):
            real.append(value)
    return shape.with_real(np.array(real))


def _hurdle(scout: Scout, shape: LabelShape) -> Hurdle | None:
    """Where many labels are one value, the typical label says little about the others."""
    rows = scout.rows
    for value in sorted(shape.point_masses, key=lambda value: -np.sum(rows.y == value)):
        tied = rows.y == value
        share = np.average(tied, weights=rows.weights)
        if (
            share >= settings.REAL_ZERO_SHARE
            and shape.continuous(rows.y).sum() >= settings.MANY_VALUES
        ):
            model = scout.small_model(rows._replace(y=1.0 * tied), _PROBABILITY_PENALTY)
            return Hurdle(float(value), model)
    return None


def _difficulty(scout: Scout, noise: NoiseModel, predictions: Array) -> tuple[Difficulty, Array]:
    """Learn which rows are hard to predict. Faults ignore the features, so such rows are real."""
    labels, good = scout.rows.y, noise.good
    used = noise.shape.continuous(labels)
    used = used if used.any() else ~used
    z = good._replace(step=0.0).standardised(
        labels, good.centres(predictions), good.widths_at(predictions)
    )
    sizes = np.abs(z)
    if scout.rows.time is not None:
        used = used & ~_in_runs(sizes > settings.RUN_FAR, scout.rows.time)
    logs = np.log(sizes.clip(max=settings.LARGEST_SIZE) + settings.SIZE_OFFSET)
    models, scores = scout.small_cross_fit(
        logs, used, settings.SIGNIFICANCE * float(logs[used].std())
    )
    order = np.flatnonzero(used)[scores[used].argsort()]
    bins = PredictionBins(scores[order], scout.rows.counts[order])
    # Rising, since a bin whose rows the model thinks harder is not quieter but by chance.
    medians = np.log(bins.medians(sizes[order]) + settings.QUIETEST_BIN)
    rising = isotonic_regression(medians, sample_weight=bins.sizes)
    difficulty = Difficulty(models, bins.knots, settings.DIFFICULTY * (rising - bins.mean(rising)))
    return difficulty, difficulty.widening(scores)


def _in_runs(far: Array, time: Array) -> Array:
    """Return the far rows of unusual blocks of time. Their features are alike, but not hard."""
    blocks = time_places(time).astype(int)
    shares = np.bincount(blocks, far) / np.bincount(blocks).clip(1)
    return far & (shares > settings.RUN_EXCESS * np.median(shares[np.unique(blocks)]))[blocks]


def _without_near_placeholders(
    noise: NoiseModel, labels: Array, predictions: Array, widening: Array
) -> NoiseModel:
    """A repeated value that the good labels' tail reaches is a round number or a top code."""
    good = noise.good
    z = good.standardised(labels, good.centres(predictions), good.widths_at(predictions, widening))
    values = noise.shape.placeholders
    far = [np.median(np.abs(z[labels == v])) > settings.PLACEHOLDER_DISTANCE for v in values]
    return noise._replace(shape=noise.shape._replace(placeholders=values[np.array(far, bool)]))


def with_suspicion(scout: Scout, judged: Judged, data: Data, suspects: Array, seed: int) -> Judge:
    """Return the judge with a model of which rows are suspects, in the whole table.

    A real group too rare for the sample is all suspects, while faults stay a minority among their
    neighbours. With groups or time, faults may come in runs that look the same, so there is none.
    """
    size = len(scout.rows.y)
    if (
        size >= len(data.y)
        or data.groups is not None
        or data.time is not None
        or not suspects.any()
    ):
        return judged.judge
    rng, ordinary = np.random.default_rng(seed), judged.judge.noise.shape.continuous(data.y)
    found, others = (
        rng.permutation(np.flatnonzero(rows & ordinary))[: int(most)]
        for rows, most in ((suspects, settings.SUSPECTS_ADDED * size), (~suspects, size))
    )
    if not (len(found) and len(others)):
        return judged.judge
    rows = Data(data.X, suspects).take(np.union1d(found, others))
    model = scout.small_model(rows._replace(y=1.0 * rows.y), _PROBABILITY_PENALTY)
    return judged.judge._replace(suspicion=model)
