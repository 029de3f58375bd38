"""Each row's verdict, and what a run, an event or a cluster changes in it."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._labels.assessment import CENTRE, CHUNK, SCORE, Assessment
from boosthuber._labels.detector import Expected
from boosthuber._labels.reasons import ABOVE, CODE, factors_of
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, blocks

COVERAGE = 0.95  # of good labels, by the expected range
SHARES = [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2]
_LEAST_SCORE = 1e-9


class RowVerdicts(NamedTuple):
    """An entry for each row of the `Dataset`."""

    score: Array
    expected: Array
    low: Array
    high: Array
    codes: Array

    @classmethod
    def of(cls, data: Dataset, found: Assessment) -> "RowVerdicts":
        detector, measured = found.calibrated(), found.verdicts.measurements
        low, expected, high = ranges = np.empty((3, len(data.y)))
        for chunk in blocks(len(data.y), CHUNK):
            seen = Expected(*measured[chunk, :CENTRE].T)
            ranges[:, chunk] = detector.distribution.at(data.X[chunk], seen, SHARES).T
        return cls(measured[:, SCORE].copy(), expected, low, high, found.verdicts.reasons.copy())

    def flag(self, rows: Array, reason: int) -> None:
        """Call these labels wrong. They keep their order, and a code keeps its reason."""
        self.score[rows] = _size_as_wrong(self.score[rows])
        self.codes[rows] = np.where(self.codes[rows] == CODE, CODE, reason)

    def clear(self, rows: Array) -> None:
        """Call these labels real."""
        scores = self.score[rows]
        self.score[rows] = np.where(scores > 0, -_size_as_wrong(-np.abs(scores)), scores)
        self.codes[rows] = 0

    def unexplain(self, rows: Array, labels: Array) -> None:
        """Take back that any of these labels is a slip. They stay wrong."""
        slips = rows[factors_of(self.codes[rows]) != 1]
        self.codes[slips] = ABOVE + (labels[slips] < self.expected[slips])

    def repairs(self, labels: Array, ends: tuple[Any, Any] | None = None) -> Array:
        """Return what each label should be. A slip is none if its repair lies beyond the `ends`.

        By default they are those of the good labels.
        """
        good, factors = labels[self.codes == 0], factors_of(self.codes)
        ends = ends or ((good.min(), good.max()) if len(good) else (-np.inf, np.inf))
        suggested = np.where(self.codes, self.expected.clip(*ends), labels)
        known = np.flatnonzero(factors != 1)
        # Through text, so that 16.3 / 0.1 comes out as the 163 that was meant.
        repaired = np.array([float(f"{x:.14g}") for x in labels[known] / factors[known]])
        lowest, highest = (np.broadcast_to(end, len(labels))[known] for end in ends)
        inside = (lowest <= repaired) & (repaired <= highest)
        suggested[known[inside]] = repaired[inside]
        self.unexplain(known[~inside], labels)
        return suggested


def _size_as_wrong(scores: Array) -> Array:
    """Return the positive score of the same distance as each negative one."""
    mirrored = -np.log(-np.expm1(scores.clip(max=-_LEAST_SCORE)))
    return np.where(scores > 0, scores, mirrored.clip(min=_LEAST_SCORE))
