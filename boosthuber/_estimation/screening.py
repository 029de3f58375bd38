"""From the judge's view of each label to that row's weight in the final fit."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from boosthuber._estimation.candidates import (
    FEWEST_TO_CHOOSE,
)
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.judge import LARGEST_LABEL, Judge
from boosthuber._estimation.judging import (
    Judged,
    Scout,
    suspicious_noise,
)
from boosthuber._estimation.totals import TailLimits, fit_limits
from boosthuber._noise import settings
from boosthuber._noise.model import NoiseModel, suspects_pull
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array


class Screen(NamedTuple):
    """What the final fit makes of each row's label."""

    judge: Judge
    rule: TailLimits | NoiseModel
    """A total sets labels aside by their tail. Other targets weigh them by the noise model."""
    drops_wrong: bool
    weighs: bool = True

    def verdicts(self, X: Any, y: Array, weights: Array | None = None) -> Array:
        """Return two columns: whether the label is wrong, and the factor on the row's weight."""
        seen = self.judge.assess(X, y)
        wrong = seen.log_odds > 0
        if isinstance(self.rule, TailLimits):
            factors = ~self.rule.set_aside(y, np.ones(len(y)) if weights is None else weights, seen)
        else:
            factors = ~(wrong if self.drops_wrong else among(y, self.rule.shape.placeholders))
            odds = self.rule.log_odds(y.clip(-LARGEST_LABEL, LARGEST_LABEL), *seen[:2])
            doubt = expit(odds) * (odds > -settings.SURE) * self.weighs
            factors = factors * (1 - (1 - suspects_pull(self.rule.bad.share)) * doubt)
        return np.column_stack([wrong, factors]).astype(np.float32)

    def of(self, rows: Data, columns: InMemory) -> Any:
        given = [rows.y] if rows.weights is None else [rows.y, rows.weights]
        return columns.keep(
            columns.map_rows(self.verdicts, rows.X, *given, dtype=np.float32, width=2)
        )


def screen_for(
    target: str | float, scout: Scout, judged: Judged, sample: Data, rows: int
) -> Screen:
    judge = judged.judge
    if target == "mean":
        limits = fit_limits(judge.noise, scout.rows.y, sample.counts, judged.assessment, rows)
        return Screen(judge, limits, drops_wrong=False)
    # Our objectives cope with wrong labels themselves, but a built-in quantile loss does not.
    return Screen(
        judge,
        suspicious_noise(scout, judged),
        target != "typical",
        len(sample.y) >= FEWEST_TO_CHOOSE,
    )


def weighted(data: Data, factors: Any) -> Data:
    """Rows that are set aside also get a label that overflows nothing."""
    if (factors == 1).all():
        return data
    return data.only(factors)._replace(y=data.y * (factors > 0))
