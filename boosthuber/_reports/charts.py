"""Where the lines go in the charts of error against the share of outliers."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from boosthuber._boosters.registry import BOOSTER_NAMES
from boosthuber._comparison.goals import TITLES
from boosthuber._comparison.models import BUILT_INS, PRESCIENT
from boosthuber._comparison.results import CLEAN, Contender, Study
from boosthuber._reports.axes import Tick
from boosthuber._reports.errors import method_name

WIDTH, HEIGHT = 190, 150
CEILING = 2.5  # a chart ends at this multiple of its lowest error, so that the leaders stay apart
_FAR_ABOVE = 1000  # heights, at which a line is steep enough and its numbers still short
_BUILT_IN_COLOURS = ("#8c8c8c", "#e69f00", "#a6761d", "#cc79a7", "#d55e00")
_OUR_COLOURS = ("#0072b2", "#009e73", "#6a3d9a", "#56b4e9", "#7f6000", "#00545c", "#99cc33", "#b03")


class Stroke(NamedTuple):
    name: str
    style: str
    """A class of the style sheet."""
    colour: str


class Chart(NamedTuple):
    kind: str
    shares: list[Tick]
    errors: list[Tick]
    lines: list[tuple[Stroke, list[tuple[float, float]]]]


class Panel(NamedTuple):
    """One booster's charts on one table."""

    title: str
    key: list[Stroke]
    charts: list[Chart]


def panels(study: Study) -> Iterator[Panel]:
    kinds = dict.fromkeys(cell.corruption for cell in study.injected)
    for booster in study.boosters if kinds else ():
        strokes = _strokes([c for c in study.contenders if c.booster == booster])
        where = f"{study.data.name} in {BOOSTER_NAMES[booster]}"
        yield Panel(
            f"Test {TITLES[study.goal.error]} against the share of outliers: {where}",
            list(strokes.values()),
            [_chart(study, kind, strokes) for kind in kinds],
        )


def _strokes(contenders: list[Contender]) -> dict[Contender, Stroke]:
    colours = {
        "prescient": cycle(["#000"]),
        "built-in": cycle(_BUILT_IN_COLOURS),
        "ours": cycle(_OUR_COLOURS),
    }
    strokes = {}
    for c in contenders:
        style = (
            PRESCIENT if c.method == PRESCIENT else "built-in" if c.method in BUILT_INS else "ours"
        )
        strokes[c] = Stroke(method_name(c.method), style, next(colours[style]))
    return strokes


def _chart(study: Study, kind: str, strokes: dict[Contender, Stroke]) -> Chart:
    cells = [CLEAN, *(cell for cell in study.injected if cell.corruption == kind)]
    errors = {cell.share: study.figures(cell) for cell in cells}
    for contender in (c for c in strokes if c.method == PRESCIENT):
        # With nothing to drop, it is the best built-in.
        errors[0][contender] = min(errors[0][c] for c in strokes if c.method in BUILT_INS)
    drawn = [at[c] for at in errors.values() for c in strokes if math.isfinite(at.get(c, math.inf))]
    low, high = 0.95 * min(drawn), 1.05 * min(max(drawn), CEILING * min(drawn)) or 1.0

    def x(share: float) -> float:
        return WIDTH * share / cells[-1].share

    def y(error: float) -> float:
        return HEIGHT * (1 - min((error - low) / (high - low), _FAR_ABOVE))

    levels = [low + (high - low) * k / 3 for k in range(4)]
    return Chart(
        kind,
        [Tick(x(share), f"{100 * share:g}%") for share in errors],
        [Tick(y(level), f"{level:.{5 if 1e4 <= level < 1e5 else 4}g}") for level in levels],
        [
            (stroke, [(x(share), y(at[c])) for share, at in errors.items() if c in at])
            for c, stroke in strokes.items()
        ],
    )
