"""The formulas. Each loss is a function of the residual r = prediction - label and a threshold δ.

Values are float64. Derivatives are float32, with one δ per row, and are written into the caller's
arrays. Callers silence overflow: the forms below give the right limit for it.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.compiled import ONE, compiled


class Loss(ABC):
    efficient_delta: ClassVar[float] = 1.345
    """The default δ in units of the noise's standard deviation."""
    redescending: ClassVar[bool] = False
    """Whether the gradient fades for far rows."""

    @abstractmethod
    def value(self, r: Array, delta: float) -> Array: ...

    @staticmethod
    @abstractmethod
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        """Write the gradient, and the IRLS weight gradient / r but at least `least`."""

    @abstractmethod
    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        """Return the second derivative, given the IRLS weight."""


@compiled
def clipped(value: Any, low: Any, high: Any) -> Any:
    value = low if value < low else value
    return high if value > high else value


@compiled
def huber_slope(r: Any, delta: Any, least: Any) -> tuple[Any, Any]:
    return clipped(r, -delta, delta), clipped(delta / abs(r), least, ONE)


class HuberLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        inner = np.minimum(np.abs(r), delta)
        return inner * (np.abs(r) - inner / 2)

    @staticmethod
    @compiled
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        for i in range(len(r)):
            gradient[i], weight[i] = huber_slope(r[i], delta[i], least)

    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        return np.asarray(np.abs(r) <= delta, np.float32)


class PseudoHuberLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        # δ²(q - 1) = r² / (q + 1) with q = √(1 + (r/δ)²), which does not cancel near zero.
        return r * (r / (np.hypot(delta, r) + delta)) * delta

    @staticmethod
    @compiled
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        for i in range(len(r)):
            # Beyond 1e9 δ the gradient is ±δ to every digit, and the square would soon overflow.
            reach = np.float32(1e9) * delta[i]
            near = clipped(r[i], -reach, reach)
            z = near / delta[i]
            factor = ONE / np.sqrt(ONE + z * z)
            gradient[i], weight[i] = near * factor, clipped(factor, least, ONE)

    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        return weight * weight * weight


@compiled
def tanh_and_ratio(z: Any) -> tuple[Any, Any]:
    """Return tanh z, and that over z, to float32's digits. Unlike the library's, it is vectorised.

    Lambert's continued fraction gives t = tanh(z / 2), and 2t / (1 + t²) shrinks its error far out.
    """
    half = clipped(z, np.float32(-9), np.float32(9)) * np.float32(0.5)
    square = half * half
    above = ((square + np.float32(378)) * square + np.float32(17325)) * square + np.float32(135135)
    below = (np.float32(28) * square + np.float32(3150)) * square + np.float32(62370)
    below = below * square + np.float32(135135)
    ratio = above * below / (below * below + square * above * above)
    return ratio * (half + half), ratio * min(np.float32(9) / abs(z), ONE)


class LogCoshLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        z = np.abs(r) / delta
        # cosh z = 1 + 2 sinh²(z/2) keeps the digits near zero; far out, ln cosh z = z - ln 2.
        near = np.log1p(2 * np.sinh(np.minimum(z, 20) / 2) ** 2) * delta
        return np.where(z < 20, near, np.abs(r) - delta * np.log(2)) * delta

    @staticmethod
    @compiled
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        for i in range(len(r)):
            tanh, ratio = tanh_and_ratio(r[i] / delta[i])
            gradient[i], weight[i] = tanh * delta[i], clipped(ratio, least, ONE)

    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        return np.cosh(r / delta) ** -2


class TukeyLoss(Loss):
    efficient_delta = 4.685
    redescending = True

    def value(self, r: Array, delta: float) -> Array:
        inner = r.clip(-delta, delta)
        square = (inner / delta) ** 2
        # δ²/6 · (1 - (1 - z²)³), multiplied out so that nothing cancels near zero.
        return inner * inner / 2 * (1 - square + square * square / 3)

    @staticmethod
    @compiled
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        for i in range(len(r)):
            z = clipped(r[i] / delta[i], -ONE, ONE)
            factor = (ONE - z * z) * (ONE - z * z)
            gradient[i], weight[i] = r[i] * factor, clipped(factor, least, ONE)

    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        return 5 * weight - 4 * np.sqrt(weight)


class CauchyLoss(Loss):
    efficient_delta = 2.385
    redescending = True

    def value(self, r: Array, delta: float) -> Array:
        z = np.abs(r) / delta
        log = np.where(z < 1e8, np.log1p(np.minimum(z, 1e8) ** 2) / 2, np.log(np.maximum(z, 1e8)))
        return log * delta * delta

    @staticmethod
    @compiled
    def slope(r: Array, delta: Array, least: np.float32, gradient: Array, weight: Array) -> None:
        for i in range(len(r)):
            z = r[i] / delta[i]
            factor = ONE / (ONE + z * z)
            gradient[i], weight[i] = r[i] * factor, clipped(factor, least, ONE)

    def curvature(self, r: Array, delta: Array, weight: Array) -> Array:
        return weight * (2 * weight - 1)
