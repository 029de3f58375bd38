"""Telling one training run from the next, since the boosters pass no round number."""

import numpy as np

from boosthuber._boosters.callers import in_lightgbm
from boosthuber._training.run import Run
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.compiled import compiled

_FINGERPRINT_ROWS = 256  # enough to tell tables apart
_LONGEST_STEP = 3  # times what a row asked for; no step comes near it for most rows


def fingerprint(rows: Rows) -> tuple[object, ...]:
    """Return what stays the same through all rounds of one run."""
    step = len(rows.labels) // _FINGERPRINT_ROWS + 1
    weights = None if rows.weights is None else rows.weights[::step].tobytes()
    return len(rows.labels), rows.predictions.dtype, rows.labels[::step].tobytes(), weights


def is_next_round(run: Run, predictions: Array, probed: Array) -> bool:
    """Whether one more tree can have led from the run's latest predictions to these."""
    if _began_anew(run, predictions, probed):
        return False
    if run.starting or (run.intercept and run.intercept.fell_back(run.probe.latest, probed)):
        return True
    return not _jumped(run, probed)


def _began_anew(run: Run, predictions: Array, probed: Array) -> bool:
    probe = run.probe
    constant = probe.constant(predictions, probed)
    if constant is None:
        return probe.origin is None and np.array_equal(probed, probe.first)
    if constant == probe.origin:
        # LightGBM stands still after a tree without a split, and copies us for each new run.
        return not (run.starting and in_lightgbm())
    return bool(probe.latest.min() != probe.latest.max())


def _jumped(run: Run, probed: Array) -> bool:
    """Whether most rows moved further than any tree on the last gradients would take them."""
    longest = _LONGEST_STEP * (run.learning_rate.value or 1)
    return _most_moved_further(
        run.probe.latest, probed, run.probe.labels, float(run.scale), longest
    )


@compiled
def _most_moved_further(
    before: Array, now: Array, labels: Array, least: float, factor: float
) -> bool:
    count = 0
    for i in range(len(now)):
        count += abs(now[i] - before[i]) > factor * max(abs(before[i] - labels[i]), least)
    return 2 * count > len(now)
