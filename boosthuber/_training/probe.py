"""A fixed sample of the rows, on which a run watches the predictions move."""

from functools import cached_property

import numpy as np

from boosthuber._noise.labels import capped
from boosthuber._noise.shape import LabelShape, shape_of
from boosthuber._utilities.arrays import Array, Rows, residuals
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.sample import Sample

PROBE_SIZE = 8192


class Probe:
    def __init__(self, rows: Rows, communicator: Communicator) -> None:
        self.communicator = communicator
        self.sample = Sample(len(rows.labels), rows.weights, communicator, PROBE_SIZE)
        self.labels = self.sample.take(rows.labels)
        self.first = self.before = self.latest = self.sample.take(rows.predictions)
        self.origin = self.constant(rows.predictions, self.first)
        """The prediction with which all rows began; None if they began with different ones."""
        self.residuals = residuals(self.latest, self.labels, rows)

    def advance(self, probed: Array) -> None:
        self.before, self.latest = self.latest, probed
        self.residuals = residuals(probed, self.labels, Rows(self.labels, probed))

    def constant(self, predictions: Array, probed: Array) -> float | None:
        """Return the value that all predictions share, if they do."""
        if probed[0] != probed[-1] or probed.min() != probed.max():
            return None
        different = np.array([np.count_nonzero(predictions != probed[0])], np.int64)
        return None if self.communicator.allreduce(different)[0] else float(probed[0])

    @cached_property
    def counts(self) -> Array:
        return capped(self.sample.counts())

    @property
    def rows(self) -> float:
        """Of the whole table, with whole weights as repeats."""
        return float(self.sample.counts().sum() / self.sample.share)

    @cached_property
    def shape(self) -> LabelShape:
        return shape_of(self.labels.astype(np.float64), self.counts)

    @property
    def rounding(self) -> float:
        """By how much the moves of rows in one leaf can differ."""
        return 2 * float(np.spacing(np.abs(self.latest).max()))

    def leaf_sizes(self) -> Array:
        """Return the sampled rows in each of the last tree's leaves, told apart by their moves."""
        steps = np.diff(np.sort(self.latest - self.before))
        return np.diff([-1, *np.flatnonzero(steps > self.rounding), len(steps)])
