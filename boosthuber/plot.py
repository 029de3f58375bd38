"""Pictures of a fit, an audit, a comparison and the losses. Each takes and returns an `Axes`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from boosthuber._utilities.arrays import Array, shuffled
from boosthuber.objectives import OBJECTIVES, DeltaObjective

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes

    from boosthuber._charts.audits import MOST_POINTS, draw_labels, draw_series
    from boosthuber._charts.axes import ABOVE_THE_AXES, BAD, GOOD, span, with_amounts
    from boosthuber._charts.standings import draw_standings
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "boosthuber.plot needs matplotlib: install the extra [plot]", name=error.name
    ) from error

if TYPE_CHECKING:
    from boosthuber.auditing import Audit
    from boosthuber.comparing import Comparison
    from boosthuber.regressor import RobustBoostRegressor

_BITMAP_FROM = 2000  # rows, so that a PDF stays small


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _some(rows: Array) -> Array:
    """More points would only cover each other."""
    return np.sort(shuffled(rows)[:MOST_POINTS])


def residuals(model: "RobustBoostRegressor", X: Any, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw label minus prediction against the prediction, marking the labels that look wrong."""
    ax = _axes(ax)
    scores = np.asarray(model.outlier_score(X, y))
    flagged, real = scores > 0, scores <= 0  # a row without a label is neither
    predictions = np.asarray(model.predict(X))
    if predictions.ndim > 1:  # of a list of quantiles, the one nearest to the median
        predictions = predictions[:, np.abs(np.asarray(model.target) - 0.5).argmin()]
    r = np.asarray(y, np.float64).ravel() - predictions
    many = len(r) > _BITMAP_FROM
    good = f"good ({np.count_nonzero(real):,})"
    bad = f"looks wrong ({np.count_nonzero(flagged):,})"
    kept, marked = _some(np.flatnonzero(real)), _some(np.flatnonzero(flagged))
    ax.scatter(predictions[kept], r[kept], 6, GOOD, alpha=0.4, label=good, rasterized=many)
    ax.scatter(predictions[marked], r[marked], 18, BAD, marker="x", label=bad, rasterized=many)
    ax.axhline(0, color="0.3", linewidth=0.8)
    band = float(np.abs(r[real]).max(initial=0))
    if band and np.nanmax(np.abs(r)) > 5 * band:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(band)), linscale=2)
        ax.autoscale_view()
    ax.set(xlabel="prediction", ylabel="label \N{MINUS SIGN} prediction")
    with_amounts(ax, "x", "y")
    ax.legend(**ABOVE_THE_AXES)
    return ax


def intervals(
    model: "RobustBoostRegressor",
    X: Any,
    y: ArrayLike,
    coverage: float = 0.8,
    ax: Axes | None = None,
) -> Axes:
    """Draw each held-out row's interval and label, with the rows in order of their intervals."""
    ax = _axes(ax)
    bounds = np.asarray(model.predict_interval(X, coverage))
    scores, order = np.asarray(model.outlier_score(X, y)), bounds.sum(axis=1).argsort()
    order = order[~np.isnan(scores[order])]
    (low, high), labels = bounds[order].T, np.asarray(y, np.float64).ravel()[order]
    wrong = scores[order] > 0
    inside, ranks = (low <= labels) & (labels <= high), np.arange(len(labels))
    many = len(labels) > _BITMAP_FROM
    drawn = _some(ranks)
    band: dict[str, Any] = {"label": f"{coverage:.0%} interval", "zorder": 0, "rasterized": many}
    ax.vlines(drawn, low[drawn], high[drawn], "0.8", **band)
    share = inside[~wrong].mean() if not wrong.all() else 0
    for rows, colour, label in (
        (inside, GOOD, f"inside ({share:.0%} of the good labels)"),
        (~inside & ~wrong, BAD, "outside"),
    ):
        own = drawn[rows[drawn]]
        ax.scatter(own, labels[own], 5, colour, label=label, rasterized=many)
    left_out = f" ({np.count_nonzero(wrong):,} left out as wrong)" if wrong.any() else ""
    ax.set(xlabel=f"rows, by the middle of their interval{left_out}", ylabel="label")
    if "log" in np.atleast_1d(model.link_) and low.min() > 0:
        span(ax, "y", np.r_[low, high, labels[~wrong]], float(10 ** np.floor(np.log10(low.min()))))
    with_amounts(ax, "x", "y")
    ax.legend(loc="upper left")
    return ax


