"""The rule behind `Quantile`: a pinball loss whose corner is rounded by a logistic curve."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from boosthuber._formulas.losses import clipped, tanh_and_ratio
from boosthuber._noise.contamination import share_at_random
from boosthuber._noise.gaps import CODE, FAR, ORDINARY, TIE, LabelGaps, limits_of
from boosthuber._noise.labels import LabelSummary
from boosthuber._training.derivatives import Round
from boosthuber._training.leaves import Leaves
from boosthuber._training.probe import Probe
from boosthuber._training.scales import RowScales, collapse_floor
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.compiled import ONE, compiled
from boosthuber._utilities.quantiles import NORMAL_MAD, quantile

# The band, in MADs, is this over the root of the rows. So it widens the quantiles by about as much
# as overfitting narrows them on the wide suite, and next to nothing on a large table.
_BAND = 27
_NARROWEST_BAND, _WIDEST_BAND = 0.15, 0.8
_TIE_BAND = 0.25  # of that, for tied labels, or the band would carry a quantile past a floor
_TIED_MAD = 0.02  # of the largest residual, where most are equal and the MAD would be 0
_EXPLAINED = 4  # scales, within which the features have explained a label beyond a gap
_AT_RANDOM = 0.3  # of the far residuals' overall share, that each quarter holds if they are faults
_TEST_INTERVAL = 3  # updates of the scales between two tail tests, which cost more
_UNTRUSTED = 1e-300  # of a suspect in the statistics, whose weights must be positive
_CODE_WEIGHT = np.float32(1e-6)  # keeps every Hessian positive
_SHORTEST_STEP = 3.3  # near the median, where Newton's would learn more slowly than the built-in
_LEAST_SCALE = 0.2  # of the mean |residual|: among ties, a median does not show how far to go
_TOO_FAR_OUT = 2  # times the distance from a leaf's median to its quantile; less may be chance
_RETURN = 0.7  # of its distance, that such a leaf asks to come back by
_OUT = 4  # marks its rows, beside their kinds


def suspects_pull(level: float) -> float:
    """Return a gradient's mean size: enough to find a real group, too little to lift a tail."""
    return 2 * level * (1 - level)


def _band(probe: Probe) -> float:
    return min(max(_BAND / math.sqrt(probe.rows), _NARROWEST_BAND), _WIDEST_BAND)


def _step_length(level: float) -> float:
    """Return a leaf's Newton step in scales, per unit of gradient, for a usual noise."""
    return max(_SHORTEST_STEP, 1 / math.sqrt(level * (1 - level)))


@compiled
def _slope(z: Any, level: Any) -> Any:
    """Return the gradient at a residual of z bands."""
    return np.float32(0.5) * (ONE + tanh_and_ratio(np.float32(0.5) * z)[0]) - level


@compiled
def _write_plain(r: Array, band: np.float32, level: np.float32, gradient: Array) -> None:
    for i in range(len(r)):
        gradient[i] = _slope(r[i] / band, level)


@compiled
def _write(r: Array, scales: Array, kinds: Array, shared: Any, g: Array, h: Array) -> None:
    level, sharpness, tie_sharpness, length, back, least_scale, pull, lowest, highest = shared
    for i in range(len(r)):
        z, kind, scale = r[i] / scales[i], kinds[i] % _OUT, max(scales[i], least_scale)
        slope = _slope(r[i] / scale * (tie_sharpness if kind == TIE else sharpness), level)
        suspect = (kind == FAR) & (abs(z) > np.float32(_EXPLAINED))
        suspect |= (kind != TIE) & ((z < lowest) | (z > highest))
        slope = clipped(slope, -pull, pull) if suspect else slope
        slope = slope * abs(back) if (kinds[i] >= _OUT) & (slope * back > 0) else slope
        h[i] = _CODE_WEIGHT if kind == CODE else ONE
        g[i] = h[i] * slope * length * scale


@compiled
def _mark(kinds: Array, keys: Array, out: Array) -> None:
    for i in range(len(kinds)):
        kinds[i] = kinds[i] % _OUT + _OUT * (out[keys[i]] > 0)


class SmoothedPinball(NamedTuple):
    """The loss by itself, with one band for all rows."""

    level: float
    scale: float
    """The MAD of the residuals."""
    band: float
    bad_share: float = math.nan
    mean_hessian: float = 1.0
    leaf_rows: float = math.nan

    @classmethod
    def of(cls, level: float, probe: Probe) -> "SmoothedPinball":
        r, median = probe.residuals, probe.sample.quantile
        mad = median(np.abs(r - median(r, 0.5)), 0.5)
        mad = mad or _TIED_MAD * float(np.abs(r).max()) or 1.0
        return cls(level, mad, _band(probe) * mad)

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        _write_plain(r, np.float32(self.band), np.float32(self.level), gradient)
        hessian.fill(1 / (_step_length(self.level) * self.scale))

    def losses(self, r: Array, rows: Rows) -> Array:
        level, band = self.level, self.band
        least = -band * (xlogy(level, level) + xlogy(1 - level, 1 - level))
        return np.asarray(band * np.logaddexp(-level * r / band, (1 - level) * r / band) - least)


