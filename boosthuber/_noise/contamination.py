"""The density of bad labels, learned as a histogram over the label itself."""

import numpy as np

from boosthuber._noise.bins import Grid, PredictionBins
from boosthuber._utilities.arrays import Array

# Quantiles at which bins meet: 32 equal bins, with finer ones in both tails.
_EDGES = np.r_[0, 0.004, 0.012, np.arange(1, 32) / 32, 0.988, 0.996, 1]
_PARTS = 4  # of the rows, by prediction
_FIRST_GUESS = 0.02
_MAX_SHARE = 0.45
_SPARE, _LEAST_SPARE = 0.1, 0.0015  # spread like all labels, so that no bin is ruled out for good
_MOST_OVER_ELSEWHERE = 1.85


class BadLabels:
    """How many of the sampled rows in each bin of the label are bad."""

    def __init__(self, labels: Array, counts: Array, centre: float) -> None:
        order = labels.argsort()
        cumulative = counts[order].cumsum()
        at_edges = order[cumulative.searchsorted(_EDGES * cumulative[-1] * (1 - 1e-9))]
        edges = np.unique(labels[at_edges]).astype(np.float64)
        widths = np.diff(edges) if len(edges) > 1 else np.zeros(1)

        self.grid = Grid(centre)
        self._bin_of_cell = self.grid.bins(edges[1:-1])
        self.widths = widths[self._bin_of_cell].clip(max=1e38).astype(np.float32)
        self.cells = self.grid.cells(labels)
        self._bins, self._counts = self._bin_of_cell[self.cells], counts
        self._all_labels = np.bincount(self._bins, counts, len(widths)) / cumulative[-1]
        self.share = _FIRST_GUESS
        self._shares = self.share * self._all_labels

    def odds(self) -> Array:
        """Return, over `grid`, the bad rows' share in the label's bin over the good rows' share."""
        return self._odds().astype(np.float32).take(self._bin_of_cell)

    def _odds(self) -> Array:
        return np.maximum(self._shares, 1e-6) / (1 - self.share)

    def learn(self, misfit: Array, levels: PredictionBins) -> Array:
        """Take two EM steps and return each row's probability of being good.

        `misfit` is one over the probability of the label's bin if the row is good.
        """
        bins = len(self._shares)
        parts = levels.equal_parts(_PARTS).astype(np.intp)
        sizes = np.bincount(parts, self._counts, _PARTS)
        places = parts * bins + self._bins
        for _ in range(2):
            good = 1 / (1 + misfit * self._odds().take(self._bins))
            found = np.bincount(places, self._counts * (1 - good), _PARTS * bins)
            shares = _believable(found.reshape(_PARTS, bins), sizes)
            spare = _SPARE * shares.sum() + _LEAST_SPARE
            shares = (1 - _SPARE) * shares + spare * self._all_labels
            self.share = min(float(shares.sum()), _MAX_SHARE)
            self._shares = shares * (self.share / shares.sum())
        return good


def _believable(found: Array, sizes: Array) -> Array:
    """Return each bin's share of bad rows, discounting those found at one level of prediction only.

    Faults strike regardless of the features. Suspects that gather at one level are real rows
    which the model has not reached yet.
    """
    everywhere = found.sum(axis=0)
    shares = everywhere / sizes.sum()
    if np.count_nonzero(sizes) < 2:
        return shares
    densest = (found / np.maximum(sizes, 1e-30)[:, None]).argmax(axis=0)
    elsewhere = everywhere - found[densest, np.arange(len(densest))]
    return np.asarray(
        np.minimum(shares, _MOST_OVER_ELSEWHERE * elsewhere / (sizes.sum() - sizes[densest]))
    )
