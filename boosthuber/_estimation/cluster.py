"""Rows on a Dask cluster. Only a bounded sample of them ever comes to the client."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta
from scipy import sparse

from boosthuber._columns.encoder import Encoder, Refusals, is_plain
from boosthuber._estimation.data import Data, InMemory, read_groups, read_numbers, read_time
from boosthuber._estimation.identity import unit_keys
from boosthuber._utilities.arrays import FINITE, Array, check_weights, refuse

_READING_SAMPLE = 100_000  # rows that show how each column is written
_THRESHOLD_SAMPLE = 100_000  # values that place a quantile within half a percent in rank


def parts(collection: Any) -> list[Any]:
    return list(np.ravel(collection.to_delayed()))


def _by_part(X: Any, *columns: Any) -> list[tuple[Any, ...]]:
    first = parts(X)
    return list(
        zip(first, *([None] * len(first) if c is None else parts(c) for c in columns), strict=True)
    )


def without_rows(X: Any) -> Any:
    """Return a local, empty table with the same columns."""
    return np.empty((0, X.shape[1])) if isinstance(X, da.Array) else pd.DataFrame(columns=X.columns)


def fit_encoder(X: Any, refusals: Refusals) -> Encoder:
    """Read the columns on a sample of each partition, and their categories from all rows."""
    if isinstance(X, da.Array) or is_plain(make_meta(X)):
        return Encoder([], refusals.characters)
    size = _READING_SAMPLE // X.npartitions + 1
    draw = dask.delayed(lambda part: part.sample(min(size, len(part)), random_state=0))
    pieces = dask.compute(*map(draw, parts(X)))
    # Partitions whose categories differ would be joined as plain text.
    declared = {name: "category" for name, kind in X.dtypes.items() if hasattr(kind, "ordered")}
    encoder = Encoder.fit(pd.concat(pieces).astype(declared), refusals)
    distinct = dask.delayed(lambda part, k: part.iloc[:, k].dropna().drop_duplicates().tolist())
    (cells,) = dask.compute({k: [distinct(p, k) for p in parts(X)] for k in encoder.categorical})
    return encoder.with_cells({k: chain.from_iterable(lists) for k, lists in cells.items()})


def encoded(encoder: Encoder, X: Any) -> Any:
    if isinstance(X, da.Array):
        return X
    empty = make_meta(X)
    meta = encoder.transform(empty)
    return X if meta is empty else X.map_partitions(encoder.transform, meta=meta)


def _whole_rows(X: Any) -> Any:
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def _column(values: Any, name: str, read: Callable[[Any], Array], dtype: Any = np.float64) -> Any:
    """Return `read` of each partition that has rows, as one array.

    It is not persisted: a lazy result built on it would outlive the workers' copy.
    """
    if not dask.is_dask_collection(values):
        raise ValueError(f"{name} must be a Dask array or series, got {type(values).__name__}")
    if values.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got {values.ndim}")
    pieces = parts(values)
    sizes = dask.compute(*map(dask.delayed(len), pieces))
    if not any(sizes):
        raise ValueError(f"{name} must have at least one row")
    converted = [
        da.from_delayed(dask.delayed(read)(piece), (size,), dtype)
        for piece, size in zip(pieces, sizes, strict=True)
        if size
    ]
    return da.concatenate(converted)


def _floats(name: str, role: str, values: Any) -> Array:
    return read_numbers(values, name, role).astype(np.float64, copy=False)


def _row_counts(X: Any) -> tuple[int, ...]:
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return tuple(X.chunks[0])
    return tuple(dask.compute(*(part.shape[0] for part in parts(X))))


def _sample_part(share: float, seed: list[int], *columns: Any) -> Data:
    part = Data(*columns)
    chosen = np.random.default_rng(seed).random(len(part.y)) < share
    return part.take(chosen & (part.counts > 0))


def _joined(pieces: tuple[Any, ...]) -> Any:
    if pieces[0] is None:
        return None
    if isinstance(pieces[0], pd.DataFrame):
        return pd.concat(pieces)
    return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)


def _every_nth(first: int, step: int, *columns: Any) -> Data:
    part = Data(*columns)
    return part.take(np.flatnonzero(part.counts)[first::step])


def interleaved(data: Data, count: int) -> Data:
    """Return the rows with weight in that many partitions, each a cross-section of them all."""
    X, by_part = data.X, _by_part(*data[:3])
    weights = da.ones_like(data.y) if data.weights is None else data.weights
    sizes = np.array(dask.compute(*map(dask.delayed(np.count_nonzero), parts(weights))))
    starts, joined = sizes.cumsum() - sizes, dask.delayed(_joined)
    columns: list[list[Any]] = [[], [], []]
    for k in range(min(count, sizes.sum())):
        rows = len(range(k, sizes.sum(), count))
        pieces = [
            dask.delayed(_every_nth)((k - start) % count, count, *part)
            for start, part in zip(starts, by_part, strict=True)
        ]
        for place, whole in enumerate(column for column in data[:3] if column is not None):
            part = joined([piece[place] for piece in pieces])
            if isinstance(whole, da.Array):
                part = da.from_delayed(part, (rows, *whole.shape[1:]), meta=whole)
            columns[place].append(part)
    if isinstance(X, da.Array):
        X = da.concatenate(columns[0])
    else:
        X = dd.from_delayed(columns[0], make_meta(X), verify_meta=False)
    return Data(*dask.persist(X, *(da.concatenate(column) for column in columns[1:] if column)))


def _map_part(function: Callable[..., Array], empty: Array, X: Any, *columns: Array) -> Array:
    return function(X, *columns) if X.shape[0] else empty


def _uniform(groups: Array, seed: int) -> Array:
    return pd.util.hash_array(groups + np.uint64(seed)) / 2.0**64


class OnCluster(InMemory):
    """Operations on whole columns, for Dask arrays and frames."""

    def read(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any = None,
        time: Any = None,
        name: str = "y",
        allow_nan: bool = False,
    ) -> Data:
        if not dask.is_dask_collection(X):
            raise ValueError(f"X must be a Dask array or frame, got {type(X).__name__}")
        X = _whole_rows(X)
        sizes = _row_counts(X)
        if not all(sizes):  # the boosters refuse empty partitions
            X = X.partitions[[k for k, size in enumerate(sizes) if size]]
        chunks = (tuple(size for size in sizes if size),)

        def column(values: Any, name: str, *how: Any) -> Any:
            if values is None:
                return None
            array = _column(values, name, *how)
            if len(array) != sum(sizes):
                raise ValueError(
                    f"X and {name} have inconsistent numbers of samples: "
                    f"{sum(sizes)} and {len(array)}"
                )
            return array.rechunk(chunks)

        labels = column(y, name, partial(_floats, name, "target"))
        weights = column(weights, "sample_weight", partial(_floats, "sample_weight", "weight"))
        if (unfit := da.isinf(labels) if allow_nan else ~da.isfinite(labels)).any():
            refuse(unfit, name, FINITE)
        if weights is not None:
            check = dask.delayed(lambda part: check_weights(part, len(part)) is None)
            dask.compute(*map(check, parts(weights)))
        groups = column(groups, "groups", read_groups, np.uint64)
        return Data(X, labels, weights, groups, column(time, "time", read_time))

    def sample(self, data: Data, size: int, seed: int) -> Data:
        rows = len(data.y) if data.weights is None else int((data.weights > 0).sum())
        draw, share = dask.delayed(_sample_part), size / max(rows, 1)
        samples = dask.compute(
            *(draw(share, [seed, k], *part) for k, part in enumerate(_by_part(*data)))
        )
        return Data(*map(_joined, zip(*samples, strict=True)))

    def map_rows(self, function: Callable[..., Array], X: Any, *columns: Any, **like: Any) -> Any:
        """Return a lazy array. `like` may give its `dtype`, its `width`, or a column as `like`."""
        X = _whole_rows(X)
        model = like.get("like", columns[0] if columns else X)
        pieces = _by_part(X, *columns)
        sizes = model.chunks[0] if isinstance(model, da.Array) else [np.nan] * len(pieces)
        width = (like["width"],) if "width" in like else ()
        empty = np.empty((0, *width), like.get("dtype", np.float64))
        shared, mapped = dask.delayed(function, traverse=False), dask.delayed(_map_part)
        return da.concatenate(
            [
                da.from_delayed(mapped(shared, empty, *piece), (size, *width), empty.dtype)
                for piece, size in zip(pieces, sizes, strict=True)
            ]
        )

    def total(self, function: Callable[[Any], Array], X: Any) -> Array:
        return np.sum(dask.compute(*map(dask.delayed(function), parts(X))), axis=0)

    def keep(self, column: Any) -> Any:
        return column.persist()

    def lasting(self, mask: Any) -> Any:
        return da.isin(da.arange(len(mask), chunks=mask.chunks), da.flatnonzero(mask).compute())

    def shuffled(self, data: Data, seed: int) -> Any:
        keys = data.groups
        if keys is None:
            keys = self.keep(self.map_rows(unit_keys, data.X, data.y, dtype=np.uint64))
        return keys.map_blocks(_uniform, seed, dtype=np.float64)

    def values_for_threshold(self, column: Any, data: Data) -> Array:
        return self.sample(Data(column, column, data.weights), _THRESHOLD_SAMPLE, 0).y

    def held_out(self, data: Data, held: Any) -> Data:
        return data.only(held)
