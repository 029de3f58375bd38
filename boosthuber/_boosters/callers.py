"""What the stack says about who is calling, since the boosters tell an objective nothing."""

import inspect
import sys
from collections.abc import Iterator
from types import FrameType

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.communicator import ALONE, Communicator


def _frames_of(module: str) -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__") == module:
            yield frame
        frame = frame.f_back


def in_lightgbm() -> bool:
    return any(_frames_of("lightgbm.basic"))


def refuse_lightgbm_on_dask() -> None:
    if "distributed" in sys.modules and any(_frames_of("lightgbm.dask")):
        raise ValueError(
            "LightGBM gives an objective no way to see the other workers' rows, so each worker "
            "would choose its own start and scale. Use "
            "boosthuber.RobustBoostRegressor(DaskLGBMRegressor(...), loss=...) instead."
        )


def refuse_classifier() -> None:
    """Raise if the caller is the `fit` of a booster's classifier."""
    for frame in (*_frames_of("xgboost.sklearn"), *_frames_of("lightgbm.sklearn")):
        kinds = type(frame.f_locals.get("self")).__mro__
        if any(kind.__name__ == "ClassifierMixin" for kind in kinds):
            raise ValueError(
                f"boosthuber's objectives are for regression, and {kinds[0].__name__} would read "
                "their predictions as probabilities. Use XGBRegressor or LGBMRegressor."
            )


class _XGBoostCommunicator:
    def __init__(self) -> None:
        from xgboost import collective

        self.rank, self.size = collective.get_rank(), collective.get_world_size()

    def allreduce(self, values: Array) -> Array:
        from xgboost import collective

        # Some releases return the result flattened.
        return collective.allreduce(values, collective.Op.SUM).reshape(values.shape)


def xgboost_communicator() -> Communicator:
    """Return the workers of the distributed XGBoost job that is running here, if there is one."""
    collective = sys.modules.get("xgboost.collective")
    return _XGBoostCommunicator() if collective and collective.is_distributed() else ALONE
