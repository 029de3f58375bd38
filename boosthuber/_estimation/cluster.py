"""The estimator on a Dask cluster. Only bounded samples of labels and predictions ever travel."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from distributed import default_client

from boosthuber._boosters.callers import xgboost_communicator
from boosthuber._boosters.traits import LIGHTGBM, XGBOOST
from boosthuber._estimation.boosters import LightGBM
from boosthuber._estimation.data import SAMPLE_SIZE, Data, InMemory, take_rows
from boosthuber._estimation.training import Recorder, Trainer
from boosthuber._training.run import Configuration
from boosthuber._utilities.arrays import Array, check_weights
from boosthuber._utilities.communicator import Communicator
from boosthuber._utilities.sample import draw
from boosthuber.metrics import PERCENT, row_errors
from boosthuber.objectives import Objective

_CHECKPOINTS = 100


def _column(values: Any, name: str) -> da.Array:
    if not dask.is_dask_collection(values):
        raise ValueError(f"{name} must be a Dask array or series, got {type(values).__name__}")
    array = values.to_dask_array(lengths=True) if hasattr(values, "to_dask_array") else values
    if np.isnan(array.shape[0]):
        array = array.compute_chunk_sizes()
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {array.shape}")
    return array.astype(np.float64)


def _parts(collection: Any) -> list[Any]:
    return list(np.ravel(collection.to_delayed()))


def _sample_part(weights: Array, stride: float, number: int, *columns: Array) -> list[Array]:
    rows = draw(weights, stride, number) if stride else np.flatnonzero(weights)
    return [np.ones(len(rows)) if stride else weights[rows], *(c[rows] for c in columns)]


class OnCluster(InMemory):
    """Operations on whole columns, for Dask arrays and frames."""

    def read(self, X: Any, y: Any, sample_weight: Any, name: str = "y") -> Data:
        if not dask.is_dask_collection(X):
            raise ValueError(f"X must be a Dask array or frame, got {type(X).__name__}")
        labels = _column(y, name).persist()
        wrong = ~da.isfinite(labels)
        if count := int(wrong.sum().compute()):
            raise ValueError(
                f"{name} must be finite (no missing values, NaN or infinity), but {count} "
                f"values are not, the first in row {int(wrong.argmax().compute())}"
            )
        weights = None
        if sample_weight is not None:
            weights = _column(sample_weight, "sample_weight").rechunk(labels.chunks).persist()
            dask.compute(*(dask.delayed(_check)(part) for part in _parts(weights)))
        return Data(_whole_rows(X), labels, weights)

    def apply(self, function: Callable[..., Array], *columns: Any) -> Any:
        return da.map_blocks(function, *columns, meta=function(*[np.zeros(1)] * len(columns))[:0])

    def sample(self, weights: Any | None, *columns: Any) -> list[Array]:
        weights = da.ones_like(columns[0]) if weights is None else weights
        total = float(weights.sum().compute())
        if total == 0:
            raise ValueError("sample_weight must not be zero for all rows")
        stride = total / SAMPLE_SIZE if len(weights) > SAMPLE_SIZE else 0.0
        parts = zip(*map(_parts, (weights, *columns)), strict=True)
        samples = dask.compute(
            *(dask.delayed(_sample_part)(w, stride, k, *rest) for k, (w, *rest) in enumerate(parts))
        )
        counts, *sampled = map(np.concatenate, zip(*samples, strict=True))
        return [counts / counts.mean(), *sampled]

    def shuffled(self, data: Data, seed: int) -> Any:
        return da.random.default_rng(seed).random(len(data.y), chunks=data.y.chunks)

    def keep(self, column: Any) -> Any:
        return column.persist()

    def predict(self, predict: Callable[[Any], Array], X: Any, like: Any = None) -> Any:
        """Return lazy predictions, in the chunks of the column `like` if it is given."""
        X = _whole_rows(X)
        known = like.chunks[0] if like is not None else getattr(X, "chunks", [None])[0]
        model, parts = dask.delayed(predict, traverse=False), _parts(X)
        return da.concatenate(
            [
                da.from_delayed(dask.delayed(_predict_part)(model, part), (rows,), np.float64)
                for part, rows in zip(parts, known or [np.nan] * len(parts), strict=True)
            ]
        )


def _check(weights: Array) -> None:
    check_weights(weights, len(weights))


def without_rows(X: Any) -> Any:
    """Return a local, empty table with the same columns."""
    return np.empty((0, X.shape[1])) if isinstance(X, da.Array) else pd.DataFrame(columns=X.columns)


def _whole_rows(X: Any) -> Any:
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def _predict_part(predict: Callable[[Any], Array], X: Any) -> Array:
    return predict(X) if X.shape[0] else np.empty(0)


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
        """Wait until all rows have a worker, and return this one's rank and the communicator's size."""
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


class _ClusterRecorder(Recorder):
    """Each worker unpickles its own copy. The first of them sends the history to the actor."""

    def __init__(self, plan: Configuration, exchange: Any, has_collective: bool) -> None:
        super().__init__(plan, XGBOOST if has_collective else LIGHTGBM)
        self._exchange, self._has_collective = exchange, has_collective

    def _join(self, rows: int) -> Communicator:
        collective = self._has_collective
        joined = (
            xgboost_communicator() if collective else _ExchangeCommunicator(self._exchange, rows)
        )
        self._rank = joined.rank
        return joined

    def _record(self, entry: tuple[float, float]) -> None:
        if self._rank == 0:
            self._exchange.record(entry).result()

    def history(self) -> list[tuple[float, float]]:
        return list(self._exchange.history().result())


def _staged_errors(
    predict: Callable[..., Array], ends: Array, robust: bool, X: Any, y: Array, weights: Array
) -> Array:
    """Return one partition's weighted sum of errors at each checkpoint, then its total weight."""
    used, sums = weights > 0, np.zeros(len(ends) + 1)
    if used.any():
        X, r, weights = take_rows(X, used), -y[used], weights[used]
        for k, (first, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
            r = r + predict(X, int(end), int(first))
            sums[k] = (weights * (PERCENT * row_errors(r, 1.0) if robust else r * r)).sum()
        sums[-1] = weights.sum()
    return sums


@dataclass(frozen=True)
class ClusterTrainer(Trainer):
    """Trains all rounds and then finds the best one, since LightGBM's workers cannot stop early."""

    def _held_out(self, data: Data, held: Any) -> Data:
        return data.only(held)

    @contextmanager
    def _recording(self, objective: Objective | None, data: Data) -> Iterator[Recorder | None]:
        if objective is None:
            yield None
            return
        client = self.library.estimator.client or default_client()
        exchange = client.submit(Exchange, len(data.y), actor=True, pure=False).result()
        try:
            has_collective = not isinstance(self.library, LightGBM)
            yield _ClusterRecorder(self._plan(objective), exchange, has_collective)
        finally:
            exchange.close().result()

    def _fit(
        self, model: Any, objective: Objective | None, data: Data, validation: Data | None
    ) -> tuple[Any, Array]:
        rounds = model.n_estimators
        model.client = self.library.estimator.client
        model = self.library.local(model.fit(data.X, data.y, sample_weight=data.weights))
        if validation is None:
            return model, np.empty(0)
        ends = np.unique(np.linspace(1, rounds, _CHECKPOINTS).round().astype(int))
        predict = dask.delayed(partial(self.library.predict, model), traverse=False)
        X, y, weights = validation
        parts = zip(
            *map(_parts, (X, y, da.ones_like(y) if weights is None else weights)), strict=True
        )
        errors = dask.delayed(_staged_errors)
        by_part = dask.compute(*(errors(predict, ends, bool(objective), *part) for part in parts))
        sums = np.sum(by_part, axis=0)
        return model, np.interp(np.arange(1, rounds + 1), ends, sums[:-1] / sums[-1])