class TrainingQuantile:
    """It is its own step. Band and step length follow each row's scale, and all Hessians are 1."""

    mean_hessian = 1.0

    def __init__(self, level: float, rows: Rows, probe: Probe, labels: LabelSummary) -> None:
        self._level, self._probe, self._scales = level, probe, RowScales(probe)
        gaps = LabelGaps.of(probe.labels, probe.sample.share)
        self._kinds, self._sampled_kinds = gaps.kinds(rows.labels), gaps.kinds(probe.labels)
        self._weights = probe.counts * np.where(self._sampled_kinds == CODE, _CODE_WEIGHT, 1)
        self._summary, self._grid, self._updates = labels, gaps.shape.step, 0
        self._trusted = np.where(self._sampled_kinds < FAR, 1, _UNTRUSTED)
        self.start = quantile(probe.labels, level, probe.sample.counts() * self._trusted)
        self.leaf_rows = 1 / min(level, 1 - level)  # so that one lies beyond the quantile
        self._band = _band(probe)
        self._outward = 1 if level >= 0.5 else -1
        self._limits, self.scale, self.bad_share = [-np.inf, np.inf], 0.0, math.nan

    def update(self, rows: Rows, now: Round) -> "TrainingQuantile":
        if now.leaves is None:
            return self
        level, r, scales = self._level, self._probe.residuals, self._scales
        floor = collapse_floor(self._summary, now.progress)
        scales.follow_residuals(now.leaves, r, self._weights, floor)
        _mark(self._kinds, now.leaves.keys, now.leaves.table(self._overshoot(now.leaves), 0))
        self._updates += 1
        if not self._updates % _TEST_INTERVAL:
            self._limits = lowest, highest = self._gaps_in(z := r / scales.sampled)
            inside = (self._sampled_kinds < FAR) & (lowest <= z) & (z <= highest)
            self._trusted = np.where(inside, 1, _UNTRUSTED)
        mad = self._mad_in_scales(now.leaves)
        self.scale = mad * scales.typical / NORMAL_MAD
        length = self._length(r / scales.sampled, self._band * mad, now.rate)
        least = _LEAST_SCALE * float(np.average(np.abs(r), weights=self._weights * self._trusted))
        back = self._outward * max(_RETURN / length / min(level, 1 - level), 1)
        # In a narrower band, one round would take a leaf past its quantile.
        narrowest = now.rate * length * level * (1 - level)
        bands = (max(share * self._band * mad, narrowest) for share in (1, _TIE_BAND))
        shared = level, *(1 / band for band in bands), length, back, least, suspects_pull(level)
        self._shared = tuple(map(np.float32, (*shared, *self._limits)))
        return self

    def _length(self, z: Array, band: float, rate: float) -> float:
        """Return the step in scales. It is shorter where labels crowd at the quantile."""
        level, near = self._level, (np.abs(z) < 2 * band) & (self._sampled_kinds != TIE)
        share = float(np.average(near, weights=self._weights))
        newton = 4 * band / share if share else np.inf
        longest = 1 / rate / max(level, 1 - level)  # or a leaf would pass its own labels
        return min(_step_length(level), longest, newton)

    def _overshoot(self, leaves: Leaves) -> Array:
        """Return which leaves lie far beyond their quantile, where the gradient is slight."""
        r, shares = self._probe.residuals, (1 - self._level, 0.5)
        near, far = (self._outward * leaves.quantiles(r, self._weights, s) for s in shares)
        return np.asarray(leaves.large & (near > _TOO_FAR_OUT * (far - near)))

    def _mad_in_scales(self, leaves: Leaves) -> float:
        """A scale includes the distance from the median to the quantile, which is no noise."""
        r, weights = self._probe.residuals, self._weights
        mads, sizes = (
            leaves.quantiles(np.abs(x), weights) for x in (leaves.centred(r, weights), r)
        )
        ratios = np.divide(mads, sizes, out=np.zeros(len(mads)), where=sizes > 0)
        return quantile(ratios, 0.5, leaves.sizes)

    def _gaps_in(self, z: Array) -> list[float]:
        """Return the limits of the residuals, on each side where those beyond lie at random."""
        probe, judged = self._probe, np.isin(self._sampled_kinds, (ORDINARY, FAR))
        if self._grid > self._scales.typical:  # the residuals have gaps of their own
            return [-np.inf, np.inf]
        limits = []
        ends = limits_of(z[judged].astype(np.float64), len(z), probe.sample.share)
        for side, limit in zip((-1, 1), ends, strict=True):
            far = probe.counts * (judged & (side * z > side * limit))
            least = _AT_RANDOM * far.sum() / probe.counts.sum()
            faults = share_at_random(far, probe.latest, probe.counts) >= least > 0
            limits.append(limit if faults else side * np.inf)
        return limits

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        _write(r, self._scales.values[block], self._kinds[block], self._shared, gradient, hessian)
