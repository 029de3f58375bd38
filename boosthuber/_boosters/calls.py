"""The boosters' calling conventions, and which training run a call belongs to."""

import inspect
import sys
import threading
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from boosthuber._training.derivatives import columns, new_derivatives, quiet_overflow
from boosthuber._training.run import Configuration, Fit
from boosthuber._utilities.arrays import Array, Rows, check_rows
from boosthuber._utilities.communicator import Communicator, xgboost_communicator


def is_native(second: Any) -> bool:
    """Whether a call's second argument is a `DMatrix` or `Dataset`, as `train` and `cv` pass."""
    return hasattr(second, "get_label")


def read_call(first: Any, second: Any, sample_weight: Any) -> Rows:
    """Accept `(predictions, DMatrix or Dataset)` and `(labels, predictions, weights)`."""
    if not is_native(second):
        labels, predictions = first, second
    else:
        labels, predictions, sample_weight = second.get_label(), first, second.get_weight()
        if sample_weight is not None and not len(sample_weight):
            sample_weight = None
    # XGBoost may flatten the labels of several targets, and gives a worker without rows
    # predictions of shape (0, 0).
    if np.ndim(labels) == 1 and np.ndim(predictions) == 2 and len(labels) == np.size(predictions):
        if not len(labels):
            predictions = np.ravel(predictions)
        elif len(labels) != len(predictions):
            labels = np.reshape(labels, np.shape(predictions))
    return check_rows(labels, predictions, sample_weight)


def _called_from(module: str) -> bool:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != module:
        frame = frame.f_back
    return frame is not None


def _in_lightgbm() -> bool:
    return _called_from("lightgbm.basic")


def _refuse_lightgbm_on_dask() -> None:
    if "distributed" in sys.modules and _called_from("lightgbm.dask"):
        raise ValueError(
            "LightGBM gives an objective no way to see the other workers' rows, so each worker "
            "would choose its own start and scale. Use "
            "boosthuber.RobustBoostRegressor(DaskLGBMRegressor(...), loss=...) instead."
        )


def _find_communicator() -> Communicator:
    _refuse_lightgbm_on_dask()  # reached only if a function of the user's wraps the objective
    return xgboost_communicator()


class Runs(threading.local):
    """The training runs that one objective is serving in this thread. Copies start empty."""

    def __init__(self) -> None:
        self._by_dataset: WeakKeyDictionary[Any, list[Fit]] = WeakKeyDictionary()
        # The scikit-learn wrappers pass bare arrays, but never interleave two runs.
        self.latest: list[Fit] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Runs, ()

    def __deepcopy__(self, memo: object) -> "Runs":
        # LightGBM copies its parameters on the client, before any worker starts. An error raised
        # on the workers can leave one of them waiting for ever on another's closed socket.
        _refuse_lightgbm_on_dask()
        return Runs()

    def serve(
        self,
        plan: Configuration,
        first: Any,
        second: Any,
        sample_weight: Any,
        communicator: Communicator | None = None,
    ) -> tuple[Array, Array]:
        """Answer one call from a booster."""
        rows = read_call(first, second, sample_weight)
        fits = self._by_dataset.setdefault(second, []) if is_native(second) else self.latest
        gradient, hessian = new_derivatives(rows)
        targets = rows.targets()
        if len(fits) != len(targets):
            fits.clear()
        with quiet_overflow():
            for k, (target, g, h) in enumerate(
                zip(targets, columns(gradient), columns(hessian), strict=True)
            ):
                if k == len(fits) or not fits[k].continues(target, _in_lightgbm):
                    fits[k : k + 1] = [Fit(plan, target, communicator or _find_communicator())]
                try:
                    fits[k].write(target, g, h)
                except BaseException:
                    fits.clear()
                    raise
        return gradient, hessian
