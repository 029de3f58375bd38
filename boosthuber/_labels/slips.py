"""Labels that a power of ten, or the other sign, would bring back among the good ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from boosthuber._labels.detector import Detector, Ruler
from boosthuber._utilities.arrays import LARGEST_LABEL, Array

POWERS = (1, 2, 3, 4, 5, 6, -1, -2, -3, -4, -5, -6)
FACTORS = np.array([1.0, -1.0, *(10.0**k for k in POWERS)])  # 1 stands for any other fault
_FIRST_SHARES = 0.5 ** np.abs([0, 2, *POWERS])  # small slips are commoner
# The density of any other fault per natural log of its size; the same far beyond all good labels.
_OTHER_FAULTS = 0.05, 0.002
_EM_STEPS = 10
_DIGITS = 10  # significant ones that a typed label can have; more are the noise of arithmetic
_MEASURED_DIGITS = 7  # labels with this many were computed, and their last digit says nothing
_GOOD_ROWS = 5000  # enough to show the labels' digits and spread
_BEYOND = 0.001  # share of the good labels on each side that lie further than a repair may
_FAR_BEYOND = 5  # times the largest of them
_PILED = 0.1  # share of the good labels, if half a group's repairs span no more
_CHANCE = 0.001  # that true slips look as unlike the good labels as a real group must
_UNLIKE = 0.25  # Kuiper's distance; that of two normals whose centres are 0.64 sd apart
_FURTHEST_GROUP = 100  # times; further off, real groups are rarer than slips of selected labels


class Placed(NamedTuple):
    """Labels, with the centre and the size of each one's noise."""

    labels: Array
    centres: Array
    sizes: Array

    def take(self, rows: Array) -> "Placed":
        return Placed(*(column[rows] for column in self))


