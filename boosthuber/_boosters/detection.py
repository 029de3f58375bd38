"""Telling one training run from the next, since the boosters pass no round number."""

import numpy as np

from boosthuber._boosters.callers import in_lightgbm
from boosthuber._training.run import Run
from boosthuber._utilities.arrays import Array, Rows

_FINGERPRINT_ROWS, _JUMP_ROWS = 256, 1024  # enough to tell tables apart, and to see a majority
_LONGEST_STEP = 3  # times what a row asked for; acceleration stays well below it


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
    few = slice(None, None, len(probed) // _JUMP_ROWS + 1)
    before = run.probe.latest[few]
    requests = np.maximum(np.abs(before - run.probe.labels[few]), run.scale)
    longest = _LONGEST_STEP * (run.learning_rate.value or 1) * requests
    return 2 * int(np.count_nonzero(np.abs(probed[few] - before) > longest)) > len(before)
