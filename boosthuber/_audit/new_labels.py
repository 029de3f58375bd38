"""The audit of new labels, by a fitted estimator's models."""

from typing import Any, NamedTuple

import numpy as np

from boosthuber._audit import batches
from boosthuber._audit.examination import Examination
from boosthuber._audit.findings import NOTHING, Findings
from boosthuber._audit.verdicts import SHARES, RowVerdicts
from boosthuber._estimation.data import InMemory
from boosthuber._estimation.features import take_rows
from boosthuber._labels.assessment import CHUNK, SCORE, SIZE, verdicts_of
from boosthuber._labels.detector import Detector
from boosthuber._labels.reasons import CODE, Explainer
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._targets.novelty import Seen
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
    seen: Seen

    def examine(self, data: Dataset) -> Examination:
        """A row's verdict does not depend on the other rows."""
        found = verdicts_of(self.detector, self.explainer, rows_of(data), InMemory())
        low, expected, high = ranges = np.empty((3, len(data.y)))
        for chunk in blocks(len(data.y), CHUNK):
            ranges[:, chunk] = self._ranges(data.X[chunk])
        verdicts = RowVerdicts(found.measurements[:, SCORE], expected, low, high, found.reasons)
        # The folds' quick models know nothing of new values, and less of the latest rows.
        inside = (low <= data.y) & (data.y <= high) & (found.reasons != CODE)
        verdicts.clear(np.flatnonzero(inside))
        lowest, highest = self.explainer.slips.ends
        suggested = verdicts.repairs(data.y, (np.minimum(lowest, low), np.maximum(highest, high)))
        if not len(data.y):
            return Examination(*verdicts, suggested, [_NO_LABELS])
        # A label stands for its step of a grid, unless the expected ones lie on that grid too.
        step = 0 if len(self.detector.quantiles.grid) else self.detector.values.step
        margins = np.maximum(step / 2, _NEGLIGIBLE * found.measurements[:, SIZE])
        of_rows = [each for each in Findings(data, verdicts).sentences() if each != NOTHING]
        findings = [*self._of_the_batch(data, verdicts, margins), *of_rows]
        return Examination(*verdicts, suggested, findings or [NOTHING])

    def _ranges(self, X: Any) -> Array:
        """Return the lower ends, the expected labels and the upper ends."""
        predictor, (rows, extremes) = self.predictor.of_good_labels(), self.seen.stand_ins(X)
        if not len(rows):
            return predictor.quantiles(X, SHARES).T
        found = predictor.quantiles(np.vstack([X, *extremes]), SHARES)
        (low, _, high), others = (ranges := found[: len(X)].T), found[len(X) :].reshape(2, -1, 3)
        low[rows] = np.minimum(low[rows], others.min(axis=(0, 2)))
        high[rows] = np.maximum(high[rows], others.max(axis=(0, 2)))
        return ranges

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
        predictor = self.predictor.of_good_labels(with_spike=False)
        medians = predictor.quantiles(take_rows(data.X, rows), [0.5])[:, 0]
        which = f"labels other than {number(spike.value)}"
        return batches.shift(labels[rows], medians, margins[rows], which)
