"""What the features add to a label, once its series' level and its period's are taken out."""

from typing import NamedTuple

import numpy as np

from boosthuber._estimation.candidates import for_typical
from boosthuber._estimation.data import Data
from boosthuber._estimation.features import varies
from boosthuber._estimation.splits import Folds
from boosthuber._estimation.trainer import Trainer
from boosthuber._labels.pilot import Pilot
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, blocks, shuffled
from boosthuber.objectives import AutoRobust

_DAY = 86_400
# Seconds. A cycle is a feature once the table spans several, or a faulty year would teach the next.
_CYCLES, _FEWEST_CYCLES = (_DAY, 7 * _DAY, 365.2425 * _DAY), 3
_FEWEST_ROWS = 30
_CHUNK = 250_000


class Effects(NamedTuple):
    """Trees on the features, without those that would let them learn a level or a run."""

    data: Dataset
    trainer: Trainer
    hidden: list[int]
    cycles: list[float]
    sample_size: int
    seed: int

    @classmethod
    def of(
        cls, data: Dataset, trainer: Trainer, hidden: list[int], may_add: bool, size: int, seed: int
    ) -> "Effects":
        """`may_add` says whether the booster's settings allow for more columns."""
        cycles = []
        if (time := data.time) is not None:
            rows = shuffled(np.arange(len(time)))[:size]
            rows = rows[time[rows].argsort()]
            hidden = [*hidden, *(k for k, column in enumerate(data.X.T) if _rises(column[rows]))]
            if data.time_is_date and may_add:
                step = np.median(np.diff(np.unique(time[rows])))
                cycles = [c for c in _CYCLES if step < c / 2 and _FEWEST_CYCLES * c <= np.ptp(time)]
        return cls(data, trainer, hidden, cycles, size, seed)

    def _features(self, rows: Array) -> Array:
        time = self.data.time
        phases = [] if time is None else [time[rows] % cycle / cycle for cycle in self.cycles]
        X = np.column_stack([self.data.X[rows], *phases]).astype(np.float32)
        X[:, self.hidden] = 0
        return X

    def predict(self, targets: Array, half: int | None = None) -> Array:
        """Return a prediction for each row. Those whose target is NaN are not trained on.

        It is out of fold, unless one `half` of the times, 0 or 1, is to train a model for all rows.
        That is quicker, and leaves no seams between folds that look like a run's ends.
        """
        data, places = self.data, np.flatnonzero(~np.isnan(targets))
        places = np.sort(shuffled(places, self.seed)[: self.sample_size])
        X, (weights, time) = (
            self._features(places),
            (None if column is None else column[places] for column in (data.weights, data.time)),
        )
        if len(places) < _FEWEST_ROWS or not varies(X) or (time is not None and not np.ptp(time)):
            return np.zeros(len(targets))
        kinds = data.categorical + [False] * len(self.cycles)
        trainer = Trainer(
            self.trainer.library.with_categories(kinds),
            self.trainer.max_rounds,
            self.trainer.patience,
        )
        pilot = Pilot.on(trainer, Data(X, targets[places], weights, None, time), self.seed)
        out_of_fold, (numbers, training, units) = half is None, pilot.folds
        turn = (half or 0) * (len(training) // 2)
        turned = Folds((numbers - turn) % len(training), np.roll(training, -turn, axis=0), units)
        pilot = pilot._replace(folds=turned)
        everyone = np.ones(len(places), bool)
        recipe, first = pilot.choose(for_typical(pilot.rows, AutoRobust(), "identity"), everyone)
        predictions, folds = np.full(len(targets), np.nan), np.zeros(len(targets), np.int8)
        models = [first.trees]
        if out_of_fold:
            models, predictions[places] = pilot.cross_fit(recipe, first.trees, everyone)
        if out_of_fold and time is not None and data.time is not None:
            order = time.argsort()  # other rows get the fold of their time
            nearest = time[order].searchsorted(data.time).clip(max=len(time) - 1)
            folds = pilot.folds.numbers[order].astype(np.int8)[nearest]
        for k, model in enumerate(models):
            rest = np.flatnonzero(np.isnan(predictions) & (folds == k))
            for some in blocks(len(rest), _CHUNK):
                predictions[rest[some]] = model.predict(self._features(rest[some]))
        return predictions


def _rises(values: Array) -> bool:
    """Whether a column, in the order of time, only ever moves one way: it then tells the time."""
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())
