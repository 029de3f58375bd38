"""From a table to the assessment of its labels."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boosthuber._boosters.library import Library
from boosthuber._estimation.data import Data, InMemory
from boosthuber._estimation.features import take_rows
from boosthuber._estimation.identity import feature_keys, first_copies
from boosthuber._labels.categories import far_categories
from boosthuber._labels.detector import Detector, Expected
from boosthuber._labels.fitting import Fit, Screened, fit_detector
from boosthuber._labels.pilot import Pilot
from boosthuber._labels.reasons import CODE, Explainer
from boosthuber._labels.slips import Placed
from boosthuber._noise.shape import among
from boosthuber._utilities.arrays import Array, blocks

CHUNK = 250_000  # rows, whose temporary arrays take some tens of megabytes
PREDICTION, WIDENING, CENTRE, SIZE, SCORE = range(5)

_FAR = -np.log(2)  # a score of even odds: those far rows count too that most models have explained


class Verdicts(NamedTuple):
    """Arrays with an entry for each row, NumPy's or Dask's as the labels are."""

    measurements: Any
    """In the columns from `PREDICTION` to `SCORE`."""
    reasons: Any
    """Places in `REASONS`; 0 for a good label."""


class Assessment(NamedTuple):
    verdicts: Verdicts
    pilot: Pilot
    pilot_verdicts: Verdicts
    fit: Fit
    explainer: Explainer

    def verdicts_on(self, data: Data, columns: InMemory) -> Verdicts:
        """Judge other rows as the table's own were."""
        return verdicts_of(self.fit.detector, self.explainer, data, columns)

    def calibrated(self) -> Detector:
        """Return the detector with the quantiles of the labels that are not flagged."""
        return self.fit.calibrated(self.pilot, self.pilot_verdicts.reasons == 0)


def verdicts_of(
    detector: Detector, explainer: Explainer, data: Data, columns: InMemory
) -> Verdicts:
    return _explained(explainer, _measured(detector, data, columns), data, columns)


def set_aside(reasons: Any, outliers: str = "auto") -> Any:
    """Return a mask of the labels that do not count, by default those with a named cause."""
    return reasons >= {"auto": CODE, "drop": 1, "keep": np.iinfo(np.uint8).max}[outliers]


def assess(
    data: Data,
    columns: InMemory,
    library: Library,
    max_rounds: int,
    *,
    sample_size: int,
    link: str,
    seed: int,
) -> Assessment:
    """Judge every label by models that were trained on a sample, and have not seen it."""
    sample = columns.sample(data, sample_size, seed)
    pilot = Pilot.of(library, max_rounds, sample, seed)
    fit = fit_detector(pilot, Screened.of(pilot), sample.weights, link, len(sample.y) / len(data.y))
    return judge(data, columns, sample, pilot, fit, sample_size, seed)


def judge(
    data: Data, columns: InMemory, sample: Data, pilot: Pilot, fit: Fit, sample_size: int, seed: int
) -> Assessment:
    """Apply the detector that was fitted to `sample`, and explain what it flags."""
    detector, measured = fit.detector, _measured(fit.detector, data, columns)
    suspects = columns.sample(data.only(measured[:, SCORE] > 0), sample_size, seed)
    if detector.cross_fit.by_row:  # or a shop that is all off is what is sought
        far = columns.sample(data.only(measured[:, SCORE] > _FAR), sample_size, seed)
        values, labels = detector.values, far.y
        rows = far.take(~values.are_codes(labels) & ~among(labels, values.isolated))
        total = partial(columns.total, X=data.X)
        if categories := far_categories(rows, len(rows.y) / len(data.y), total, sample.X):
            detector = detector._replace(categories=categories)
            measured = _measured(detector, data, columns, measured)

    whole = sample.X is data.X
    of_sample = measured if whole else _measured(detector, sample, InMemory())
    of_suspects = _measured(detector, suspects, InMemory())
    wrong = (of_suspects[:, SCORE] > 0) & first_copies(feature_keys(suspects.X), suspects.y)
    explainer = Explainer.fit(
        detector,
        _placed(suspects.y, of_suspects, wrong),
        _placed(sample.y, of_sample, of_sample[:, SCORE] <= 0),
        largest_good=float((abs(data.y) * (measured[:, SCORE] <= 0)).max()),
    )
    verdicts = _explained(explainer, measured, data, columns)
    of_pilot = verdicts if whole else _explained(explainer, of_sample, sample, InMemory())
    return Assessment(verdicts, pilot, of_pilot, fit._replace(detector=detector), explainer)


def _placed(labels: Array, measured: Array, rows: Array) -> Placed:
    return Placed(labels[rows], measured[rows, CENTRE], measured[rows, SIZE])


def _measured(detector: Detector, data: Data, columns: InMemory, earlier: Any = None) -> Any:
    """`earlier` measurements spare predicting again."""

    def measure(
        X: Any, labels: Array, weights: Array | None, given: Array | None, earlier: Array | None
    ) -> Array:
        measured = np.empty((len(labels), SCORE + 1)) if earlier is None else earlier.copy()
        for rows in blocks(len(labels), CHUNK):
            part, out = take_rows(X, np.arange(*rows.indices(len(labels)))), measured[rows].T
            if earlier is None:
                out[:CENTRE] = detector.cross_fit.out_of_fold(
                    part, None if given is None else given[rows]
                )
            own = None if weights is None else weights[rows]
            out[CENTRE:SCORE] = detector.noise(part, Expected(*out[:CENTRE]), own)
            out[SCORE] = detector.scores(part, labels[rows], out[CENTRE], out[SIZE])
        return measured

    return columns.keep(
        columns.map_rows(measure, *data[:3], data.expected, earlier, width=SCORE + 1)
    )


def _explained(explainer: Explainer, measured: Any, data: Data, columns: InMemory) -> Verdicts:
    def explain(measured: Array, labels: Array) -> Array:
        reasons, wrong = np.zeros(len(labels), np.uint8), np.flatnonzero(measured[:, SCORE] > 0)
        for some in blocks(len(wrong)):
            reasons[wrong[some]] = explainer.reasons(_placed(labels, measured, wrong[some]))
        return reasons

    reasons = columns.map_rows(explain, measured, data.y, dtype=np.uint8)
    return Verdicts(measured, columns.keep(reasons))
