"""One pass over the rows, block by block, that turns residuals into gradients and Hessians."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from boosthuber._utilities.arrays import Array, Rows, blocks, residuals
from boosthuber._utilities.compiled import compiled

# Changes one block's gradient and Hessian in place: (block, residuals, gradient, Hessian).
Adjustment = Callable[[slice, Array, Array, Array], None]


class Round(NamedTuple):
    """What a rule knows about the round. The defaults are those of a call outside training."""

    progress: float = math.inf
    """The sum of the learning rates so far."""
    gain: float = 1.0
    """By how much a factor or large weights have weakened the booster's regularisers."""
    counts_rows: bool = False
    """True while far groups may be under way in LightGBM, which counts rows by Hessian."""


class Rule(Protocol):
    """How one target's rows are treated, given statistics of the current residuals."""

    scale: float
    """δ, or the noise scale, in label units."""
    least_request: float
    """A lower bound on |gradient / Hessian| over rows that ask for less than their residual."""
    bad_share: float
    """The estimated share of bad labels; NaN if the rule has none."""

    def update(self, rows: Rows, now: Round) -> None:
        """Refresh the statistics."""

    def write(
        self, r: Array, labels: Array, predictions: Array, gradient: Array, hessian: Array
    ) -> None:
        """Write the unweighted derivatives of one block."""

    def losses(self, r: Array, rows: Rows) -> Array:
        """Return the float64 loss of each row."""


def quiet_overflow() -> np.errstate:
    """Silence floating-point warnings: the formulas are arranged to give the right limits."""
    return np.errstate(all="ignore")


def new_derivatives(rows: Rows) -> tuple[Array, Array]:
    """Return empty arrays in which each target's column is contiguous."""
    # One allocation: a large one gets huge pages, and spares thousands of page faults a round.
    both = np.empty((2, *rows.labels.shape[::-1]), np.float32)
    return both[0].T, both[1].T


def columns(values: Array) -> list[Array]:
    return [values] if values.ndim == 1 else list(values.T)


def write_derivatives(
    rule: Rule,
    rows: Rows,
    gradient: Array,
    hessian: Array,
    adjust: Adjustment | None = None,
    gain: float = 1.0,
) -> None:
    """Fill in one target's derivatives, times the sample weights and `gain`."""
    for block in blocks(len(gradient)):
        labels, predictions = rows.labels[block], rows.predictions[block]
        g, h = gradient[block], hessian[block]
        r = residuals(predictions, labels, rows)
        rule.write(r, labels, predictions, g, h)
        if adjust:
            adjust(block, r, g, h)
        if gain != 1:
            g *= np.float32(gain)
            h *= np.float32(gain)
        if rows.weights is not None:
            _weigh(rows.weights[block], g, h)


@compiled
def _weigh(weights: Array, gradient: Array, hessian: Array) -> None:
    for i in range(len(weights)):
        gradient[i] *= np.float32(weights[i])
        hessian[i] *= np.float32(weights[i])
