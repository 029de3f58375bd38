"""The tables of the wide suite, and its worst tasks by name."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.publishing import markdown
from benchmarks.wide.measures import LEVELS

Figure = Callable[[pd.DataFrame], str]
BEHIND = 1.1
_WORST = 8


def _mean(column: str, form: str) -> Figure:
    return lambda runs: format(runs[column].mean(), form)


def _share_above(column: str, limit: float) -> Figure:
    return lambda runs: f"{(runs[column].abs() > limit).mean():.1%}"


def _count(part: str, whole: str) -> Figure:
    return lambda runs: f"{runs[part].sum():,} of {runs[whole].sum():,}"


def _by_state(figure: Callable[[str], Figure]) -> Figure:
    return _both(figure("clean"), figure("dirty"))


def _both(first: Figure, second: Figure) -> Figure:
    return lambda runs: f"{first(runs)} ({second(runs)})"


def _ratios(title: str, name: str) -> dict[str, Figure]:
    def figure(ratios: pd.Series) -> str:
        mean, behind = np.exp(np.log(ratios).mean()), (ratios > BEHIND).mean()
        return f"{mean:.3f}, {behind:.1%}, {ratios.max():,.{1 if ratios.max() < 100 else 0}f}"

    return {
        f"{title}, {state}": lambda runs, state=state: figure(runs[f"{state} {name}"])
        for state in ("clean", "dirty")
    }


_RATIO = "Mean, tasks above 1.1, worst"
# section: its heading, and each row's title and figure
TABLES: dict[str, tuple[str, dict[str, Figure]]] = {
    "labels": (
        "The audit (the estimator)",
        {
            "Flagged in clean tasks": _both(
                _mean("clean flagged", ".2%"), _mean("clean estimator flagged", ".2%")
            ),
            "Clean tasks with over 2% flagged": _both(
                _share_above("clean flagged", 0.02), _share_above("clean estimator flagged", 0.02)
            ),
            "F1": _both(_mean("dirty F1", ".3f"), _mean("dirty estimator F1", ".3f")),
            "Average precision": _mean("dirty precision", ".3f"),
            "That of the out-of-fold residual": _mean("dirty residual precision", ".3f"),
            "Clean tasks whose total is off by over 2%": _share_above("clean total", 0.02),
            "Dirty tasks whose total is off by over 5%": _share_above("dirty total", 0.05),
            "The largest dirty total over the true": lambda runs: (
                f"{1 + runs['dirty total'].max():.2f}"
            ),
        },
    ),
    "batches": (
        "Fitted to clean (dirty) labels",
        {
            "Clean batches with a finding": _by_state(
                lambda s: _count(f"{s} false alarms", f"{s} batches")
            ),
            "The same, of all test rows at once": _by_state(
                lambda s: _mean(f"{s} alarm on all rows", ".1%")
            ),
            "Doubled batches without one": _by_state(
                lambda s: _count(f"{s} missed batches", f"{s} doubled batches")
            ),
            "Clean labels in their range": _by_state(lambda s: _mean(f"{s} new coverage", ".1%")),
            "Clean labels flagged": _by_state(lambda s: _mean(f"{s} new flagged", ".2%")),
            "F1 on 5% faults": _by_state(lambda s: _mean(f"{s} new F1", ".3f")),
        },
    ),
    "objectives": (
        _RATIO,
        _ratios("`AutoRobust()`", "AutoRobust()") | _ratios("`Huber()`", "Huber()"),
    ),
    "quantiles": (
        _RATIO,
        {
            title: figure
            for level in LEVELS
            for title, figure in _ratios(f"`Quantile({level})`", f"Quantile({level})").items()
        }
        | {
            f"Test labels below {level}, clean (the built-in's)": _both(
                _mean(f"clean share below {level}", ".1%"),
                _mean(f"clean built-in share below {level}", ".1%"),
            )
            for level in LEVELS
        },
    ),
    "estimator": (
        _RATIO,
        _ratios("Typical value", "typical")
        | _ratios("Mean", "mean")
        | _ratios("95% quantile", "quantile")
        | _ratios("80% interval", "interval")
        | {
            "Clean tasks whose 95% interval covers under 88%": lambda runs: (
                f"{(runs['clean coverage'] < 0.88).mean():.1%}"
            ),
            "Clean tasks of amounts in which a `booster_` goes below 0 (the most rows)": _both(
                lambda runs: f"{(runs['clean negative'].dropna() > 0).mean():.1%}",
                lambda runs: f"{runs['clean negative'].max():.1%}",
            ),
        },
    ),
}


def headline(runs: pd.DataFrame) -> str:
    titles = {
        "AutoRobust()": "`AutoRobust()` over L1",
        "Huber()": "`Huber()` over L1",
        "Quantile(0.9)": "`Quantile(0.9)` over the built-in on clean labels",
        "typical": "The estimator's typical value, over the best of L1 and L2 on y and log y",
        "mean": "Its mean, over L2 on clean labels",
        "quantile": "Its 95% quantile, over the built-in's on clean labels",
        "interval": "Its 80% interval, over two built-in quantiles on clean labels",
    }
    return side_by_side(runs, titles)


def side_by_side(runs: pd.DataFrame, titles: dict[str, str]) -> str:
    """Return a row for each of these measures, clean and dirty."""
    rows = (
        [title, *(figure(runs) for figure in _ratios(title, name).values())]
        for name, title in titles.items()
    )
    return markdown(["Error: mean, tasks above 1.1, worst", "as published", "5% wrong"], rows)


def worst_tasks(runs: pd.DataFrame) -> str:
    lines, runs = [], runs.set_index(["task", "booster"]).drop(columns="part")
    for name, values in runs.items():
        lowest_is_worst = name.endswith(("F1", "precision", "coverage"))
        order = values.abs().sort_values(ascending=lowest_is_worst).index[:_WORST]
        lines.append(f"\nThe worst by {name}")
        lines += [f"{values[key]:12.3f}  {key[0]} in {key[1]}" for key in order]
    return "\n".join(lines)
