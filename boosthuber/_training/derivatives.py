"""One pass over the rows, block by block, that turns residuals into gradients and Hessians."""

from typing import NamedTuple, Protocol

import numpy as np

from boosthuber._training.leaves import Leaves
from boosthuber._utilities.arrays import Array, Rows, blocks, residuals
from boosthuber._utilities.compiled import compiled

USUAL_RATE = 0.1  # stands in for the learning rate until that is measured


class Round(NamedTuple):
    """What a rule knows about the round. The defaults are those of a call outside training."""

    leaves: Leaves | None
    """The last tree's, in the rounds in which slow statistics are due. The first is one."""
    progress: float = np.inf
    """The sum of the learning rates so far."""
    rate: float = USUAL_RATE
    gain: float = 1.0
    """By how much a factor or large weights have weakened the booster's regularisers."""
    lone_leaves: bool = True
    """Whether the booster, by default, lets a single row have a leaf."""


class Step(Protocol):
    """How one round treats one target's rows."""

    @property
    def scale(self) -> float:
        """The typical δ, or noise scale."""

    @property
    def bad_share(self) -> float:
        """The estimated share of bad labels; NaN if the rule has none."""

    @property
    def mean_hessian(self) -> float:
        """How far narrowing δ has taken the rows' mean Hessian below 1."""

    @property
    def leaf_rows(self) -> float:
        """The rows that a leaf needs for its value to mean something; NaN leaves it as it is."""

    def write(self, r: Array, block: slice, gradient: Array, hessian: Array) -> None:
        """Write the unweighted derivatives of one block."""


class Rule(Protocol):
    @property
    def start(self) -> float:
        """The constant prediction to begin with."""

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
    step: Step, rows: Rows, gradient: Array, hessian: Array, gain: float = 1.0, request: float = 0.0
) -> None:
    """Fill in one target's derivatives, times the sample weights and `gain`.

    Every row asks to be lowered by `request`, on top of its own step.
    """
    for block in blocks(len(gradient)):
        g, h = gradient[block], hessian[block]
        step.write(residuals(rows.predictions[block], rows.labels[block], rows), block, g, h)
        if request:
            g += np.float32(request) * h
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
