"""The workers that train one model together, and sums across them."""

import sys
from typing import Protocol

from boosthuber._arrays import Array


class Team(Protocol):
    rank: int
    size: int

    def total(self, values: Array) -> Array:
        """Add `values` up over all workers. Every worker must call this, in the same order."""
        ...


class _Alone:
    rank = 0
    size = 1

    def total(self, values: Array) -> Array:
        return values


ALONE: Team = _Alone()


class _XGBoostTeam:
    def __init__(self) -> None:
        from xgboost import collective

        self.rank, self.size = collective.get_rank(), collective.get_world_size()

    def total(self, values: Array) -> Array:
        from xgboost import collective

        # Older releases return the result flattened.
        return collective.allreduce(values, collective.Op.SUM).reshape(values.shape)


def xgboost_team() -> Team:
    """Return the workers of the distributed XGBoost job that is running here, if there is one."""
    collective = sys.modules.get("xgboost.collective")
    return _XGBoostTeam() if collective and collective.is_distributed() else ALONE
