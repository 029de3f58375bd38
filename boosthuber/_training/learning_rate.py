"""The booster's learning rate, which it does not tell an objective, from how its leaves move."""

from typing import Any

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import compiled


class Positions:
    """Every row's prediction in an earlier round, less the centre so that float32 holds it."""

    def __init__(self, count: int, centre: float) -> None:
        self.centre, self.values = centre, np.empty(count, np.float32)

    def remember(self, predictions: Array) -> None:
        _centred(predictions, self.centre, self.values)


class LearningRate:
    def __init__(self, positions: Positions, communicator: Communicator) -> None:
        self._positions, self._communicator = positions, communicator
        self._asked: tuple[Array, Array] | None = None
        self._first = 0.0
        self.value: float | None = None

    def watch(self, gradient: Array, hessian: Array) -> None:
        """Hold on to the derivatives that were taken at the remembered positions."""
        self._asked = gradient, hessian

    def measure(self, predictions: Array) -> None:
        """Leaves move by -rate·Σg/Σh, so the rate is Σh·move² / -Σg·move."""
        if self._asked is None:
            return
        (gradient, hessian), self._asked = self._asked, None
        positions = self._positions
        sums = _step_sums(positions.values, predictions, positions.centre, gradient, hessian)
        squares, descent = self._communicator.allreduce(sums)
        if descent > 0 and 0 < squares < np.inf:
            # Regularisers shrink the small leaves of later rounds; the first estimate is cleanest.
            self._first = self._first or float(squares / descent)
            self.value = max(self._first, float(squares / descent))


@compiled
def moved(prediction: Any, centre: float, position: Any) -> Any:
    """Rounded like the position, so that a row which stood still has moved by exactly 0."""
    return np.float32(prediction - centre) - position


@compiled
def _centred(predictions: Array, centre: float, out: Array) -> None:
    for i in range(len(out)):
        out[i] = predictions[i] - centre


@compiled
def _step_sums(previous: Array, predictions: Array, centre: float, g: Array, h: Array) -> Array:
    squares = descent = 0.0
    for i in range(len(g)):
        move = np.float64(moved(predictions[i], centre, previous[i]))
        squares += h[i] * move * move
        descent -= g[i] * move
    return np.array([squares, descent])
