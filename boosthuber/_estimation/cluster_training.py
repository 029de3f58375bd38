"""Training on a Dask cluster, where the workers' objectives must share their statistics."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import default_client

from boosthuber._boosters.callers import xgboost_communicator
from boosthuber._boosters.library import Library
from boosthuber._boosters.registry import library_named
from boosthuber._boosters.serving import SingleRun
from boosthuber._estimation.cluster import interleaved, parts
from boosthuber._estimation.data import Data
from boosthuber._estimation.features import take_rows
from boosthuber._estimation.recipes import Recipe
from boosthuber._estimation.trainer import Trained, Trainer, Trees, Validation, targets
from boosthuber._formulas.links import Link
from boosthuber._training.run import Configuration
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.communicator import Communicator

_CHECKPOINTS = 100
_ROWS_FOR_PERCENTILES = 10_000  # in a partition at least, or a worker's part of a leaf is too small
_PARTITIONS_PER_WORKER = 4  # so that the scheduler can balance them
_SHORT_RUN, _WORTH_TRYING = 250, 3  # rounds; it then wastes at most a third of the long one


class Exchange:
    """A Dask actor through which LightGBM's workers add arrays up, since it has no collective."""

    def __init__(self, rows: int) -> None:
        self._missing_rows, self._size = rows, 0
        self._complete = asyncio.Event()
        self._parts: dict[int, Array] = {}
        self._sum: asyncio.Future[Array] | None = None
        self._history: list[tuple[float, float]] = []
        self._closed = False

    async def join(self, rows: int) -> tuple[int, int]:
        """Wait until all rows have a worker, and return this one's rank and their number."""
        rank, self._size = self._size, self._size + 1
        self._missing_rows -= rows
        if self._missing_rows <= 0:
            self._complete.set()
        await self._complete.wait()
        return rank, self._size

    async def total(self, rank: int, values: Array) -> Array:
        if self._closed:
            raise RuntimeError("training failed on another worker")
        self._sum = waiting = self._sum or asyncio.get_running_loop().create_future()
        self._parts[rank] = values
        if len(self._parts) == self._size:
            parts, self._parts, self._sum = self._parts, {}, None
            waiting.set_result(np.sum([parts[k] for k in sorted(parts)], axis=0))
        return await waiting

    async def record(self, entry: tuple[float, float]) -> None:
        self._history.append(entry)

    async def history(self) -> list[tuple[float, float]]:
        return self._history

    async def close(self) -> None:
        """Release any worker that still waits for one that failed."""
        self._closed = True
        self._complete.set()
        if self._sum:
            self._sum.set_exception(RuntimeError("training failed on another worker"))


class _ExchangeCommunicator:
    def __init__(self, exchange: Any, rows: int) -> None:
        self._exchange = exchange
        self.rank, self.size = exchange.join(rows).result()

    def allreduce(self, values: Array) -> Array:
        return np.asarray(self._exchange.total(self.rank, values).result())


class _ClusterRun(SingleRun):
    """Each worker unpickles its own copy. The first of them sends the history to the actor."""

    def __init__(self, configuration: Configuration, library: Library, exchange: Any) -> None:
        super().__init__(configuration, library.traits)
        self._exchange, self._has_collective = exchange, library.has_collective
        self._records = False

    def _join(self, rows: int) -> Communicator:
        if self._has_collective:
            joined = xgboost_communicator()
        else:
            joined = _ExchangeCommunicator(self._exchange, rows)
        self._records = joined.rank == 0
        return joined

    def _record(self, entry: tuple[float, float]) -> None:
        if self._records:
            self._exchange.record(entry).result()

    def history(self) -> list[tuple[float, float]]:
        return list(self._exchange.history().result())


def _staged_errors(
    trees: Trees, errors: Callable[..., Array], ends: Array, X: Any, y: Array, weights: Array
) -> Array:
    """Return one partition's weighted sum of errors at each checkpoint, then its total weight."""
    used, sums = np.flatnonzero(weights), np.zeros(len(ends) + 1)
    if len(used):
        X, y, weights, raw = take_rows(X, used), y[used], weights[used], np.zeros(len(used))
        for k, (first, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
            raw += library_named(trees.library).predict(trees.booster, X, int(end), int(first))
            sums[k] = weights @ errors(y, trees.link.labels(raw))
        sums[-1] = weights.sum()
    return sums


@dataclass(frozen=True)
class ClusterTrainer(Trainer):
    """Trains all rounds and then finds the best one, since LightGBM's workers cannot stop early."""

    def train(
        self,
        recipe: Recipe,
        data: Data,
        validation: Validation | None = None,
        rounds: int | None = None,
        callbacks: Sequence[Any] = (),
    ) -> Trained:
        """Without callbacks, which expect one run, a short run is tried before a long one."""
        most = rounds or self.max_rounds
        if validation is not None and not callbacks and most >= _WORTH_TRYING * _SHORT_RUN:
            short = super().train(recipe, data, validation, _SHORT_RUN)
            if short.trees.rounds + self.patience <= _SHORT_RUN:
                return short
        return super().train(recipe, data, validation, most, callbacks)

    @property
    def _client(self) -> Any:
        return self.library.client or default_client()

    def _for_percentiles(self, data: Data) -> Data:
        """A leaf gets the average of the workers' own percentiles, so their rows must be alike."""
        most = _PARTITIONS_PER_WORKER * len(self._client.nthreads())
        return interleaved(data, min(max(len(data.y) // _ROWS_FOR_PERCENTILES, 1), most))

    @contextmanager
    def _objective(self, recipe: Recipe, data: Data) -> Iterator[Any]:
        configuration = self._configuration(recipe)
        if configuration is None:
            yield recipe.objective
            return
        exchange = self._client.submit(Exchange, len(data.y), actor=True, pure=False).result()
        try:
            yield _ClusterRun(configuration, self.library, exchange)
        finally:
            exchange.close().result()

    def _fit(
        self,
        wrapper: Any,
        recipe: Recipe,
        data: Data,
        validation: Validation | None,
        callbacks: Sequence[Any],
    ) -> tuple[Any, Array]:
        rounds, library = wrapper.n_estimators, self.library
        y = data.y.map_blocks(partial(targets, recipe), dtype=np.float64)
        booster = library.fit(wrapper, data.X, y, data.weights, None, callbacks)
        booster = library.loads(library.dumps(booster))  # without the cluster's settings
        if validation is None:
            return booster, np.empty(0)
        ends = np.unique(np.linspace(1, rounds, _CHECKPOINTS).round().astype(int))
        trees = Trees(library.name, booster, rounds, recipe.link or Link())
        staged = dask.delayed(
            partial(_staged_errors, trees, validation.errors, ends), traverse=False
        )
        X, y, weights = validation.rows[:3]
        by_part = zip(
            *map(parts, (X, y, da.ones_like(y) if weights is None else weights)), strict=True
        )
        sums = np.sum(dask.compute(*(staged(*part) for part in by_part)), axis=0)
        return booster, np.interp(np.arange(1, rounds + 1), ends, sums[:-1] / sums[-1])
