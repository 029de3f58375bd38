"""Answering a booster's calls, with a `Run` for each target of each training run."""

import threading
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from boosthuber._boosters.callers import (
    refuse_classifier,
    refuse_lightgbm_on_dask,
    xgboost_communicator,
)
from boosthuber._boosters.calls import is_native, read_call
from boosthuber._boosters.detection import fingerprint, is_next_round
from boosthuber._boosters.traits import guess_traits
from boosthuber._training.derivatives import columns, new_derivatives, quiet_overflow
from boosthuber._training.run import Configuration, Run
from boosthuber._training.traits import Traits
from boosthuber._utilities.arrays import Array, Rows
from boosthuber._utilities.communicator import ALONE, Communicator


class _Served(NamedTuple):
    fingerprint: tuple[object, ...]
    run: Run


class Runs(threading.local):
    """The runs that a bare objective is serving in this thread. It must guess which is which."""

    def __init__(self) -> None:
        self._by_dataset: WeakKeyDictionary[Any, dict[int, _Served]] = WeakKeyDictionary()
        # The scikit-learn wrappers pass bare arrays, but never interleave two runs.
        self._latest: dict[int, _Served] = {}

    def serve(
        self, configuration: Configuration, first: Any, second: Any, sample_weight: Any
    ) -> tuple[Array, Array]:
        rows = read_call(first, second, sample_weight)
        served = self._by_dataset.setdefault(second, {}) if is_native(second) else self._latest
        targets = rows.targets()
        with quiet_overflow():
            # Taken out meanwhile, so that a run that fails is not continued.
            current = [
                _advanced(served.pop(k, None), target) or _begun(configuration, target)
                for k, target in enumerate(targets)
            ]
            gradient, hessian = new_derivatives(rows)  # once the runs have let go of the last ones
            for each, target, g, h in zip(
                current, targets, columns(gradient), columns(hessian), strict=True
            ):
                each.run.write(target, g, h)
        served.update(enumerate(current))
        return gradient, hessian


def _advanced(served: _Served | None, rows: Rows) -> _Served | None:
    if served is None or served.fingerprint != fingerprint(rows):
        return None
    probed = served.run.probe.sample.take(rows.predictions)
    if not is_next_round(served.run, rows.predictions, probed):
        return None
    served.run.advance(rows.predictions, probed)
    return served


def _begun(configuration: Configuration, rows: Rows) -> _Served:
    refuse_classifier()
    refuse_lightgbm_on_dask()  # reached only if a function of the user's wraps the objective
    run = Run(configuration, guess_traits(rows.predictions), rows, xgboost_communicator())
    return _Served(fingerprint(rows), run)


class SingleRun:
    """An objective for exactly one run in a known booster, which notes each round's statistics."""

    def __init__(self, configuration: Configuration, traits: Traits) -> None:
        self._configuration, self._traits = configuration, traits
        self._run: Run | None = None
        self._history: list[tuple[float, float]] = []

    def __call__(self, labels: Any, predictions: Any, sample_weight: Any = None) -> Any:
        rows = read_call(labels, predictions, sample_weight)
        with quiet_overflow():
            if self._run is None:
                communicator = self._join(len(rows.labels))
                self._run = Run(self._configuration, self._traits, rows, communicator)
            else:
                self._run.advance(rows.predictions, self._run.probe.sample.take(rows.predictions))
            gradient, hessian = new_derivatives(rows)
            self._run.write(rows, gradient, hessian)
        self._record(self._run.report())
        return gradient, hessian

    def __deepcopy__(self, memo: object) -> "SingleRun":
        return self  # LightGBM trains with a deep copy of its parameters

    def _join(self, rows: int) -> Communicator:
        return ALONE

    def _record(self, entry: tuple[float, float]) -> None:
        self._history.append(entry)

    def history(self) -> list[tuple[float, float]]:
        return self._history
