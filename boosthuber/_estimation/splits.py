"""Which rows a model may not see: the validation rows, and the folds of the one cross-fit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.features import take_rows
from boosthuber._estimation.trainer import Trees
from boosthuber._utilities.arrays import Array

_FOLDS = 4  # each model sees three quarters of the rows; more folds cost time and gain little
_TIME_BLOCKS = 20  # dealt to the folds in turn, so that each model knows every season
_EMBARGO = 0.5  # of a block: rows this near a held-out one share its faults, and are left out too


def hold_out(columns: InMemory, data: Data, share: float, seed: int) -> Any:
    """Return a mask of about that share of the rows: the latest, whole groups, or any."""
    order = columns.shuffled(data, seed) if data.time is None else data.time
    values = np.sort(columns.values_for_threshold(order, data))
    if values[0] == values[-1]:
        raise ValueError("holding rows out needs at least 2 with weight, got 1 sample")
    last_kept = values[int((1 - share) * (len(values) - 1))]
    return order > last_kept if last_kept < values[-1] else order >= last_kept


class Folds(NamedTuple):
    numbers: Array
    """Each row's fold."""
    training: Array
    """For each fold, a mask of the rows on which its model may train."""
    units: Array
    """Rows with the same number are in the same fold."""

    def among(self, rows: Array) -> "Folds":
        """Return the folds whose models train only on these rows, if that leaves them any."""
        training = self.training & rows
        return self._replace(training=np.where(training.any(axis=1)[:, None], training, rows))


def make_folds(data: Data, seed: int) -> Folds:
    for role, values in (("groups", data.groups), ("values of time", data.time)):
        if values is not None and values.min() == values.max():
            raise ValueError(f"judging rows by the others needs at least 2 {role} with weight")
    if data.groups is None and data.time is not None:
        return _blocks_of_time(data.time)
    units = data.units()
    count = int(units.max()) + 1
    ranks = np.random.default_rng(seed).permutation(count)
    if data.time is not None:  # groups that are close in time share a block
        middles = np.bincount(units, data.time) / np.bincount(units)
        ranks = np.lexsort((ranks, middles)).argsort() * min(count, _TIME_BLOCKS) // count
    numbers = (ranks % _FOLDS).take(units)
    return Folds(numbers, numbers != np.arange(numbers.max() + 1)[:, None], units)


def _blocks_of_time(time: Array) -> Folds:
    # In blocks of equally many rows: 2.5 is the middle of the third.
    places = _TIME_BLOCKS * np.sort(time).searchsorted(time) / len(time)
    blocks, block_of_row = np.unique(places.astype(int), return_inverse=True)
    numbers = block_of_row % _FOLDS
    training = np.ones((numbers.max() + 1, len(time)), bool)
    for k, block in enumerate(blocks):
        training[k % _FOLDS] &= np.abs(places - block - 0.5) > 0.5 + _EMBARGO
        training[k % _FOLDS] &= block_of_row != k
    return Folds(numbers, training, np.arange(len(time)))


def cross_fit(
    train: Callable[[Data], Trees], data: Data, folds: Folds, first: Trees | None = None
) -> tuple[list[Trees], Array]:
    """Return a model for each fold, and each row's prediction by the one that did not see it."""
    models = [first] if first else []
    models += [train(data.take(rows)) for rows in folds.training[len(models) :]]
    return models, predict_by_fold(models, data.X, folds.numbers)


def predict_by_fold(models: list[Trees], X: Any, numbers: Array) -> Array:
    """Predict each row with its fold's model."""
    mostly_first = 2 * np.count_nonzero(numbers) < len(numbers)  # a copy of them would cost more
    predictions = models[0].predict(X) if mostly_first else np.empty(len(numbers))
    for k in range(int(mostly_first), len(models)):
        if len(places := np.flatnonzero(numbers == k)):
            predictions[places] = models[k].predict(take_rows(X, places))
    return predictions
