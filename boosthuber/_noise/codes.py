"""Values that people and machines write for "unknown"."""

import numpy as np

from boosthuber._utilities.arrays import Array

# 99…9 with or without decimals, surveys' other answers (998, 997, 888, 777), and the ends of the
# integer types. 99.99 is a price.
_NINES = 10.0 ** np.arange(2, 16) - 1
_CODES = np.r_[
    np.ravel([_NINES, _NINES - 1, _NINES - 2, _NINES / 9 * 8, _NINES / 9 * 7]),
    [999.9, 999.99, 9999.9, 9999.99, 99999.9, 99999.99],
    [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1],
].astype(np.float32)
UNLIKE_A_PRICE = 5000  # size from which such a value is suspect even with nothing beside it


def certain_codes(labels: Array) -> Array:
    return look_like_codes(labels) & (np.abs(labels) > UNLIKE_A_PRICE)


def look_like_codes(labels: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.isin(np.abs(labels).astype(np.float32), _CODES)


def could_be_typed(values: Array) -> Array:
    """A code has at most the five digits of -999.25; a computed value, such as a log, has more."""
    with np.errstate(over="ignore"):
        return np.array([f"{value:.5g}" for value in values], np.float32) == np.float32(values)
