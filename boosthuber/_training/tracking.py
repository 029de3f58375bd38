"""The noise model of one run, kept up to date as its predictions improve."""

import math
from typing import NamedTuple

import numpy as np

from boosthuber._formulas.links import Link
from boosthuber._noise import settings
from boosthuber._noise.codes import certain_codes
from boosthuber._noise.fitting import Candidate, NoiseFitter
from boosthuber._noise.labels import LabelSummary, capped, summarise_sample
from boosthuber._noise.model import NoiseModel
from boosthuber._noise.shape import among, shape_of
from boosthuber._training.derivatives import Round
from boosthuber._training.probe import Probe
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile

_INTERVAL_GROWTH = 3  # an interval is this share of the rounds so far: residuals shrink ever slower
_LONGEST_INTERVAL = 30  # rounds
_LARGEST_LABEL = 1e30  # keeps sums of residuals inside float32


def collapse_floor(labels: LabelSummary, progress: float) -> float:
    """Return the least scale: enough to get far rows moving at first, then next to nothing."""
    fading = settings.FIRST_FLOOR * math.exp(-progress / settings.FLOOR_LASTS)
    return labels.spread * max(fading, settings.LEAST_SCALE)


def next_refresh(now: Round) -> int:
    """Slow statistics are taken every round at first, then at lengthening intervals."""
    return now.number + min(1 + now.number // _INTERVAL_GROWTH, _LONGEST_INTERVAL)


class Noise(NamedTuple):
    model: NoiseModel
    """In label units. All else here is in the booster's raw units."""
    trust: Array
    residuals: Array
    scale: float
    """The standard deviation of the good labels' residuals."""
    bad_share: float


class NoiseTracker:
    def __init__(self, probe: Probe, summary: LabelSummary, link: Link) -> None:
        self.summary, self.link = summary, link
        self.counts = capped(probe.sample.counts())
        self._raw = probe.labels.astype(np.float64).clip(-_LARGEST_LABEL, _LARGEST_LABEL)
        labels = link.labels(self._raw).clip(-(_LARGEST_LABEL**4), _LARGEST_LABEL**4)
        if link != Link():
            # Zeros are special, and have not come back exactly from float32.
            labels[probe.labels == link.raw(np.zeros(1)).astype(probe.labels.dtype)] = 0
            summary = summarise_sample(labels, self.counts)
        shape = shape_of(labels, self.counts)
        self.codes = among(labels, shape.placeholders[certain_codes(shape.placeholders)])
        self._fitter = NoiseFitter(labels, self.counts, shape, summary)
        self._candidates: list[Candidate] | None = None
        self._fits = 0

    def update(self, now: Round) -> Noise:
        predictions = now.probed.astype(np.float64)
        floor = collapse_floor(self.summary, now.progress)
        self._candidates = self._fitter.fit(
            self.link.labels(predictions),
            self._candidates,
            passes=1 if self._candidates else settings.FIRST_PASSES,
            least_width=0.0 if self.link.log else floor * self.link.unit,
            only_best=self._fits % settings.FAMILY_INTERVAL > 0,
        )
        self._fits += 1
        model, trust, _ = self._candidates[0]
        r, weights = predictions - self._raw, self.counts * trust
        scale = quantile(np.abs(r), 0.5, weights + 1e-9) / NORMAL_MAD
        scale = max(scale, floor) or float(np.abs(r).max()) or 1.0
        return Noise(model, trust, r, scale, max(0.0, float(1 - weights.sum() / self.counts.sum())))
