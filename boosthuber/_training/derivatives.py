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

    probed: Array
    """The predictions of the probe's rows."""
    number: int = 0
    progress: float = math.inf
    """The sum of the learning rates so far."""
    gain: float = 1.0
    """By how much a factor or large weights have weakened the booster's regularisers."""
    counts_rows: bool = False
    """True while far groups may be under way in a booster that counts rows by Hessian."""
    lone_leaves: bool = True
    """Whether the booster, by default, lets a single row have a leaf."""


class Step(Protocol):
    """How one round treats one target's rows. It never changes."""

    @property
    def scale(self) -> float:
        """δ, or the noise scale."""

    @property
    def least_request(self) -> float:
        """A lower bound on |gradient / Hessian| over rows that ask for less than their residual."""

    @property
    def bad_share(self) -> float:
        """The estimated share of bad labels; NaN if the rule has none."""

    @property
    def mean_hessian(self) -> float:
        """How far narrowing δ has taken the rows' mean Hessian below 1."""

    def write(self, r: Array, predictions: Array, gradient: Array, hessian: Array) -> None:
        """Write the unweighted derivatives of one block."""


class Rule(Protocol):
    def update(self, rows: Rows, now: Round) -> Step:
        """Take this round's statistics, and return its step."""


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
    step: Step,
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
        step.write(r, predictions, g, h)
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
