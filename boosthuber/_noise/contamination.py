"""A mixture of good and bad labels, fitted by EM.

Good residuals follow a Student t in units of each row's scale. Bad labels follow a histogram of
the label itself, whatever the features are.
"""

import math
from typing import Any

import numpy as np

from boosthuber._formulas.losses import clipped
from boosthuber._noise.labels import LabelSummary
from boosthuber._noise.shape import LabelShape, among
from boosthuber._utilities.arrays import FLOAT32_MAX, Array, blocks
from boosthuber._utilities.compiled import ONE, ZERO, compiled
from boosthuber._utilities.quantiles import run_quantiles

# Quantiles at which bins meet: 32 equal bins, with finer ones in both tails.
_EDGES = np.r_[0, 0.004, 0.012, np.arange(1, 32) / 32, 0.988, 0.996, 1]
_DEGREES = 7  # of freedom; odd, so that the density needs no root
_PEAK = math.gamma((_DEGREES + 1) / 2) / math.gamma(_DEGREES / 2) / math.sqrt(_DEGREES * math.pi)
_LEAST_WIDTH = 0.9  # scales, two thirds of that t's own; rows fitted exactly must not set it
_LEAST_UNTIED = 0.3  # so ties widen that tenfold at most, and a fault among zeros is still far
_FURTHEST, _WIDEST = 1e3, 1e9  # scales, for a row and for its bin: keeps their odds inside float32
_GRID_SCALE = 0.8  # grid steps; ties would otherwise shrink the noise to nothing
_NEAREST = 2  # scales, within which no label is bad
_NARROWEST = 0.25  # widths; a narrower bin would make a repeated value evidence against itself
_FIRST_GUESS = 0.02  # share from which EM starts; it falls to nothing without evidence
_MOST_BAD = 0.45  # the majority is right
_LEAST_BAD = 0.0005  # so that one wild label among clean ones can be called wrong
_SPARE = 0.1  # of the bad share, spread over all bins so that none is ruled out for good
_FIRST_STEPS, _STEPS = 5, 2  # of EM; later fits go on from the one before
_PARTS, _LEAST_PART = 4, 0.1  # of the rows by prediction, and the least share that counts as one


def share_at_random(suspects: Array, predictions: Array, counts: Array) -> float:
    """Return the suspects' share in the quarter of the predictions that has the fewest.

    `suspects` is the part of each row's count that is suspect.
    Faults fall on rows at random, so there are no more of them than that. Real labels that the
    trees have yet to learn gather at some level of the prediction.
    """
    whole = np.array([0, len(counts)])
    cuts = np.concatenate(
        [run_quantiles(predictions, counts, whole, k / _PARTS) for k in range(1, _PARTS)]
    )
    sums, sizes = _by_part(suspects, predictions, counts, cuts)
    large = sizes >= _LEAST_PART * sizes.sum()
    return float((sums[large] / sizes[large]).min())


@compiled
def _by_part(values: Array, predictions: Array, counts: Array, cuts: Array) -> Array:
    sums = np.zeros((2, _PARTS))
    for i in range(len(values)):
        part = 0
        for cut in cuts:
            part += predictions[i] > cut
        sums[0, part] += values[i]
        sums[1, part] += counts[i]
    return sums


