"""Each label is good or bad: the mixture from which the objectives learn whom to trust."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise import settings
from boosthuber._noise.contamination import Contamination
from boosthuber._noise.good import GoodLabels
from boosthuber._noise.shape import LabelShape, among
from boosthuber._utilities.arrays import Array

_DISTANCES = np.geomspace(2, 1e4, 80)  # in widths: where the limits of good labels are looked for


class Burden(NamedTuple):
    """The burden of proof on calling a label bad, in widths of the noise."""

    nearest: float
    narrowest: float

    @classmethod
    def of(cls, shape: LabelShape) -> "Burden":
        # A histogram fits a grid better than any smooth noise does, which is no evidence.
        distances = settings.GRID_BURDEN if len(shape.grades) else settings.BURDEN
        return cls(*distances)

    def presumes_good(self, shape: LabelShape, labels: Array, z: Array) -> Array:
        """Return a mask of the labels that are never more likely bad than good."""
        return (np.abs(z) < self.nearest) | among(labels, shape.grades)

    def log_misfits(self, log_densities: Array, spans: Array) -> Array:
        """Return minus the log of the probability of each label's bin, if the label is good.

        A narrow bin counts as wider, or a merely repeated value would be evidence against itself.
        """
        return -log_densities - np.log(np.maximum(spans, self.narrowest))


def suspects_pull(bad_share: float, lone_leaves: bool = True) -> float:
    """Return what a suspect row counts for in training, against a good one.

    Few suspects cost little and may be a real group, which trees can find only while it pulls.
    """
    return min(
        settings.MOST_PULL if lone_leaves else 1.0, (settings.PULL_SHARE / (bad_share + 1e-9)) ** 2
    )


class NoiseModel(NamedTuple):
    shape: LabelShape
    good: GoodLabels
    bad: Contamination
    burden: Burden

    def log_odds_at(self, labels: Array, z: Array, widths: Array) -> Array:
        bins = self.bad.bins(labels)
        spans = self.bad.spans(labels, bins) / self.good.noise(labels, z, widths)
        odds = np.log(self.bad.prior_odds()).take(bins) + self.burden.log_misfits(
            self.good.log_density(z), spans
        )
        presumed_good = self.burden.presumes_good(self.shape, labels, z)
        return np.where(presumed_good, -np.logaddexp(0, -odds), odds)

    def limits(self, predictions: Array, widening: float = 1.0) -> tuple[Array, Array]:
        """Return the lowest and the highest label that is more likely good than bad."""
        centres = self.good.centres(predictions)[:, None, None]
        widths = widening * self.good.widths_at(predictions)[:, None, None]
        z = np.array([-_DISTANCES, _DISTANCES])
        labels = self.good.labels_at(z, centres, widths)
        wrong = self.log_odds_at(labels, z, widths) > 0
        wrong[..., -1] = True
        low, high = np.take_along_axis(labels, wrong.argmax(axis=2)[..., None], 2)[..., 0].T
        return low, high
