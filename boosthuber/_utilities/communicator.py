"""The workers that train one model together, and sums across them."""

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
