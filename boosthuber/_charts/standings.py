"""The contenders' errors as bars, relative to the best."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boosthuber._charts.axes import GOOD, NEUTRAL, svg
from boosthuber._charts.bars import Standing

_COLOURS = {"built-in": "#e69f00", "ours": GOOD, "prescient": "0.7"}
_LINEAR, _LONGEST = 0.1, 9  # in excess of the best error
_TICKS = {0: "best", 0.1: "+10%", 1: "2×", _LONGEST: "10×"}
_SIDE_BY_SIDE = 5
_NAMES, _PANEL, _ROW, _FRAME = 1.8, 2.2, 0.21, 0.65  # inches


def draw_standings(ax: Axes, standings: Sequence[Standing]) -> None:
    names, sides, excess, margins, texts = zip(*standings, strict=True)
    rows, lengths = np.arange(len(names)), np.clip(excess, None, _LONGEST)
    low, high = (np.clip(np.add(excess, k * np.array(margins)), -1, _LONGEST) for k in (-1, 1))
    ax.set_xscale("symlog", linthresh=_LINEAR)
    ax.set_xlim(min(np.nanmin([0, *lengths]), 0) - 0.01, _LONGEST)
    ax.barh(rows, np.nan_to_num(lengths), 0.7, color=[_COLOURS[side] for side in sides])
    ax.hlines(rows, low, high, "0.15", linewidth=0.7)
    # The figures stand in a column of their own, where no bar can cover them.
    for row, text in enumerate(texts):
        weight = "bold" if text == "best" else "normal"
        ax.text(1.03, row, text, transform=ax.get_yaxis_transform(), va="center", weight=weight)
    ax.set_xticks(list(_TICKS), list(_TICKS.values()))
    ax.set_xticks([], minor=True)
    ax.set_yticks(rows, names)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.axvline(0, color=NEUTRAL, linewidth=0.8)
    ax.grid(axis="x", color="0.9")
    ax.set_axisbelow(True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)


def standings_svgs(by_fault: Mapping[str, Sequence[Standing]]) -> list[str]:
    """Return a figure for each few faults."""

    def draw(faults: list[str], figure: Figure) -> None:
        axes = figure.subplots(1, len(faults), sharey=True, squeeze=False)[0]
        for ax, fault in zip(axes, faults, strict=True):
            draw_standings(ax, by_fault[fault])
            ax.set_title(fault, loc="left", size="medium", weight="bold")

    names = list(by_fault)
    height = _FRAME + _ROW * len(by_fault[names[0]])
    rows = (names[k : k + _SIDE_BY_SIDE] for k in range(0, len(names), _SIDE_BY_SIDE))
    return [svg(partial(draw, row), _NAMES + _PANEL * len(row), height) for row in rows]
