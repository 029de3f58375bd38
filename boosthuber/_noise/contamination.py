"""The density of bad labels: a histogram over the label itself, whatever the features are."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise import settings
from boosthuber._utilities.arrays import Array, hypot

# Quantiles at which bins meet: 32 equal bins, with finer ones in both tails.
_EDGES = np.r_[0, 0.004, 0.012, np.arange(1, 32) / 32, 0.988, 0.996, 1]


class Contamination(NamedTuple):
    """The bins are on the scale asinh((y - centre) / spread), where far faults span few of them."""

    centre: float
    spread: float
    edges: Array
    """In label units, between the bins."""
    widths: Array
    shares: Array
    """Of all rows: those that are bad and lie in each bin."""

    @classmethod
    def guess(cls, labels: Array, counts: Array, centre: float, spread: float) -> "Contamination":
        order = labels.argsort()
        cumulative = counts[order].cumsum()
        edges = np.unique(
            labels[order[cumulative.searchsorted(_EDGES * cumulative[-1] * (1 - 1e-9))]]
        )
        widths = np.diff(np.arcsinh((edges - centre) / spread)) if len(edges) > 1 else np.ones(1)
        shares = np.bincount(edges[1:-1].searchsorted(labels, "right"), counts, len(widths))
        return cls(
            centre, spread, edges[1:-1], widths, shares * (settings.FIRST_GUESS / cumulative[-1])
        )

    @property
    def share(self) -> float:
        return float(self.shares.sum())

    def bins(self, labels: Array) -> Array:
        return self.edges.searchsorted(labels, "right")

    def spans(self, labels: Array, bins: Array) -> Array:
        """Return the width, in label units, over which the bin's share is spread at each label."""
        return self.widths.take(bins) * hypot(labels - self.centre, self.spread)

    def prior_odds(self) -> Array:
        return self.shares / (1 - self.share)

    def learned(self, bins: Array, counts: Array, bad: Array) -> "Contamination":
        """Return the histogram of the rows, each counted by its probability of being `bad`."""
        size = len(self.shares)
        shares = np.bincount(bins, counts * bad, size) / counts.sum()
        shares += (settings.SPARE * shares.sum() + settings.LEAST_BAD_SHARE) / size
        return self._replace(shares=shares * min(1, settings.MAX_BAD_SHARE / shares.sum()))
