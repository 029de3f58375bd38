"""What a training run must be told about the booster that it serves."""

from typing import NamedTuple


class Traits(NamedTuple):
    default_start: float
    """The prediction with which the booster starts under a custom objective."""
    moves_without_split: bool
    """Whether a tree that has no split still moves the predictions."""
    counts_rows_by_hessian: bool
    """Whether the least size of a leaf is a number of rows, estimated from their Hessians."""
    min_gain: float
    """Splits that gain less are dropped, whatever the user's settings."""
    float32_steps: int
    """How many float32 steps the labels' spread must span."""
    max_spread: float
    """The widest spread of labels that the booster's arithmetic holds."""
