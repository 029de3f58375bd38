"""The audit of new labels, by a fitted estimator's models."""

from typing import NamedTuple

import numpy as np

from boosthuber._audit import batches
from boosthuber._audit.examination import Examination
from boosthuber._audit.findings import NOTHING, Findings
from boosthuber._audit.verdicts import SHARES, RowVerdicts
from boosthuber._estimation.data import InMemory
from boosthuber._estimation.features import take_rows
from boosthuber._labels.assessment import CHUNK, SCORE, SIZE, verdicts_of
from boosthuber._labels.detector import Detector
from boosthuber._labels.reasons import Explainer
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._targets.predictor import Predictor
from boosthuber._utilities.arrays import LARGEST_LABEL, Array, blocks, shuffled
from boosthuber._utilities.messages import number

_NO_LABELS = "The audit found nothing: no row has a label."
_NEGLIGIBLE = 0.1  # of a row's noise, which is never less than a twentieth of the labels' spread
_OFF_THE_SPIKE = 10_000  # rows, which place a share within a percent


class Auditor(NamedTuple):
    predictor: Predictor
    detector: Detector
    explainer: Explainer

    def examine(self, data: Dataset) -> Examination:
        """A row's verdict does not depend on the other rows."""
        found = verdicts_of(self.detector, self.explainer, rows_of(data), InMemory())
        low, expected, high = ranges = np.empty((3, len(data.y)))
        for chunk in blocks(len(data.y), CHUNK):
            ranges[:, chunk] = self.predictor.quantiles(data.X[chunk], SHARES).T
        verdicts = RowVerdicts(found.measurements[:, SCORE], expected, low, high, found.reasons)
        lowest, highest = self.explainer.slips.ends
        suggested = verdicts.repairs(data.y, (np.minimum(lowest, low), np.maximum(highest, high)))
        if not len(data.y):
            return Examination(*verdicts, suggested, [_NO_LABELS])
        margins = np.maximum(
            self.detector.values.step / 2, _NEGLIGIBLE * found.measurements[:, SIZE]
        )
        of_rows = [each for each in Findings(data, verdicts).sentences() if each != NOTHING]
        findings = [*self._of_the_batch(data, verdicts, margins), *of_rows]
        return Examination(*verdicts, suggested, findings or [NOTHING])

    def _of_the_batch(self, data: Dataset, verdicts: RowVerdicts, margins: Array) -> list[str]:
        labels = data.y.clip(-LARGEST_LABEL, LARGEST_LABEL)
        shifted = batches.shift(labels, verdicts.expected, margins)
        shifted = shifted or self._shift_off_the_spike(data, labels, margins)
        strayed = batches.strays(labels, verdicts.low, verdicts.high, margins)
        return [sentence for sentence in (shifted, strayed) if sentence]

    def _shift_off_the_spike(self, data: Dataset, labels: Array, margins: Array) -> str | None:
        """Claims may double while most stay 0."""
        if (spike := self.detector.spike) is None:
            return None
        rows = np.sort(shuffled(np.flatnonzero(labels != spike.value))[:_OFF_THE_SPIKE])
        if len(rows) < batches.FEWEST_ROWS:
            return None
        medians = self.predictor.without_spike().quantiles(take_rows(data.X, rows), [0.5])[:, 0]
        which = f"labels other than {number(spike.value)}"
        return batches.shift(labels[rows], medians, margins[rows], which)