def _digits(values: Array) -> tuple[Array, Array]:
    """Return the significant digits as a whole number, and the power of ten of the last one."""
    sizes = np.abs(values).clip(1e-280)
    places = np.floor(np.log10(sizes)) - (_DIGITS - 1)
    digits = np.round(sizes / 10.0**places).astype(np.int64)
    for _ in range(_DIGITS):
        ends_in_zero = digits % 10 == 0
        digits, places = np.where(ends_in_zero, digits // 10, digits), places + ends_in_zero
    return digits, places.astype(int)


def _pile_up(repaired: Array, good: Array) -> bool:
    """Slips vary as the labels that they came from do. Timeouts and total losses do not."""
    low, high = (
        np.quantile(repaired, 0.25, method="lower"),
        np.quantile(repaired, 0.75, method="higher"),
    )
    slack = 1e-9 * max(abs(low), abs(high))
    span = (np.sum((low - slack <= good) & (good <= high + slack)) + 1) / (len(good) + 1)
    inside = np.sum((low <= repaired) & (repaired <= high))
    chance = len(repaired) * bdtrc(inside - 2, len(repaired) - 1, span)  # any may start the pile
    return bool(span < _PILED and chance < _CHANCE)


def _differ(first: Array, second: Array) -> bool:
    """Kuiper's two-sample test, which sees another spread as well as another centre."""
    both = np.r_[first, second]
    below = [np.sort(each).searchsorted(both, "right") / len(each) for each in (first, second)]
    distance = np.ptp(below[0] - below[1])
    squared = distance**2 / (1 / len(first) + 1 / len(second))
    return bool(distance > _UNLIKE and 8 * squared * np.exp(-2 * squared) < _CHANCE)


class Slips(NamedTuple):
    ruler: Ruler
    reach: Array
    """The distances between which a repaired label lands among the good ones."""
    ends: Array
    """Of the good labels. For a label far beyond them all, a repair between them lands too."""
    last_digits: tuple[Array, Array] | None
    """The powers of ten at which the good labels' digits end, and their shares."""
    shares: Array = _FIRST_SHARES
    """Of each factor, among the table's suspects."""
    groups: tuple[tuple[float, float], ...] = ()
    """Ranges of labels that may each be a slip, but together are unlike slips."""

    @classmethod
    def fit(cls, detector: Detector, suspects: Placed, good: Placed) -> "Slips":
        ruler, typed = detector.ruler, good.take(good.labels != 0)
        reach = np.quantile(np.r_[0, ruler.distances(*typed)], [_BEYOND, 1 - _BEYOND])
        ends = np.quantile(good.labels, [0, 1]) if len(good.labels) else np.zeros(2)
        typed = typed.take(np.arange(0, len(typed.labels), len(good.labels) // _GOOD_ROWS + 1))
        (digits, places), last_digits = _digits(typed.labels), None
        if len(digits) and np.median(digits) < 10 ** (_MEASURED_DIGITS - 1):
            seen, counts = np.unique(places, return_counts=True)
            last_digits = seen, counts / len(places)
        slips = cls(ruler, reach, ends + 1e-9 * np.abs(ends) * [-1, 1], last_digits)
        likelihoods, shares = slips._likelihoods(suspects), _FIRST_SHARES
        for _ in range(_EM_STEPS):
            chances = likelihoods * shares[:, None]
            shares = (chances / chances.sum(axis=0)).sum(axis=1) + _FIRST_SHARES
        slips, groups = slips._replace(shares=shares), []
        found = slips.likeliest(suspects)
        for k in np.unique(found[found > 0]):
            group = suspects.take(found == k)
            low, high = float(group.labels.min()), float(group.labels.max())
            # Where the noise is wide, a factor may get a mere slice of a broader group.
            near, nearby = (
                np.sum(np.abs(suspects.labels - (low + high) / 2) <= reach * (high - low))
                for reach in (0.5, 1.5)
            )
            piled = 2 * near > nearby and _pile_up(group.labels / FACTORS[k], typed.labels)
            # And a slice lands askew, so a factor must outnumber the two next to it.
            ratios = FACTORS[found[found > 0]] / FACTORS[k]
            leads = len(group.labels) > np.isclose(np.maximum(ratios, 1 / ratios), 10).sum()
            if piled or (leads and slips._land_askew(group, k, typed, detector)):
                groups.append((low, high))
        return slips._replace(groups=tuple(groups))

    def _land_askew(self, group: Placed, k: int, good: Placed, detector: Detector) -> bool:
        """Repaired slips lie around their centres as good labels do. A group 15 times as high
        lands too, but all to one side. Compare it with the good labels that would pass for slips.
        """
        factor, limits = FACTORS[k], detector.limits
        if not 1 < max(factor, 1 / factor) <= _FURTHEST_GROUP:
            return False
        slipped = good._replace(labels=good.labels * factor)
        limit = limits.above if factor > 1 else limits.below
        nearest = min(limit, np.abs(self.ruler.distances(*group)).min())
        seen = (np.abs(self.ruler.distances(*slipped)) >= nearest) & (self.likeliest(slipped) == k)
        seen &= ~detector.values.are_real(slipped.labels)
        repaired = self.ruler.distances(group.labels / factor, *group[1:])
        return bool(seen.any()) and _differ(repaired, self.ruler.distances(*good.take(seen)))

    def likeliest(self, suspects: Placed) -> Array:
        """Return each suspect's place in `FACTORS`."""
        found = (self._likelihoods(suspects) * self.shares[:, None]).argmax(axis=0)
        for low, high in self.groups:
            found[(low <= suspects.labels) & (suspects.labels <= high)] = 0
        return found

    def _likelihoods(self, suspects: Placed) -> Array:
        """Return a row for each factor, in proportion within each suspect's column."""
        labels, centres, sizes = suspects
        labels = labels.clip(-LARGEST_LABEL, LARGEST_LABEL)
        beyond_all = np.abs(labels) > _FAR_BEYOND * np.abs(self.ends).max()
        others = np.take(_OTHER_FAULTS, beyond_all)
        # Where the noise reaches past zero, any label lands once it is made small enough.
        telling = (labels != 0) & (np.abs(centres) > sizes / 2)
        other = self._log_masses(labels) + np.log(others / np.abs(labels - centres).clip(1e-280))
        repaired = labels / FACTORS[1:, None]
        z = self.ruler.distances(repaired, centres, sizes)
        lands = telling & (self.reach[0] <= z) & (z <= self.reach[1])
        lands |= beyond_all & (self.ends[0] <= repaired) & (repaired <= self.ends[1])
        density = -np.log(np.pi * sizes) - 2 * np.log(np.hypot(z, 1))  # Cauchy's
        logs = np.vstack([other, np.where(lands, density + self._log_masses(repaired), -np.inf)])
        return np.exp(logs - np.max(logs, axis=0))

    def _log_masses(self, values: Array) -> Array:
        """Return the log of the factor from a density to the probability of exactly these digits.

        If prices are whole numbers, 1,234,000 may be 1,234 or 12,340, but 1,234,567 is no slip.
        """
        if self.last_digits is None:
            return np.log(np.abs(values).clip(1e-280))
        (seen, shares), ours = self.last_digits, _digits(values)[1]
        found = seen.searchsorted(ours).clip(max=len(seen) - 1)
        shares = np.where(seen[found] == ours, shares[found], 0.1 / _GOOD_ROWS)
        return np.log(shares) + ours * np.log(10)
