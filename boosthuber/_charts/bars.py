"""What a bar of the comparison's chart shows. Unlike the chart, it needs no matplotlib."""

from typing import NamedTuple


class Standing(NamedTuple):
    """A contender's error beside the best one's."""

    name: str
    side: str
    """One of "built-in", "ours" and "prescient"."""
    excess: float
    margin: float
    text: str
