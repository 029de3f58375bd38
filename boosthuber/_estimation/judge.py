"""The fitted judge: how likely any label is wrong, and where the good ones lie."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.features import nudged, take_rows
from boosthuber._estimation.splits import predict_by_fold
from boosthuber._estimation.trainer import Trees
from boosthuber._noise import settings
from boosthuber._noise.model import NoiseModel
from boosthuber._noise.quantiles import NoiseQuantiles
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array

LARGEST_LABEL = 1e120  # any larger one is judged as this, which leaves the formulas room
_LEAST_CHANCE = 0.003  # that a small model of a few thousand rows can tell from none


class Assessment(NamedTuple):
    predictions: Array
    """Of the labels that are not the hurdle's value."""
    widening: Array
    """How much noisier than others at its level the features say that the row is."""
    log_odds: Array
    folds: Array

    def take(self, rows: Array | slice) -> "Assessment":
        return Assessment(*(column[rows] for column in self))


class Difficulty(NamedTuple):
    """Small models of the residuals' size given the features, and what their scores mean."""

    models: list[Trees]
    knots: Array
    log_widenings: Array

    def widening(self, scores: Array) -> Array:
        beyond = np.maximum(scores - self.knots[-1], 0)  # a few rows can be harder than any bin
        return np.exp(np.interp(scores, self.knots, self.log_widenings) + beyond)


class Hurdle(NamedTuple):
    """A value that many labels have exactly, such as 0, and a model of its probability."""

    value: float
    model: Trees


def row_keys(predictions: Array, labels: Array) -> Array:
    """Return a hash that tells rows apart by their label and one model's view of their features."""
    keys = predictions.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    keys ^= keys >> np.uint64(29)
    return (keys + (labels + 0.0).view(np.uint64)) * np.uint64(0xBF58476D1CE4E5B9)


class Judge(NamedTuple):
    """Every row is judged by models that have not seen it, so new and training rows score alike."""

    models: list[Trees]
    keys: Array
    """The ascending `row_keys` of the rows that the first model has seen."""
    folds_of_keys: Array
    difficulty: Difficulty
    noise: NoiseModel
    quantiles: NoiseQuantiles
    hurdle: Hurdle | None
    nudges: Array
    """Rows of small shifts of the features, within which a tree's edges are uncertain."""
    ensemble_narrowing: float
    """By how much the models' average errs less than one of them."""
    suspicion: Trees | None = None
    """For a table that was sampled: how well the features predict that a row is a suspect."""

    def assess(self, X: Any, labels: Array) -> Assessment:
        labels = labels.clip(-LARGEST_LABEL, LARGEST_LABEL)
        first = self.models[0].predict(X)
        folds = np.zeros(len(labels), np.int8)
        if len(self.keys):
            keys = row_keys(first, labels)
            found = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
            folds = self.folds_of_keys.take(found) * (self.keys.take(found) == keys)
        predictions = predict_by_fold(self.models, X, folds, first)
        widening = self.difficulty.widening(predict_by_fold(self.difficulty.models, X, folds))
        log_odds = self.noise.log_odds(labels, predictions, widening)
        return self.reconsidered(X, labels, Assessment(predictions, widening, log_odds, folds))

    def reconsidered(self, X: Any, labels: Array, first: Assessment) -> Assessment:
        """Clear the suspects that belong to a real group of rows."""
        seen, labels = Assessment(*map(np.copy, first)), labels.clip(-LARGEST_LABEL, LARGEST_LABEL)
        doubted = (seen.log_odds > 0) & ~among(labels, self.noise.shape.placeholders)
        self._rank_point_masses(X, labels, seen)
        self._clear_groups(X, labels, seen, np.flatnonzero(doubted))
        # Only a label that good rows have too can belong on the other side of an edge.
        usual = (self.quantiles.lowest <= labels) & (labels <= self.quantiles.highest)
        self._clear_edges(X, labels, seen, np.flatnonzero(doubted & usual))
        return seen

    def _clear_groups(self, X: Any, labels: Array, seen: Assessment, suspects: Array) -> None:
        """Where nearly all rows are suspects, the noise is as wide as they are far."""
        if not (self.suspicion and len(suspects)):
            return
        rows = suspects[self.suspicion.predict(take_rows(X, suspects)) > settings.ALL_SUSPECTS]
        good, (predictions, widening, *_) = self.noise.good, seen.take(rows)
        centres, widths = good.centres(predictions), good.widths_at(predictions, widening)
        widening *= np.abs(good.standardised(labels[rows], centres, widths))
        seen.widening[rows] = widening
        seen.log_odds[rows] = self.noise.log_odds(labels[rows], predictions, widening)

    def _clear_edges(self, X: Any, labels: Array, seen: Assessment, rows: Array) -> None:
        """A row just inside a segment can fall on the wrong side of a tree's edge."""
        if not len(rows):
            return
        few, labels = take_rows(X, rows), labels[rows]
        before, widening, _, folds = seen.take(rows)
        for shifts in self.nudges:
            predictions = predict_by_fold(self.models, nudged(few, shifts), folds)
            log_odds = self.noise.log_odds(labels, predictions, widening)
            good = settings.EDGE * np.abs(labels - predictions) < np.abs(labels - before)
            good &= log_odds < np.minimum(seen.log_odds[rows], 0)
            seen.predictions[rows[good]] = predictions[good]
            seen.log_odds[rows[good]] = log_odds[good]

    def _rank_point_masses(self, X: Any, labels: Array, seen: Assessment) -> None:
        """They are never called wrong, but one that nothing predicts is the more doubtful."""
        noise = self.noise
        rows = np.flatnonzero(among(labels, noise.shape.point_masses))
        as_others = noise._replace(shape=noise.shape._replace(point_masses=np.empty(0)))
        odds = as_others.log_odds(labels[rows], seen.predictions[rows], seen.widening[rows])
        if self.hurdle and (tied := labels[rows] == self.hurdle.value).any():
            chances = self.hurdle.model.predict(take_rows(X, rows[tied])).clip(_LEAST_CHANCE)
            odds[tied] = np.log(settings.SPARE * noise.bad.share / chances)
        seen.log_odds[rows] = -np.logaddexp(0, -odds)

    def log_odds(self, X: Any, labels: Array) -> Array:
        return self.assess(X, labels).log_odds

    def quantiles_for(self, X: Any, shares: list[float], seen: Assessment | None = None) -> Array:
        """Return the good labels' quantiles, a column for each share. New rows get all models."""
        if seen is None:
            predictions, scores = (
                np.mean([model.predict(X) for model in models], axis=0)
                for models in (self.models, self.difficulty.models)
            )
            widening = self.difficulty.widening(scores) * self.ensemble_narrowing
        else:
            predictions, widening = seen[:2]

        def at(share: Array | float) -> Array:
            return self.quantiles.at(share, self.noise.good, predictions, widening)

        if self.hurdle is None:
            return np.column_stack([at(share) for share in shares])
        value, tied = self.hurdle.value, self.hurdle.model.predict(X).clip(0, 1 - 1e-9)
        columns = []
        for share in shares:
            # The quantile if the value lies above it, and if it lies below; or the value itself.
            high = np.where(share < 1 - tied, at(share / (1 - tied)), np.inf)
            low = np.where(share > tied, at((share - tied) / (1 - tied)), -np.inf)
            columns.append(np.clip(value, low, high))
        return np.column_stack(columns)
