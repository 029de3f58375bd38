"""The rule behind `AutoRobust`: Huber's loss aimed at the median, with no vote for bad labels.

docs/method.md explains each part and what it is for.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boosthuber._formulas.links import Link
from boosthuber._formulas.losses import clipped
from boosthuber._noise import settings
from boosthuber._noise.bins import PredictionBins
from boosthuber._noise.good import robust_widths, skew_of
from boosthuber._noise.labels import LabelSummary
from boosthuber._noise.model import NoiseModel, suspects_pull
from boosthuber._training.derivatives import Round
from boosthuber._training.lookup import Lookup
from boosthuber._training.probe import Probe
from boosthuber._training.tracking import Noise, NoiseTracker, collapse_floor, next_refresh
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.compiled import ONE, ZERO, compiled
from boosthuber._utilities.quantiles import NORMAL_MAD

_CHUNK = 512  # rows whose table entries stay in the fastest cache
_RANGE = 1e-30, 1e30  # of a distance whose reciprocal float32 holds too


@compiled
def _write(
    r: Array, cells: Array, table: Array, shared: Any, gradient: Array, hessian: Array
) -> None:
    tilt, pull, least_hessian = shared
    # Look-ups first, a few rows at a time, so that the arithmetic after them is vectorised.
    found = np.empty((4, _CHUNK), np.float32)
    for first in range(0, len(r), _CHUNK):
        part = slice(first, first + _CHUNK)
        at, rs, g, h = cells[part], r[part], gradient[part], hessian[part]
        for i in range(len(rs)):
            cell = at[i]
            found[0, i], found[1, i] = table[cell, 0], table[cell, 1]
            found[2, i], found[3, i] = table[cell, 2], table[cell, 3]
        for i in range(len(rs)):
            size, delta, weight = abs(rs[i]), found[2, i], found[3, i]
            # The label's distance in limits. Its vote is a half at 1, and falls as the 8th power.
            u = clipped(size * (found[0, i] if rs[i] > 0 else found[1, i]), ZERO, np.float32(1e4))
            u *= u
            u *= u
            vote = ONE / (ONE + u * u)
            suspect = (ONE - vote) * pull
            # Both sides pull equally hard at most, but the long one gets there later.
            inner = size * (tilt[0] if rs[i] > 0 else tilt[1])
            slope = inner if inner < delta else delta
            g[i] = weight * (vote + suspect) * (slope if rs[i] > 0 else -slope)
            h[i] = weight * (vote * clipped(delta / inner, least_hessian, ONE) + suspect)


class MixtureStep(NamedTuple):
    model: NoiseModel
    lookup: Lookup
    """One over the distances to the lower and the upper limit, δ, and the rows' weight."""
    tilt: float
    scale: float
    bad_share: float
    pull: float = 1.0
    """Of a suspect row, against a good one's."""
    least_hessian: float = 1.0
    mean_hessian: float = 1.0
    least_request: float = 0.0

    def write(self, r: Array, predictions: Array, gradient: Array, hessian: Array) -> None:
        slopes = np.float32(1 / (1 + self.tilt)), np.float32(1 / (1 - self.tilt))
        shared = slopes, np.float32(self.pull), np.float32(self.least_hessian)
        _write(r, self.lookup.cells(predictions), self.lookup.table, shared, gradient, hessian)

    def losses(self, r: Array, rows: Rows) -> Array:
        """Return the negative log-likelihood less its value at r = 0: r²/2 nearby, then level."""
        labels, predictions = (values.astype(np.float64) for values in rows[:2])
        good, centred = self.model.good, np.zeros(len(r))
        widths = good.widths_at(predictions)
        odds = np.exp(self.model.log_odds_at(labels, centred, widths))
        noise, nu = widths * good.family.scale.units(predictions), good.family.degrees
        log_ratio = -(nu + 1) / 2 * np.log1p((r / noise) ** 2 / nu)
        lost = (-np.expm1(log_ratio) / (1 + odds)).clip(max=1 - np.finfo(float).eps)
        return -np.log1p(-lost) * (1 + odds) * noise**2 * nu / (nu + 1)


