"""Why a wrong label is wrong, and whether that names a cause."""

from typing import NamedTuple

import numpy as np

from boosthuber._labels.detector import Detector
from boosthuber._labels.slips import FACTORS, POWERS, Placed, Slips
from boosthuber._labels.values import LONE, Values
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array

_FAR = ("far above the expected range", "far below the expected range")
_RUNS = ("in a run that lies off", "stuck at one value", "in a group that lies off")
_SLIPS = (f"{10 ** abs(k):,} times too {'large' if k > 0 else 'small'}" for k in POWERS)
# A reason's number is its place here.
REASONS = ("", *_FAR, *_RUNS, "placeholder", "sign flipped", "placeholder", *_FAR, *_SLIPS)
# Only those from CODE on name a cause: a repeated value may be a timeout, and a sign a refund.
ABOVE, BELOW, RUN, STUCK, GROUP, REPEATED, SIGN = range(1, 8)
CODE, LONE_ABOVE, LONE_BELOW, FIRST_SLIP = range(8, 12)
_BY_FACTOR = np.r_[0, SIGN, FIRST_SLIP + np.arange(len(POWERS))]


def factors_of(reasons: Array) -> Array:
    """Return by how much labels with these reasons are off; 1 where that is not known."""
    factors = np.ones(len(REASONS))
    factors[_BY_FACTOR] = FACTORS
    return factors[reasons]


def _lone_from(suspects: Array, largest_good: float) -> float:
    """Return the size from which labels lie ten times beyond all others."""
    sizes = np.sort(np.r_[largest_good, suspects[suspects > largest_good]])
    if largest_good:  # beyond even the largest slip, company is no excuse
        sizes = sizes[sizes <= FACTORS.max() * largest_good]
    accompanied = sizes[1:][sizes[1:] < LONE * sizes[:-1]]
    return LONE * float(accompanied.max(initial=largest_good))


class Explainer(NamedTuple):
    """What a table's suspects show together. It then explains each row by itself."""

    values: Values
    slips: Slips
    zero_is_code: bool = False
    lone: tuple[float, float] = (np.inf, np.inf)
    """The sizes from which negative and positive labels are lone."""

    @classmethod
    def fit(
        cls, detector: Detector, suspects: Placed, good: Placed, largest_good: float
    ) -> "Explainer":
        """`suspects` hold no copies of rows. `largest_good` is a size, in the whole table."""
        labels, zero = suspects.labels, suspects.labels == 0
        slips = Slips.fit(detector, suspects.take(~zero & ~detector.values.are_codes(labels)), good)
        explainer = cls(detector.values, slips)
        named = explainer.reasons(suspects) >= CODE
        lone = _lone_from(-labels[~named], largest_good), _lone_from(labels[~named], largest_good)
        # A few zeros may as well mean "no sale". In a table with more faults than zeros, hardly.
        return explainer._replace(zero_is_code=bool(named.sum() > zero.sum()), lone=lone)

    def reasons(self, suspects: Placed) -> Array:
        labels, low = suspects.labels, suspects.labels < suspects.centres
        factors = self.slips.likeliest(suspects)
        conditions = [
            self.values.are_codes(labels) | ((labels == 0) & self.zero_is_code),
            factors > 0,
            (labels < -self.lone[0]) | (labels > self.lone[1]),
            (labels == 0) | among(labels, self.values.isolated),
        ]
        reasons = [CODE, _BY_FACTOR[factors], LONE_ABOVE + low, REPEATED]
        return np.select(conditions, reasons, ABOVE + low)
