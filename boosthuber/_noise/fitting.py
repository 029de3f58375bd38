"""Fitting the noise model by EM, once for each family of good labels."""

from typing import NamedTuple

import numpy as np

from boosthuber._noise import settings
from boosthuber._noise.bins import PredictionBins
from boosthuber._noise.contamination import Contamination
from boosthuber._noise.good import Family, families_for, fit_good
from boosthuber._noise.labels import LabelSummary
from boosthuber._noise.model import Burden, NoiseModel
from boosthuber._noise.shape import LabelShape, among
from boosthuber._utilities.arrays import Array

_LARGEST_LOG = 600  # whose exponential float64 holds with room to spare


class Candidate(NamedTuple):
    model: NoiseModel
    trust: Array
    """Each row's probability of being good."""
    likelihood: float
    """Its log, per row."""


class _Rows(NamedTuple):
    """The rows with continuous labels, in the order of their predictions."""

    places: Array
    bins: PredictionBins
    labels: Array
    label_bins: Array
    spans: Array


class NoiseFitter:
    """Fits the model to one sample of float64 labels, as often as their predictions change.

    Each family has its own bad labels. A skewed family alone would take a one-sided fault for its
    tail, and a symmetric one a real tail for a fault; their likelihoods tell which it is.
    """

    def __init__(
        self, labels: Array, counts: Array, shape: LabelShape, summary: LabelSummary
    ) -> None:
        self._labels, self._counts, self.shape = labels, counts, shape
        self._burden = Burden.of(shape)
        continuous = shape.continuous(labels)
        self._places = np.flatnonzero(continuous if continuous.any() else ~continuous)
        spread = summary.spread or abs(summary.centre) or 1.0
        self._least_width = settings.LEAST_SCALE * spread
        self._guess = Contamination.guess(
            labels[self._places], counts[self._places], summary.centre, spread
        )
        self._label_bins = self._guess.bins(labels)
        self._spans = self._guess.spans(labels, self._label_bins)
        self._first_trust = 1.0 - among(labels, shape.placeholders)

    def fit(
        self,
        predictions: Array,
        earlier: list[Candidate] | None = None,
        *,
        passes: int = 1,
        least_width: float = 0.0,
        only_best: bool = False,
    ) -> list[Candidate]:
        """Return a candidate for each family, the best first, going on from `earlier` ones."""
        places = self._places.take(predictions.take(self._places).argsort())
        bins = PredictionBins(predictions.take(places), self._counts.take(places))
        labels, label_bins = self._labels.take(places), self._label_bins.take(places)
        rows = _Rows(places, bins, labels, label_bins, self._spans.take(places))
        if earlier is None:
            families = families_for(rows.labels, bins.counts)
            starts = [(each, self._guess, self._first_trust) for each in families]
        else:
            starts = [(c.model.good.family, c.model.bad, c.trust) for c in earlier]
        least = max(least_width, self._least_width)
        if earlier and only_best:
            return [self._improved(rows, *starts[0], passes, least), *earlier[1:]]
        candidates = [self._improved(rows, *start, passes, least) for start in starts]
        return sorted(candidates, key=lambda candidate: -candidate.likelihood)

    def _improved(
        self,
        rows: _Rows,
        family: Family,
        bad: Contamination,
        earlier_trust: Array,
        passes: int,
        least: float,
    ) -> Candidate:
        bins, labels, trust = rows.bins, rows.labels, earlier_trust.take(rows.places)
        for _ in range(passes):
            good = fit_good(family, self.shape.step, bins, labels, trust, least)
            widths = good.widths_at(bins.predictions)
            z = good.standardised(labels, good.centres(bins.predictions), widths)
            noise, log_densities = good.noise(labels, z, widths), good.log_density(z)
            misfits = np.exp(
                self._burden.log_misfits(log_densities, rows.spans / noise).clip(max=_LARGEST_LOG)
            )
            misfits *= ~self._burden.presumes_good(self.shape, labels, z)
            for _ in range(settings.EM_STEPS):
                trust = 1 / (1 + misfits * bad.prior_odds().take(rows.label_bins))
                bad = bad.learned(rows.label_bins, bins.counts, 1 - trust)
        if_bad = bad.shares.take(rows.label_bins) / np.maximum(
            rows.spans, self._burden.narrowest * noise
        )
        densities = if_bad + (1 - bad.share) * np.exp(log_densities) / noise
        likelihood = bins.counts @ np.log(densities + np.finfo(float).tiny) / bins.total
        everyone = self._first_trust.copy()
        everyone[rows.places] = trust
        return Candidate(
            NoiseModel(self.shape, good, bad, self._burden), everyone, float(likelihood)
        )
