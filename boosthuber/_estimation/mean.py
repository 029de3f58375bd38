"""A model of the good labels' mean, whose totals add up at every level of the prediction."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data
from boosthuber._estimation.suspects import Suspects
from boosthuber._estimation.training import Trained, Trainer
from boosthuber._utilities.arrays import Array

_FOLDS = 4
_FEWEST_ROWS_TO_CALIBRATE = 50
# Rows count by their noise scale to the minus this power. Two would be the most precise for each
# level by itself, but leaves the high levels, which carry the totals, underfitted.
_POWER = 1.5
_LOG_ODDS_TO_DROP = 2  # dropping a real extreme label costs the total dearly, so doubt keeps it


class MeanModel(NamedTuple):
    trained: Trained
    offset: float
    factor: float
    """The mean is `offset + factor * prediction`."""


def fit_mean(
    trainer: Trainer,
    expected: Callable[[Any], Array],
    suspects: Suspects,
    data: Data,
    data_expected: Any,
    validation: Data | None,
) -> MeanModel:
    """Boost squared error on the good rows, each weighted by its precision, and calibrate it.

    `data_expected` is what `expected` predicts for `data`.
    """
    columns = trainer.columns

    def weigh(rows: Data, predictions: Any) -> tuple[Any, Any]:
        """Return each row's weight as a good row, and its noise scale."""
        good = columns.apply(partial(_good, suspects), rows.y, predictions)
        good = good if rows.weights is None else good * rows.weights
        return columns.keep(good), columns.apply(suspects.scales, predictions)

    good, scales = weigh(data, data_expected)
    counts, labels, sampled_scales = columns.sample(good, data.y, scales)
    start = float(np.average(labels, weights=counts / sampled_scales**_POWER))
    unit = float(np.average(sampled_scales**-_POWER, weights=counts))

    def for_training(rows: Data, good: Any, scales: Any) -> Data:
        labels = (rows.y - start) * (good > 0)  # a dropped label must not overflow its square
        return Data(rows.X, columns.keep(labels), columns.keep(good / scales**_POWER / unit))

    rows = for_training(data, good, scales)
    if validation is not None:
        predictions = columns.keep(columns.predict(expected, validation.X, validation.y))
        validation = for_training(validation, *weigh(validation, predictions))
    trained = trainer.train(None, rows, validation)

    fitted = columns.keep(columns.predict(trained.predict, data.X, data.y))
    factor = 1.0
    if len(labels) >= _FEWEST_ROWS_TO_CALIBRATE:
        # Its own training rows flatter the model. Models of the other folds do not, but are noisier
        # for having fewer rows, so the slope that is right for new rows lies between the two.
        own, unseen = (
            _slope(*columns.sample(good, predictions, data.y, scales))
            for predictions in (fitted, _out_of_fold(trainer, rows, trained.rounds))
        )
        factor = unseen + (own - unseen) / _FOLDS
    offset = float((good * (data.y - factor * fitted)).sum() / good.sum())
    return MeanModel(trained, offset, factor)


def _out_of_fold(trainer: Trainer, rows: Data, rounds: int) -> Any:
    columns = trainer.columns
    folds = (columns.shuffled(rows, trainer.seed) * _FOLDS).astype(int).clip(0, _FOLDS - 1)
    predictions = 0.0
    for fold in range(_FOLDS):
        model = trainer.run(None, rows.only(folds != fold), None, rounds)
        held_out = (folds == fold) * columns.predict(model.predict, rows.X, rows.y)
        predictions = columns.keep(predictions + held_out)
    return predictions


def _good(suspects: Suspects, labels: Array, predictions: Array) -> Array:
    return (suspects.log_odds(labels, predictions) < _LOG_ODDS_TO_DROP).astype(np.float64)


def _slope(counts: Array, predictions: Array, labels: Array, scales: Array) -> float:
    """Return the slope that best matches the totals of each fifth, by prediction, of the rows."""
    order = predictions.argsort(kind="stable")
    fifths = np.empty(len(order), np.intp)
    fifths[order] = np.minimum(5 * (counts[order].cumsum() - counts[order]) / counts.sum(), 4)
    x, y = (
        np.bincount(fifths, counts * (values - np.average(values, weights=counts)))
        for values in (predictions, labels)
    )
    weights = 1 / np.maximum(np.bincount(fifths, counts * scales**_POWER), 1e-300)
    spread = (weights * x * x).sum()
    return float(np.clip((weights * x * y).sum() / spread, 0, 10)) if spread > 0 else 1.0
