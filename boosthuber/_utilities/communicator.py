"""The workers that train one model together, and sums across them."""

import sys
from typing import Protocol

from boosthuber._utilities.arrays import Array


class Communicator(Protocol):
    rank: int
    size: int

    def allreduce(self, values: Array) -> Array:
        """Add `values` up over all workers. Every worker must call this, in the same order."""
        ...


class _Alone:
    rank = 0
    size = 1

    def allreduce(self, values: Array) -> Array:
        return values


ALONE: Communicator = _Alone()


class _XGBoostCommunicator:
    def __init__(self) -> None:
        from xgboost import collective

        self.rank, self.size = collective.get_rank(), collective.get_world_size()

    def allreduce(self, values: Array) -> Array:
        from xgboost import collective

        # Older releases return the result flattened.
        return collective.allreduce(values, collective.Op.SUM).reshape(values.shape)


def xgboost_communicator() -> Communicator:
    """Return the workers of the distributed XGBoost job that is running here, if there is one."""
    collective = sys.modules.get("xgboost.collective")
    return _XGBoostCommunicator() if collective and collective.is_distributed() else ALONE
