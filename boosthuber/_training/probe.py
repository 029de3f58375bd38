"""A fixed sample of the rows, on which a run watches the predictions move."""

import numpy as np

from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.sample import Sample

PROBE_SIZE = 16_384


class Probe:
    def __init__(self, rows: Rows, communicator: Communicator) -> None:
        self._communicator = communicator
        self.sample = Sample(len(rows.labels), rows.weights, communicator, PROBE_SIZE)
        self.labels = self.sample.take(rows.labels)
        self.first = self.before = self.latest = self.sample.take(rows.predictions)
        self.origin = self.constant(rows.predictions, self.first)
        """The prediction with which all rows began; None if they began with different ones."""

    def advance(self, probed: Array) -> None:
        self.before, self.latest = self.latest, probed

    def constant(self, predictions: Array, probed: Array) -> float | None:
        """Return the value that all predictions share, if they do."""
        if probed.min() != probed.max():
            return None
        different = np.array([np.count_nonzero(predictions != probed[0])], np.int64)
        return None if self._communicator.allreduce(different)[0] else float(probed[0])

    @property
    def residuals(self) -> Array:
        return self.latest - self.labels

    @property
    def rounding(self) -> float:
        """By how much the moves of rows in one leaf can differ."""
        return 2 * float(np.spacing(np.abs(self.latest).max()))

    def count_leaves(self) -> int:
        """Return the number of distinct moves, which is about the last tree's number of leaves."""
        moves = np.sort(self.latest - self.before)
        return 1 + int(np.count_nonzero(np.diff(moves) > self.rounding))
