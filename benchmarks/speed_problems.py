"""Large generated problems, and the baselines that our objectives are timed against."""

from collections.abc import Callable

import numpy as np

from boosthuber._comparison.corruptions import corrupt

FEATURES = 24


def _friedman(X: np.ndarray) -> np.ndarray:
    return (
        10 * np.sin(np.pi * X[:, 0] * X[:, 1])
        + 20 * (X[:, 2] - 0.5) ** 2
        + 10 * X[:, 3]
        + 5 * X[:, 4]
    )


def _prices(X: np.ndarray) -> np.ndarray:
    return 1e4 * np.exp(2 * X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * (X[:, 3] > 0.7) + 0.3 * X[:, 4])


def _steps(X: np.ndarray) -> np.ndarray:
    return (
        3.0 * (X[:, 0] > 0.3) * (X[:, 1] > 0.5)
        - 2 * (X[:, 2] > 0.8)
        + (X[:, 3:9] > 0.5).sum(axis=1)
    )


def _additive(X: np.ndarray) -> np.ndarray:
    return np.sin(4 * X[:, :12]) @ np.linspace(2, 0.2, 12)


Noise = Callable[[np.ndarray, np.random.Generator], np.ndarray]
# name: (function, noise, kind of fault, its share)
PROBLEMS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], Noise, str, float]] = {
    "mild": (_friedman, lambda f, rng: rng.normal(f, 1), "noise", 0.05),
    "Friedman": (_friedman, lambda f, rng: rng.normal(f, 1), "shift", 0.1),
    "prices": (_prices, lambda f, rng: f * rng.lognormal(0, 0.2, len(f)), "tenfold", 0.1),
    "steps": (_steps, lambda f, rng: f + rng.standard_t(5, len(f)), "shift", 0.3),
    "additive": (_additive, lambda f, rng: rng.normal(f, 1), "noise", 0.2),
}


def problem(
    name: str, rows: int, seed: int = 0, dirty: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    function, noise, kind, share = PROBLEMS[name]
    rng = np.random.default_rng(seed)
    X = rng.random((rows, FEATURES), np.float32)
    y = noise(function(X).astype(np.float64), rng)
    return X, corrupt(X, y, kind, share if dirty else 0, rng).y


def by_hand(y, predictions, sample_weight=None):
    """Huber with a 0.9-quantile δ, the way it is usually written."""
    r = np.asarray(predictions, np.float64) - y
    size = np.abs(r)
    delta = np.quantile(size, 0.9)
    gradient, hessian = np.where(size <= delta, r, delta * np.sign(r)), np.ones_like(r)
    if sample_weight is None:
        return gradient, hessian
    return gradient * sample_weight, hessian * sample_weight


class Floor:
    """The least that a custom objective can do and still grow real trees: one subtraction."""

    def __call__(self, y, predictions, sample_weight=None):
        if getattr(self, "_ones", np.empty(0)).shape != y.shape:
            self._ones = np.ones(y.shape, np.float32)
        return np.subtract(predictions, y, dtype=np.float32), self._ones
