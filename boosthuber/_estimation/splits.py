"""Which rows a model may not see: the validation rows, and the folds of the one cross-fit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.features import take_rows
from boosthuber._estimation.trainer import Trees
from boosthuber._noise import settings
from boosthuber._utilities.arrays import Array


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

    def among(self, rows: Array) -> "Folds":
        """Return the folds whose models train only on these rows, if that leaves them any."""
        training = self.training & rows
        return Folds(self.numbers, np.where(training.any(axis=1)[:, None], training, rows))


def make_folds(data: Data, seed: int) -> Folds:
    rng, rows = np.random.default_rng(seed), len(data.y)
    for role, values in (("groups", data.groups), ("values of time", data.time)):
        if values is not None and values.min() == values.max():
            raise ValueError(f"judging rows by the others needs at least 2 {role} with weight")
    if data.groups is None and data.time is not None:
        return _blocks_of_time(data.time)
    units = (
        np.arange(rows) if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    )
    count = int(units.max()) + 1
    ranks = rng.permutation(count)
    if data.time is not None:  # groups that are close in time share a block
        middles = np.bincount(units, data.time) / np.bincount(units)
        ranks = np.lexsort((ranks, middles)).argsort() * min(count, settings.TIME_BLOCKS) // count
    numbers = (ranks % settings.FOLDS).take(units)
    return Folds(numbers, numbers != np.arange(numbers.max() + 1)[:, None])


def time_places(time: Array) -> Array:
    """Return each row's place in blocks of equally many rows: 2.5 is the middle of the third."""
    return settings.TIME_BLOCKS * np.sort(time).searchsorted(time) / len(time)


def _blocks_of_time(time: Array) -> Folds:
    places = time_places(time)
    blocks, block_of_row = np.unique(places.astype(int), return_inverse=True)
    numbers = block_of_row % settings.FOLDS
    training = np.ones((numbers.max() + 1, len(time)), bool)
    for k, block in enumerate(blocks):
        training[k % settings.FOLDS] &= np.abs(places - block - 0.5) > 0.5 + settings.EMBARGO
        training[k % settings.FOLDS] &= block_of_row != k
    return Folds(numbers, training)


def cross_fit(
    train: Callable[[Data], Trees], data: Data, folds: Folds, first: Trees | None = None
) -> tuple[list[Trees], Array]:
    """Return a model for each fold, and each row's prediction by the one that did not see it."""
    models = [first] if first else []
    models += [train(data.take(rows)) for rows in folds.training[len(models) :]]
    return models, predict_by_fold(models, data.X, folds.numbers)


def predict_by_fold(
    models: list[Trees], X: Any, numbers: Array, known: Array | None = None
) -> Array:
    """Predict each row with its fold's model. `known` holds the first model's predictions."""
    if known is None and 2 * np.count_nonzero(numbers) < len(numbers):
        known = models[0].predict(X)  # cheaper than a copy of most of the rows
    predictions = np.empty(len(numbers)) if known is None else known.copy()
    for k, model in enumerate(models):
        if (k or known is None) and len(places := np.flatnonzero(numbers == k)):
            predictions[places] = model.predict(take_rows(X, places))
    return predictions