class Contamination:
    """It is fitted on a sample of the labels, and judges any."""

    def __init__(
        self, labels: Array, counts: Array, shape: LabelShape, summary: LabelSummary
    ) -> None:
        self._shape, self._labels, self._counts = shape, labels, counts
        centre, spread = summary.centre, summary.spread or abs(summary.centre) or 1.0
        self._of_labels = tuple(
            np.clip([shape.step, centre, spread], -FLOAT32_MAX, FLOAT32_MAX).astype("f")
        )
        order = labels.argsort()
        below = counts[order].cumsum()
        edges = np.unique(labels[order[below.searchsorted(_EDGES * below[-1] * (1 - 1e-9))]])
        self._edges = edges[1:-1]
        # On a log scale around the centre, where far faults span few bins.
        distances = (edges.astype(np.float64) - centre) / spread
        widths = np.diff(np.sign(distances) * np.log1p(np.abs(distances)))
        self._widths = np.r_[widths if len(widths) else 1, 1].astype(np.float32)
        self.tie_bin = len(self._widths) - 1
        """Ties are never bad, and have the last bin to themselves."""
        self._bins = self.bins(labels)
        self._shares = _FIRST_GUESS * np.bincount(self._bins, counts, self.tie_bin + 1) / below[-1]
        self._shares[-1] = 0
        self.untied = float(np.average(self._bins != self.tie_bin, weights=counts))
        """The share of the labels that are no ties. Ties' small residuals shrink every scale."""
        self._least_width = _LEAST_WIDTH / max(self.untied, _LEAST_UNTIED) ** 2
        self._width, self._steps = self._least_width, _FIRST_STEPS

    def bins(self, labels: Array) -> Array:
        bins = np.empty(len(labels), np.uint8)
        for block in blocks(len(labels)):
            part = np.ascontiguousarray(labels[block])
            _bin(part, self._edges, bins[block])
            bins[block][among(part, self._shape.ties)] = self.tie_bin
        return bins

    def fit(self, r: Array, scales: Array) -> Array:
        """Go on from the last fit, and return each sampled row's probability of being good."""
        for _ in range(self._steps):
            good = self.chances(r, scales, self._labels, self._bins)
            bad, squares, rows = _sums(
                r, scales, self._bins, self._counts, good, self._constants(), self.tie_bin
            )
            self._width = max(self._width * math.sqrt(squares / (rows or 1)), self._least_width)
            bad[:-1] += (_SPARE * bad.sum() + _LEAST_BAD) / self.tie_bin
            self._shares = bad * min(1, _MOST_BAD / bad.sum())
        self._steps = _STEPS
        return good

    def chances(self, r: Array, scales: Array, labels: Array, bins: Array) -> Array:
        """Return each row's probability of being good."""
        odds = (self._shares / (1 - self._shares.sum()) / _PEAK).astype(np.float32)
        labels = np.ascontiguousarray(labels)
        return _chances(r, scales, labels, bins, odds, self._widths, self._constants())

    def losses(self, r: Array, scales: Array, labels: Array, bins: Array) -> Array:
        """Return the negative log-likelihood less its value at r = 0: r²/2 nearby, then level."""
        units = np.maximum(scales, _GRID_SCALE * self._shape.step, dtype=np.float64)
        nearby = r.clip(-_FURTHEST * units, _FURTHEST * units)
        z, half = np.abs(nearby) / units, (_DEGREES + 1) / 2
        spread = _DEGREES * self._width**2
        good = self.chances(nearby.astype(np.float32), scales, labels, bins)
        if_good, if_near = (half * np.log1p(x**2 / spread) for x in (z, z.clip(max=_NEAREST)))
        return np.maximum(if_good + np.log(good), if_near) * units**2 * spread / (2 * half)

    def _constants(self) -> tuple[Any, ...]:
        return np.float32(self._width), *self._of_labels


@compiled
def _bin(labels: Array, edges: Array, bins: Array) -> None:
    bins[:] = 0
    for edge in edges:  # quicker than a search, since it is vectorised
        for i in range(len(labels)):
            bins[i] += labels[i] >= edge


@compiled
def _standardised(r: Any, scale: Any, step: Any) -> tuple[Any, Any]:
    """Return the distance and its unit. A label on a grid stands for its whole interval."""
    unit = max(scale, np.float32(_GRID_SCALE) * step)
    return min(max(abs(r) - np.float32(0.5) * step, ZERO) / unit, np.float32(_FURTHEST)), unit


@compiled
def _chances(
    r: Array, scales: Array, labels: Array, bins: Array, odds: Array, widths: Array, constants: Any
) -> Array:
    width, step, centre, spread = constants
    good, spans = np.empty(len(r), np.float32), np.empty(len(r), np.float32)
    for i in range(len(r)):  # look-ups first, so that the arithmetic after them is vectorised
        good[i], spans[i] = odds[bins[i]], widths[bins[i]]
    for i in range(len(r)):
        z, unit = _standardised(r[i], scales[i], step)
        span = spans[i] * (abs(np.float32(labels[i]) - centre) + spread) / (width * unit)
        misfit = (ONE + z * z / (width * width * np.float32(_DEGREES))) ** ((_DEGREES + 1) // 2)
        against = good[i] * misfit / clipped(span, np.float32(_NARROWEST), np.float32(_WIDEST))
        good[i] = ONE / (ONE + against) if z > _NEAREST else ONE
    return good


@compiled
def _sums(
    r: Array, scales: Array, bins: Array, counts: Array, good: Array, constants: Any, tie_bin: int
) -> tuple[Array, float, float]:
    """Return each bin's share of bad rows, and the good rows' weighted squares and their count."""
    width, step, _, _ = constants
    bad, squares, rows = np.zeros(tie_bin + 1), 0.0, 0.0
    for i in range(len(r)):
        square = (_standardised(r[i], scales[i], step)[0] / width) ** 2
        weight = counts[i] * good[i] * (bins[i] != tie_bin)
        bad[bins[i]] += counts[i] * (1 - good[i])
        squares += weight * (_DEGREES + 1) * square / (_DEGREES + square)
        rows += weight
    return bad / counts.sum(), squares, rows
