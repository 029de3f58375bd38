"""An audit's labels against the expected, and a series with its faulty runs."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from boosthuber._audit.examination import Examination, FaultySeries
from boosthuber._charts.axes import (
    ABOVE_THE_AXES,
    BAD,
    GOOD,
    NEUTRAL,
    bend_of,
    span,
    svg,
    within_reach,
)
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array, shuffled

MOST_POINTS, _MOST_WRONG = 20_000, 2000  # points; more would only cover each other
_TOP_SUSPECTS = 100  # always drawn; the others are sampled
_CONTEXT, _FEWEST_AROUND = 3, 100  # times the longest run, and rows, on either side of the runs


def _mark_wrong(ax: Axes, x: Array, labels: Array, ends: tuple[float, float], name: str) -> None:
    """Labels beyond the axis are drawn on its edge."""
    above, below = labels > ends[1], labels < ends[0]
    for rows, marker, title in (
        (~above & ~below, "o", name),
        (above, "^", "beyond the edge"),
        (below, "v", "beyond the edge" * (not above.any())),
    ):
        if rows.any():
            y, size = labels[rows].clip(*ends), 10 if marker == "o" else 30
            ax.scatter(
                x[rows], y, size, BAD, marker=marker, label=title, clip_on=False, zorder=3
            ).set_rasterized(len(y) > _TOP_SUSPECTS)


def draw_labels(ax: Axes, data: Dataset, found: Examination) -> None:
    suspects = found.suspects()
    good = shuffled(np.flatnonzero(found.score <= 0))[:MOST_POINTS]
    wrong = np.r_[suspects[:_TOP_SUSPECTS], shuffled(suspects[_TOP_SUSPECTS:])[:_MOST_WRONG]]
    expected = found.expected[np.r_[good, wrong]]
    bend = bend_of(usual := np.r_[data.y[good], expected])
    across = span(ax, "x", expected, bend)
    ends = span(ax, "y", np.r_[usual, within_reach(data.y[wrong], usual, bend)], bend)

    def counted(name: str, drawn: int, count: int) -> str:
        return f"{name} ({f'{drawn:,} of ' * (drawn < count)}{count:,})"

    name = counted("good", len(good), len(data.y) - len(suspects))
    x, y = found.expected[good], data.y[good]
    ax.scatter(x, y, 8, GOOD, alpha=0.4, linewidths=0, label=name, rasterized=True)
    name = counted("wrong", len(wrong), len(suspects))
    _mark_wrong(ax, found.expected[wrong], data.y[wrong], ends, name)
    ax.plot(across, across, "--", color=NEUTRAL, linewidth=1, label="as expected")
    ax.set(xlabel="expected", ylabel="label" + " (log scale)" * (bend is not None))
    ax.grid(color="0.92", zorder=0)
    ax.set_axisbelow(True)
    ax.legend(**ABOVE_THE_AXES)


def draw_series(ax: Axes, data: Dataset, found: Examination, series: FaultySeries) -> None:
    assert data.time is not None
    in_runs = np.isin(series.rows, np.concatenate(series.runs))
    first, last = np.flatnonzero(in_runs)[[0, -1]]
    around = max(_CONTEXT * max(map(len, series.runs)), _FEWEST_AROUND)
    shown = slice(max(first - around, 0), last + around + 1)
    rows, in_runs = series.rows[shown], in_runs[shown]
    labels, expected, wrong = data.y[rows], found.expected[rows], found.score[rows] > 0
    bend = bend_of(usual := np.r_[labels[~wrong], expected])
    usual = np.r_[usual, np.quantile(labels[in_runs], [0.1, 0.9])]
    ends = span(ax, "y", np.r_[usual, within_reach(labels[wrong], usual, bend)], bend)

    def times(some: Array) -> Array:
        assert data.time is not None
        seconds = data.time[some]
        return (seconds * 1e6).astype("datetime64[us]") if data.time_is_date else seconds

    x = times(rows)
    line = "-" if (np.diff(data.time[rows]) > 0).all() else "."  # sales share their times
    ax.plot(x, expected, line, color="0.6", linewidth=0.8, markersize=2, label="expected")
    ax.plot(x, labels.clip(*ends), line, color=GOOD, linewidth=0.8, markersize=2, label="label")
    for k, run in enumerate(series.runs):
        ax.axvspan(*times(run[[0, -1]]), color=BAD, alpha=0.15, label="faulty run" * (k == 0))
    _mark_wrong(ax, x[wrong], labels[wrong], ends, "wrong")
    if data.time_is_date:
        concise: Any = dates.ConciseDateFormatter  # it has no annotations
        ax.xaxis.set_major_formatter(concise(ax.xaxis.get_major_locator()))
    else:
        ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.legend(**ABOVE_THE_AXES)


def labels_svg(data: Dataset, found: Examination) -> str:
    return svg(lambda figure: draw_labels(figure.subplots(), data, found), 8, 5)


def series_svg(data: Dataset, found: Examination, series: FaultySeries) -> str:
    return svg(lambda figure: draw_series(figure.subplots(), data, found, series), 9, 2.4)
