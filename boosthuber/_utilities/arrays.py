"""Checked input arrays, and the blocks in which they are worked through."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boosthuber._utilities.compiled import compiled

Array = NDArray[Any]

BLOCK = 1 << 15  # rows; the arrays of one block fit a 1 MB cache together
FINITE = "finite (no missing values, NaN or infinity)"
LARGEST_LABEL = 1e120  # any larger one is judged as this, which leaves the formulas room
FLOAT32_MAX = float(np.finfo(np.float32).max)


class Rows(NamedTuple):
    """Labels and predictions of equal shape, `(n,)` or `(n, targets)`, and a weight per row."""

    labels: Array
    predictions: Array
    weights: Array | None = None

    def targets(self) -> list["Rows"]:
        if self.labels.ndim == 1:
            return [self]
        columns = zip(self.labels.T, self.predictions.T, strict=True)
        return [Rows(labels, predictions, self.weights) for labels, predictions in columns]


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def shuffled(values: Array, seed: int = 0) -> Array:
    """From a stream of its own: rows that a user spoiled with the same seed must not come first."""
    return np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0]).permutation(values)


def hypot(values: Array, floor: float) -> Array:
    """`np.hypot` for a positive `floor`, several times faster and as safe from overflow."""
    sizes = np.abs(values)
    return np.maximum(sizes, floor * np.sqrt(1 + (sizes / floor).clip(max=1e150) ** 2))


def as_floats(values: ArrayLike, name: str) -> Array:
    """Return `values` as float32 or float64, without a copy if they are one of the two."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("Complex data not supported")
        return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from error


def check_rows(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
    """Check shapes and weights. Finiteness is checked later, on the residuals, in one pass."""
    labels, predictions = as_floats(y_true, "y_true"), as_floats(y_pred, "y_pred")
    if labels.shape != predictions.shape or labels.ndim not in (1, 2):
        raise ValueError(
            "y_true and y_pred must have the same shape, (rows,) or (rows, targets); "
            f"got {labels.shape} and {predictions.shape}"
        )
    return Rows(labels, predictions, check_weights(sample_weight, len(labels)))


def check_weights(sample_weight: ArrayLike | None, count: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape != (count,):
        raise ValueError(
            f"sample_weight must have shape ({count},), one weight per row; got {weights.shape}"
        )
    weights = np.ascontiguousarray(weights)
    if not _are_weights(weights):
        refuse(~np.isfinite(weights) | (weights < 0), "sample_weight", "finite and not negative")
    return weights


@compiled
def _are_weights(weights: Array) -> bool:
    valid = True
    for i in range(len(weights)):
        valid &= (weights[i] >= 0) & (weights[i] < np.inf)
    return valid


def require_finite(values: Array, name: str) -> None:
    if not np.isfinite(values).all():
        refuse(~np.isfinite(values), name, FINITE)


def refuse(wrong: Any, name: str, allowed: str) -> None:
    """Raise for the rows in the NumPy or Dask mask `wrong`."""
    count, first = int(wrong.sum()), int(wrong.argmax()) // (wrong.size // len(wrong))
    verb = "value is" if count == 1 else "values are"
    raise ValueError(f"{name} must be {allowed}, but {count} {verb} not, the first in row {first}")


@compiled
def _subtract(predictions: Array, labels: Array, r: Array) -> bool:
    finite = True
    for i in range(len(r)):
        r[i] = predictions[i] - labels[i]
        finite &= abs(r[i]) < np.inf
    return finite


def residuals(predictions: Array, labels: Array, source: Rows) -> Array:
    """Return prediction minus label in float32, for some rows of `source`.

    The subtraction runs in the inputs' own precision, so a large offset costs no digits.
    """
    r = np.empty(len(labels), np.float32)
    if not _subtract(np.ascontiguousarray(predictions), np.ascontiguousarray(labels), r):
        require_finite(source.labels, "y_true")
        require_finite(source.predictions, "y_pred")
        r.clip(-FLOAT32_MAX, FLOAT32_MAX, out=r)
    return r
