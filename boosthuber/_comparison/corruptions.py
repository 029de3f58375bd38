"""Ways in which real tables go wrong, injected into a chosen share of the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# (labels of the chosen rows, the clean labels that set the fault's size, generator) -> new labels
LabelFault = Callable[[Floats, Floats, Generator], Floats]


class Corrupted(NamedTuple):
    """A table after corruption. `bad` marks the rows that were touched."""

    X: Floats
    y: Floats
    bad: NDArray[np.bool_]


def _sentinel(y: Floats, clean: Floats, rng: Generator) -> Floats:
    """Return a run of nines one digit longer than any label, like 9999 for "missing"."""
    digits = max(2, int(np.ceil(np.log10(np.abs(clean).max() + 1))) + 1)
    return np.full_like(y, 10.0**digits - 1)


def _slips(y: Floats, clean: Floats, rng: Generator) -> Floats:
    return y * rng.choice([0.01, 0.1, 10, 100, 1000], y.size)


def _mixed(y: Floats, clean: Floats, rng: Generator) -> Floats:
    """Two fifths slips, and a fifth each of sentinels, zeros and other rows' labels."""
    kinds = ("slips", "slips", "sentinel", "zero", "swap")
    return np.choose(
        rng.integers(len(kinds), size=y.size), [LABEL_FAULTS[kind](y, clean, rng) for kind in kinds]
    )


LABEL_FAULTS: dict[str, LabelFault] = {
    "noise": lambda y, clean, rng: y + rng.normal(0, 10 * clean.std(), y.size),
    "shift": lambda y, clean, rng: y + rng.uniform(3, 8, y.size) * clean.std(),
    "tenfold": lambda y, clean, rng: y * 10,
    "sign": lambda y, clean, rng: -y,
    "sentinel": _sentinel,
    "swap": lambda y, clean, rng: rng.choice(clean, y.size),
    "mirror": lambda y, clean, rng: 2 * np.median(clean) - y,
    "zero": lambda y, clean, rng: np.zeros_like(y),
    "decimal": lambda y, clean, rng: y * 10.0 ** rng.choice([-2, -1, 1, 2], y.size),
    "offset": lambda y, clean, rng: y - 2 * clean.std(),
    "spikes": lambda y, clean, rng: y + 3 * clean.std() * rng.standard_cauchy(y.size),
    "slips": _slips,
    "mixed": _mixed,
}
FEATURE_FAULT = "features"
KINDS = (*LABEL_FAULTS, FEATURE_FAULT)


def corrupt(
    X: Floats, y: Floats, kind: str, share: float, rng: Generator, clean: Floats | None = None
) -> Corrupted:
    """Spoil `share` of the rows in the way `kind` names, leaving the inputs untouched.

    `clean` holds the labels whose spread sizes the fault; it defaults to `y`.
    """
    bad = np.zeros(len(y), dtype=bool)
    bad[rng.permutation(len(y))[: round(share * len(y))]] = True
    if not bad.any():
        return Corrupted(X, y, bad)
    if kind == FEATURE_FAULT:
        spread = np.ma.masked_invalid(X).std(axis=0).filled(0)
        X = X.copy()
        X[bad] += rng.normal(0, 10, X[bad].shape) * spread
    else:
        spoiled = LABEL_FAULTS[kind](y[bad], y if clean is None else clean, rng)
        y = y.copy()
        y[bad] = spoiled
    return Corrupted(X, y, bad)
