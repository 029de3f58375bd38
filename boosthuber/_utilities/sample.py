"""The fixed rows, pooled over all workers, from which a fit takes its statistics."""

from functools import cache, lru_cache

import numpy as np

from boosthuber._utilities.arrays import BLOCK, Array, blocks
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.compiled import compiled
from boosthuber._utilities.quantiles import quantile

EXACT_UP_TO = 200_000
_RANK_ERROR = 0.005
_SIGMAS = 4.2  # standard errors of the sampled rank that fit into _RANK_ERROR


def size_for_quantile(share: float) -> int:
    """Return the sample size that puts a quantile within half a percent in rank."""
    return max(int(share * (1 - share) * (_SIGMAS / _RANK_ERROR) ** 2), 20_000)


class Sample:
    """All rows of positive weight if there are at most `limit`, or else about `size` of them.

    Rows are drawn in proportion to their weight, so a drawn sample needs no weights. The draw
    depends on the weights and the row count alone, never on labels.
    """

    def __init__(
        self,
        count: int,
        weights: Array | None,
        communicator: Communicator,
        size: int,
        limit: int | None = None,
    ) -> None:
        self._communicator = communicator
        mass = count if weights is None else float(weights.sum())
        counts = np.array([count, mass, weights is not None], np.float64)
        everyone, mass, weighted = communicator.allreduce(counts)
        if mass == 0:
            raise ValueError(
                "sample_weight must not be zero for all rows"
                if everyone
                else "y_true must have at least one row"
            )
        self.total_weight, self.mean_weight = float(mass), float(mass / everyone)
        complete = everyone <= (limit or size)
        self._rows: Array | None
        if complete:
            self._rows = None if weights is None or weights.all() else np.flatnonzero(weights)
        elif weights is None:
            self._rows = _draw_evenly(count, mass / size, communicator.rank)
        else:
            self._rows = draw(weights, mass / size, communicator.rank)

        sizes = np.zeros(communicator.size, np.int64)
        sizes[communicator.rank] = count if self._rows is None else len(self._rows)
        ends = communicator.allreduce(sizes).cumsum()
        self._slot = slice(
            ends[communicator.rank] - sizes[communicator.rank], ends[communicator.rank]
        )
        self.size = int(ends[-1])
        self.share = 1.0 if complete else self.size / float(everyone)
        self.weights: Array | None = None
        if complete and weighted:
            self.weights = self.take(np.ones(count, np.float32) if weights is None else weights)

    def take(self, values: Array) -> Array:
        """Return the sample's share of a per-row array. This costs one reduction on a cluster."""
        if self._rows is not None:
            # `take` is quicker, but would first copy one column of a multi-target array whole.
            values = values.take(self._rows) if values.flags.contiguous else values[self._rows]
        if self._communicator.size == 1:
            return values.copy() if self._rows is None else values  # LightGBM reuses its buffer
        pooled = np.zeros(self.size, values.dtype)
        pooled[self._slot] = values
        return self._communicator.allreduce(pooled)

    def quantile(self, values: Array, share: float) -> float:
        return quantile(values, share, self.weights)

    def counts(self) -> Array:
        """Return how many rows each one stands for: whole weights as they are, others to mean 1."""
        if self.weights is None:
            return np.ones(self.size)
        weights = self.weights.astype(np.float64)
        return weights if (weights == weights.round()).all() else weights / weights.mean()


@cache
def uniform_table() -> Array:
    """Return two blocks of fixed pseudo-random numbers in [0, 1)."""
    # NumPy keeps the legacy generator's stream the same in every release.
    return np.random.RandomState(0).random_sample(2 * BLOCK).astype(np.float32)


def draw(weights: Array, stride: float, rank: int) -> Array:
    """Return row numbers, one for each `stride` of weight on average, heavy rows repeated."""
    bars = uniform_table() * np.float32(stride)
    drawn, rows = [np.empty(0, np.intp)], np.empty(BLOCK, np.intp)
    for number, block in enumerate(blocks(len(weights))):
        # A new offset for each block, so that no pattern in the row order lines up with the table.
        bar = bars[((number + 1) ** 2 * 7919 + rank * 104_729) % BLOCK :]
        part = np.ascontiguousarray(weights[block])
        count, heavy = _above(part, bar, np.float32(stride), rows)
        found = rows[:count]
        if heavy:
            found = found.repeat(np.ceil((part[found] - bar[found]) / stride).astype(np.intp))
        drawn.append(found + block.start)
    return np.concatenate(drawn)


@compiled
def _above(weights: Array, bars: Array, stride: np.float32, rows: Array) -> tuple[int, bool]:
    """Write the rows whose weight is above their bar. Return how many, and if any is heavy."""
    found, heavy = np.uint64(0), False
    for i in range(len(weights)):
        heavy |= weights[i] > stride
    for i in range(len(weights)):
        rows[found] = i  # kept only if counted: a branch here could not be predicted
        found += np.uint64(weights[i] > bars[i])
    return int(found), heavy


@lru_cache(maxsize=4)
def _draw_evenly(count: int, stride: float, rank: int) -> Array:
    return draw(np.broadcast_to(np.float32(1), count), stride, rank)
