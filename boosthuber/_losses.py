"""The formulas. Each loss is a function of the residual r = prediction - label and a threshold δ.

Values are float64. Derivatives are float32, written into the caller's arrays, and δ may then be
one number or one per row. Callers silence overflow: the forms below give the right limit for it.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from boosthuber._arrays import Array

Delta = Any  # np.float32, or a float32 array with one value per row


class Loss(ABC):
    efficient_delta: ClassVar[float] = 1.345
    """The default δ in units of the noise's standard deviation."""
    redescending: ClassVar[bool] = False
    """Whether the gradient fades for far rows."""

    @abstractmethod
    def value(self, r: Array, delta: float) -> Array: ...

    @abstractmethod
    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        """Write the gradient, and the IRLS weight gradient / r."""

    @abstractmethod
    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        """Return the second derivative, given the IRLS weight."""


def _one_plus_square(r: Array, delta: Delta, out: Array) -> Array:
    """Write 1 + (r/δ)²."""
    np.divide(r, delta, out=out)
    out *= out
    out += 1
    return out


class HuberLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        inner = np.minimum(np.abs(r), delta)
        return inner * (np.abs(r) - inner / 2)

    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        r.clip(-delta, delta, out=gradient)
        np.abs(r, out=weight).clip(delta, np.float32(np.inf), out=weight)
        np.divide(delta, weight, out=weight)

    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        return (np.abs(r) <= delta).astype(np.float32)


class PseudoHuberLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        # δ²(q - 1) = r² / (q + 1) with q = √(1 + (r/δ)²), which does not cancel near zero.
        return r * (r / (np.hypot(delta, r) + delta)) * delta

    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        # Beyond 1e9 δ the gradient is ±δ to every digit, and the square would soon overflow.
        r.clip(-1e9 * delta, 1e9 * delta, out=gradient)
        np.sqrt(_one_plus_square(gradient, delta, weight), out=weight)
        np.divide(np.float32(1), weight, out=weight)
        gradient *= weight

    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        return weight * weight * weight


class LogCoshLoss(Loss):
    def value(self, r: Array, delta: float) -> Array:
        z = np.abs(r) / delta
        # cosh z = 1 + 2 sinh²(z/2) keeps the digits near zero; far out, ln cosh z = z - ln 2.
        near = np.log1p(2 * np.sinh(np.minimum(z, 20) / 2) ** 2) * delta
        return np.where(z < 20, near, np.abs(r) - delta * np.log(2)) * delta

    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        np.divide(r, delta, out=weight)
        np.tanh(weight, out=gradient)
        np.divide(gradient, weight, out=weight)
        weight[np.isnan(weight)] = 1  # the limit of tanh(z) / z at zero
        gradient *= delta

    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        return np.asarray(np.cosh(r / delta) ** -2)


class TukeyLoss(Loss):
    efficient_delta = 4.685
    redescending = True

    def value(self, r: Array, delta: float) -> Array:
        inner = r.clip(-delta, delta)
        square = (inner / delta) ** 2
        # δ²/6 · (1 - (1 - z²)³), multiplied out so that nothing cancels near zero.
        return np.asarray(inner * inner / 2 * (1 - square + square * square / 3))

    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        r.clip(-delta, delta, out=gradient)
        np.subtract(np.float32(2), _one_plus_square(gradient, delta, weight), out=weight)
        weight *= weight
        gradient *= weight

    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        return np.asarray(5 * weight - 4 * np.sqrt(weight))


class CauchyLoss(Loss):
    efficient_delta = 2.385
    redescending = True

    def value(self, r: Array, delta: float) -> Array:
        z = np.abs(r) / delta
        log = np.where(z < 1e8, np.log1p(np.minimum(z, 1e8) ** 2) / 2, np.log(np.maximum(z, 1e8)))
        return log * delta * delta

    def slope(self, r: Array, delta: Delta, gradient: Array, weight: Array) -> None:
        np.divide(np.float32(1), _one_plus_square(r, delta, weight), out=weight)
        np.multiply(r, weight, out=gradient)

    def curvature(self, r: Array, delta: Delta, weight: Array) -> Array:
        return np.asarray(weight * (2 * weight - 1))