class Mixture:
    def __init__(self, rows: Rows, probe: Probe, labels: LabelSummary, link: Link) -> None:
        self._tracker = NoiseTracker(probe, labels, link)
        self._due = 0

    def update(self, rows: Rows, now: Round) -> MixtureStep:
        if now.number >= self._due:
            self._due = next_refresh(now)
            self._step = _step_for(self._tracker, self._tracker.update(now), now)
        lasting = suspects_pull(self._step.bad_share, now.lone_leaves)
        first = math.exp(-now.progress / settings.FIRST_PULL_LASTS)
        # Where the booster's regularisers no longer restrain small leaves, the Hessian must.
        least = min(settings.LEAST_HESSIAN * now.gain, 1)
        return self._step._replace(pull=lasting + (1 - lasting) * first, least_hessian=least)


def _step_for(tracker: NoiseTracker, noise: Noise, now: Round) -> MixtureStep:
    order = now.probed.argsort()
    bins = PredictionBins(now.probed.take(order).astype(np.float64), tracker.counts.take(order))
    r, trust = noise.residuals.take(order), bins.believed(noise.trust.take(order))
    trust[tracker.codes.take(order)] = 1e-9  # even where trees have gathered a majority of them
    floor = collapse_floor(tracker.summary, now.progress) or noise.scale

    def standard_deviations(values: Array) -> Array:
        widths = robust_widths(bins, np.abs(values), trust) / NORMAL_MAD
        return np.maximum(widths, floor)

    # While the model is on its way a bin's rows lie to one side. That widens δ, but is no noise.
    deviations = r - bins.at_rows(bins.medians(r, trust))
    scales, spreads = standard_deviations(r), standard_deviations(deviations)
    skew = skew_of(deviations / bins.at_rows(spreads), bins.counts * trust, settings.SKEW_REACH)
    tilt = min(max(settings.TILT * skew, -settings.MOST_TILT), settings.MOST_TILT)
    untied = (1 - noise.model.shape.commonest) ** settings.TIE_POWER
    deltas = max(settings.DELTA * untied, settings.LEAST_DELTA) * scales

    weights = (spreads / noise.scale) ** -settings.WEIGHT_POWER
    weights = (weights / bins.mean(weights)).clip(settings.LEAST_WEIGHT, settings.MOST_WEIGHT)
    # A bin that is far off must count in full, or it would be too few rows for a leaf of its own.
    weights = np.maximum(weights, settings.LAGGING_WEIGHT * (1 - spreads / scales))
    weights /= bins.mean(weights)
    below, above = (1 / reach.clip(*_RANGE) for reach in _reaches(tracker, noise, bins, scales))
    lookup = Lookup(bins, below, above, deltas.clip(*_RANGE), weights)
    return MixtureStep(noise.model, lookup, tilt, noise.scale, noise.bad_share)


def _reaches(
    tracker: NoiseTracker, noise: Noise, bins: PredictionBins, scales: Array
) -> tuple[Array, Array]:
    """Return how far below and above each bin's prediction a label is still good."""
    link, knots = tracker.link, bins.knots
    widening = max(1, tracker.summary.spread / noise.scale) ** settings.OVERFIT_ALLOWANCE
    low, high = map(link.raw, noise.model.limits(link.labels(knots), widening))
    below, above = np.maximum(knots - low, 2 * scales), np.maximum(high - knots, 2 * scales)
    if len(real := link.raw(noise.model.shape.point_masses)):
        below = np.maximum(below, settings.POINT_MASS_MARGIN * (knots - real.min()))
        above = np.maximum(above, settings.POINT_MASS_MARGIN * (real.max() - knots))
    return below, above
