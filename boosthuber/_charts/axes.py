"""Colours, axes with numbers as people write them, and a figure as SVG."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, Formatter, MaxNLocator, NullLocator

from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import IN_WORDS, number

GOOD, BAD, NEUTRAL = "#0072b2", "#d55e00", "0.35"
# A legend there covers no point, and matplotlib need not search the points for a place.
ABOVE_THE_AXES = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 5, "frameon": False}
_SKEWED = 2.5  # times further from the median to the 99% quantile than to the 1% one
_BEND_QUANTILE = 0.02  # of the sizes: the logarithm holds for nearly all labels
_MOST_TICKS = {"x": 5, "y": 7}  # with room for numbers such as 10,000,000,025
# How far an axis follows wrong labels: three slipped digits, or twice the good labels' span.
_LOG_REACH, _LINEAR_REACH = 1000, 2
_MARGIN = 0.04  # of the axis, around the outermost points
_MOST_DIGITS = 14  # further ones are the noise of a tick's arithmetic
_FOR_PAGES = {"svg.fonttype": "none", "svg.hashsalt": "boosthuber", "font.size": 9}

Side = Literal["x", "y"]


class Amounts(Formatter):
    """Writes "1.5 billion", unless some tick needs more digits."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(x, _MOST_DIGITS)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        # A tick that should be 0 can be 1e-17.
        noise = 1e-9 * min(np.diff(values), default=0)
        values = [value * (abs(value) > noise) for value in values]
        short = all(float(f"{x:.{IN_WORDS}g}") == float(f"{x:.{_MOST_DIGITS}g}") for x in values)
        return [number(value, IN_WORDS if short else _MOST_DIGITS) for value in values]


def with_amounts(ax: Axes, *sides: Side) -> None:
    for side in sides:
        axis = getattr(ax, f"{side}axis")
        if axis.get_scale() == "linear":
            axis.set_major_locator(MaxNLocator(_MOST_TICKS[side], steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(Amounts())


def bend_of(usual: Array) -> float | None:
    """Return the size from which skewed values get a logarithmic axis; None for other values."""
    low, middle, high = np.quantile(usual, [0.01, 0.5, 0.99])
    if not (high - middle > _SKEWED * (middle - low) and high > _SKEWED * abs(low)):
        return None
    small = np.quantile(np.abs(usual[usual != 0]), _BEND_QUANTILE)
    return float(10 ** np.floor(np.log10(small)))


def within_reach(labels: Array, usual: Array, bend: float | None) -> Array:
    """Return the labels that an axis can show without flattening the usual ones."""
    low, high = usual.min(), usual.max()
    if bend is None:
        low, high = low - _LINEAR_REACH * (high - low), high + _LINEAR_REACH * (high - low)
    else:
        low, high = min(low, 0), high * _LOG_REACH
    return labels[(low <= labels) & (labels <= high)]


def span(ax: Axes, side: Side, values: Array, bend: float | None) -> tuple[float, float]:
    """Fit an axis to these values, and return its ends."""
    axis = getattr(ax, f"{side}axis")
    if bend is not None:
        getattr(ax, f"set_{side}scale")("asinh", linear_width=bend / 2)
    scale = axis.get_transform()
    ends = scale.transform(np.array([values.min(), values.max()]))
    # A constant prediction still needs an axis of some length.
    ends = ends + np.array([-1, 1]) * _MARGIN * (np.ptp(ends) or abs(ends[0]) or 1)
    low, high = getattr(ax, f"set_{side}lim")(*scale.inverted().transform(ends))
    if bend is not None:
        room = np.ptp(ends) / (_MOST_TICKS[side] + 4)
        axis.set_major_locator(FixedLocator(_round_ticks(low, high, bend, scale.transform, room)))
        axis.set_minor_locator(NullLocator())
    with_amounts(ax, side)
    return low, high


def _round_ticks(
    low: float, high: float, bend: float, scaled: Callable[[Array], Array], room: float
) -> list[float]:
    """Return the densest of the usual sequences that leaves each tick its room."""
    for stride, factors in ((1, [1, 2, 5]), (1, [1, 3]), *((2**k, [1]) for k in range(9))):
        powers = bend * 10.0 ** np.arange(0, np.log10(max(-low, high) / bend) + 1, stride)
        sizes = np.outer(powers, factors).ravel()
        sizes = sizes[scaled(sizes) >= room] if low < 0 else sizes
        ticks = np.r_[-sizes[::-1], 0, sizes]
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        if (np.diff(scaled(ticks)) >= room).all():
            break
    return [float(tick) for tick in ticks]


def svg(draw: Callable[[Figure], object], width: float, height: float) -> str:
    """Return an element for a page, whatever the user's own style. Sizes are in inches."""
    with style.context(["default", _FOR_PAGES]):
        figure, text = Figure((width, height), layout="constrained"), io.StringIO()
        draw(figure)
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", dpi=150, metadata=unsigned)
    element = text.getvalue()[text.getvalue().index("<svg") :]
    # The groups' ids would repeat within the page, and HTML knows the namespaces.
    return re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", element)
