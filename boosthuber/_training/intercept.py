"""Moving a booster from its default start to the median label, using only gradients.

Boosters fit no intercept for a custom objective and do not tell it their learning rate. So the
first round asks every row for the whole distance, the second sees which share was granted and
asks for the rest divided by that share. The offset ends up in ordinary leaves of the model.
"""

import numpy as np

from boosthuber._noise.labels import LabelSummary
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.sample import uniform_table

MAX_REQUESTS = 12  # two as a rule; more while a schedule changes the learning rate
_ADVICE = (
    "Use boosthuber.RobustBoostRegressor, which centres the labels itself, or set the start "
    "with base_score (XGBoost) or init_score (LightGBM)."
)


class Start:
    """The start of one target, from the constant prediction `origin`."""

    def __init__(self, labels: LabelSummary, origin: float, xgboost: bool) -> None:
        self._centre, self._origin, self._xgboost = labels.centre, origin, xgboost
        self._remaining = labels.centre - origin
        self._constant_labels = labels.spread == 0
        self._spread = labels.spread or 1e-4 * abs(self._remaining)
        # Ordinary rounds cover a short distance by themselves, so failing at it is no error.
        self._needed = abs(self._remaining) > 3 * self._spread
        self._requests = 0
        self._request, self._detail = 0.0, 1.0
        self.done = abs(self._remaining) <= 0.1 * self._spread

    def plan(self, rate: float | None, mean_weight: float) -> float:
        """Prepare this round's request, and return the factor for gradient and Hessian.

        The factor is so large that regularisers do not count and every leaf grants the same share.
        LightGBM moves only where it splits, so there the split must outweigh them too.
        """
        self._requests += 1
        self._request = self._remaining / (rate or 1)
        self._detail = 1.0 if self._requests == 1 else 0.0 if self._xgboost else 0.5
        gain = 2.0**20 * max(1, (1e-3 / self._spread) ** 2) if self._xgboost else 2.0**45
        return float(min(gain, 1e30 / max(abs(self._request), 1)) / mean_weight)

    def adjust(self, block: slice, r: Array, gradient: Array, hessian: Array) -> None:
        """Add the request to derivatives that were taken at the centre."""
        gradient.clip(-self._spread, self._spread, out=gradient)
        if self._constant_labels and not self._xgboost:
            # Something to split on. Later rounds remove it again.
            gradient += (uniform_table()[: len(r)] - 0.5) * np.float32(self._spread)
        gradient *= np.float32(self._detail)
        gradient -= np.float32(self._request)
        hessian.fill(1)

    def observe(self, before: Array, now: Array) -> None:
        """Follow the start on a sample of the predictions. Raise if it failed or was lost."""
        if self.done:
            if self.fell_back(before, now):
                raise ValueError(
                    "The predictions fell back toward the booster's default start, as happens "
                    "when dart drops the trees that carry the labels' offset. "
                    f"{_ADVICE} If this is a new fit with its own start, pass a new objective."
                )
            return
        errors = self._centre - now.astype(np.float64)
        self._remaining = float(errors.mean())
        close = abs(self._remaining) <= (0.1 if self._requests == 1 else 2) * self._spread
        self.done = close and np.abs(errors).max() <= 6 * self._spread
        if not self.done and (self._requests == MAX_REQUESTS or np.array_equal(before, now)):
            self.done = True
            if self._needed:
                raise ValueError(
                    f"The booster cannot be moved from its start at {self._origin:g} to the "
                    f"labels near {self._centre:g}. Causes: no feature to split on or too few "
                    f"rows for a split, max_delta_step, quantised gradients, or dart. {_ADVICE}"
                )

    def fell_back(self, before: Array, now: Array) -> bool:
        """Whether every sampled row moved toward the origin, and by more than the labels spread."""
        toward_origin = (now - before) * np.sign(self._origin - self._centre)
        return self._needed and bool(toward_origin.min() > self._spread)