def history(model: "RobustBoostRegressor", ax: Axes | None = None) -> Axes:
    """Draw δ or the noise scale by round, and the estimated bad share on a second axis."""
    ax = _axes(ax)
    scale, share = model.history_["scale"], model.history_["bad_share"]
    rounds = np.arange(1, len(scale) + 1)
    ax.plot(rounds, scale, color=GOOD)
    ax.set(xlabel="round", ylim=(0, None))
    ax.set_ylabel("δ or noise scale, in label units", color=GOOD)
    with_amounts(ax, "y")
    right = ax.twinx()
    right.plot(rounds, 100 * share, color=BAD, linestyle="--")
    right.set_ylabel("labels estimated bad, %", color=BAD)
    right.set_ylim(0, max(1.0, 110 * share.max()))
    return ax


def audit(found: "Audit", ax: Axes | None = None) -> Axes:
    """Draw each label against the expected one, marking those that look wrong."""
    if not len(found._data.y):
        raise ValueError("no row of this audit has a label")
    draw_labels(ax := _axes(ax), found._data, found._found)
    return ax


def series(found: "Audit", number: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a series around its faulty runs. Number 0 is the one with the longest run."""
    if not 0 <= number < len(faulty := found._found.series):
        raise ValueError(f"the audit found {len(faulty)} series with a faulty run; got {number=}")
    draw_series(ax := _axes(ax), found._data, found._found, faulty[number])
    ax.set_xlabel(faulty[number].name, parse_math=False)
    return ax


def comparison(
    result: "Comparison",
    fault: str = "as they are",
    booster: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each contender's error relative to the best, under a `fault` such as "10% mixed".

    By default, `booster` is the one that does best on the labels as they are.
    """
    from boosthuber._comparison.reports.errors import standings
    from boosthuber._comparison.results import CLEAN

    study = result._studies[0]
    if (booster := booster or study.best(CLEAN, study.goal.error).booster) not in study.boosters:
        raise ValueError(f"booster must be one of {study.boosters}; got {booster!r}")
    if fault not in (by_fault := standings(result._studies, study, booster)):
        raise ValueError(f"fault must be one of {list(by_fault)}; got {fault!r}")
    draw_standings(ax := _axes(ax), by_fault[fault])
    ax.set(title=fault, xlabel="test error, relative to the best")
    return ax


def losses(
    objectives: DeltaObjective | Sequence[DeltaObjective] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each loss (solid) and its gradient (dashed). An adaptive δ is drawn as 2."""
    if objectives is None:
        objectives = [o for kind in OBJECTIVES.values() if isinstance(o := kind(), DeltaObjective)]
    given = list(objectives) if isinstance(objectives, Sequence) else [objectives]
    if not all(isinstance(objective, DeltaObjective) for objective in given):
        raise ValueError("objectives must be δ-based; AutoRobust's loss depends on the data")
    ax = _axes(ax)
    fixed = [replace(o, delta=o.delta or 2.0, alpha=None) for o in given]
    r = np.linspace(-3, 3, 601) * max(o.delta or 0 for o in fixed)
    for objective in fixed:
        (line,) = ax.plot(r, objective.loss(0 * r, r), label=repr(objective))
        ax.plot(r, objective.gradient_hessian(0 * r, r)[0], "--", color=line.get_color())
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set(xlabel="prediction \N{MINUS SIGN} label", ylabel="loss (solid) and gradient (dashed)")
    ax.legend(fontsize="small")
    return ax
