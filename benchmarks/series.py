"""The audit on real panels, as published and with runs of faults, and on catalogues."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

import boosthuber
from benchmarks.panels import HELD_OUT, TUNING, Panel
from benchmarks.publishing import markdown, publish

KINDS = ("offset", "drift", "stuck")
SEEDS = 4
_SIZE = 10  # standard deviations of a series around the mean of the others
_SHARES, _ROWS = (0.03, 0.08), (8, 120)  # of a series: the length of a run, and its limits
_MOVED = 3  # standard deviations, by which most series move on the day of an event


class Fault(NamedTuple):
    kind: str
    rows: np.ndarray


def _deviations(panel: Panel, values: pd.Series) -> pd.Series:
    return values.abs().groupby(panel.X[panel.series]).transform("median") / 0.6745


def _moves(panel: Panel) -> pd.Series:
    """Return each label's ratio to its series' running median, less 1."""
    labels = pd.Series(panel.y).groupby(panel.X[panel.series])
    return panel.y / labels.transform(lambda y: y.rolling(51, 1, center=True).median()) - 1


def with_faults(panel: Panel, seed: int, size: float = _SIZE) -> tuple[np.ndarray, list[Fault]]:
    """Give one run of each kind to a series of its own, at a time of its own."""
    rng, y, faults, moves = np.random.default_rng(seed), panel.y.copy(), [], _moves(panel)
    periods = moves.groupby(panel.X[panel.time])
    others = (periods.transform("sum") - moves) / (periods.transform("size") - 1)
    noise = _deviations(panel, moves - others)
    noise = noise.clip(lower=noise.median())
    places = list(panel.X.groupby(panel.series).indices.values())
    places = [rows for rows in places if len(rows) >= np.median([len(p) for p in places]) * 0.9]
    chosen = zip(KINDS, rng.choice(len(places), 3, replace=False), rng.permutation(3), strict=True)
    for kind, series, third in chosen:
        own = places[series]
        length = int(np.clip(rng.uniform(*_SHARES) * len(own), *_ROWS))
        first = int(5 + (len(own) - length - 10) * (third + rng.uniform(0, 0.7)) / 3)
        rows = own[first : first + length]
        shape = np.arange(1, length + 1) / length if kind == "drift" else 1
        change = rng.choice([-1, 1]) * np.log1p(size * noise.iloc[first + own[0]]) * shape
        y[rows] = y[rows[0] - 1] if kind == "stuck" else y[rows] * np.exp(change)
        faults.append(Fault(kind, rows))
    return y, faults


def audited(panel: Panel, y: np.ndarray) -> boosthuber.Audit:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return boosthuber.audit(panel.X, y, time=panel.time)


def is_one_finding(panel: Panel, found: boosthuber.Audit, rows: np.ndarray) -> bool:
    """Whether exactly one run of that series overlaps these rows."""
    time, start = (
        panel.X[panel.time],
        f"labels of {panel.series} {panel.X[panel.series][rows[0]]} from ",
    )
    is_date = not pd.api.types.is_numeric_dtype(time)
    read = (lambda text: pd.to_datetime(text, utc=True)) if is_date else float
    overlapping = 0
    for line in (line for line in found.findings if start in line):
        first, last = re.match(r"(.+?) to (.+?) (?:lie|drift|are)", line.split(start)[1]).groups()
        overlapping += read(first) <= read(time[rows[-1]]) and read(time[rows[0]]) <= read(last)
    return overlapping == 1


def on_common_moves(panel: Panel) -> np.ndarray:
    """Return a mask of the times at which most series move far, beyond their weekday's move."""
    moves, time = _moves(panel), panel.X[panel.time]
    if not pd.api.types.is_numeric_dtype(time):
        weekday = pd.to_datetime(time).dt.day_of_week
        moves -= moves.groupby([panel.X[panel.series], weekday]).transform("median")
    z = moves / _deviations(panel, moves)
    return np.any(
        [(side * z > _MOVED).groupby(time).transform("mean") > 0.5 for side in (-1, 1)], axis=0
    )


def panel_figures(panel: Panel, seeds: int = SEEDS, size: float = _SIZE) -> list[str]:
    published, moved = audited(panel, panel.y).wrong, on_common_moves(panel)
    hits, single = {kind: [] for kind in KINDS}, []
    for seed in range(seeds):
        y, faults = with_faults(panel, seed, size)
        found = audited(panel, y)
        for kind, rows in faults:
            hits[kind].append(found.wrong[rows].mean())
            single.append(is_one_finding(panel, found, rows))
    return [
        *(f"{np.mean(hits[kind]):.0%}" for kind in KINDS),
        f"{sum(single)} of {len(single)}",
        f"{published.mean():.2%}",
        f"{published[moved].sum()} of {moved.sum():,}",
    ]


def catalogue(
    products: int, rows: int, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Each product has a price of its own ± 3%, and 2% of the labels are ten times too large."""
    rng = np.random.default_rng(seed)
    product = rng.permutation(np.repeat(np.arange(products), rows))
    price = np.exp(3 + rng.normal(size=products)[product] + rng.normal(0, 0.03, len(product)))
    wrong = rng.random(len(product)) < 0.02
    X = pd.DataFrame(
        {
            "product": np.char.add("p", product.astype(str)),
            "shop": rng.integers(8, size=len(product)),
        }
    )
    return X, price.round(2) * np.where(wrong, 10, 1), wrong


def catalogue_figures(products: int, rows: int) -> str:
    X, y, wrong = catalogue(products, rows)
    found = boosthuber.audit(X, y).wrong
    return f"{found[wrong].mean():.1%}, {found[~wrong].mean():.2%}"


def main() -> None:
    header = [
        "Panel",
        "Offsets",
        "Drifts",
        "Stuck",
        "One finding",
        "Flagged as published",
        "On common moves",
    ]
    rows = [
        [name + mark, *panel_figures(load())]
        for panels, mark in ((TUNING, ""), (HELD_OUT, " (held out)"))
        for name, load in panels.items()
    ]
    publish("panels", markdown(header, rows))
    sizes = (5, 15, 50)
    rows = [
        [f"{n:,}", *(catalogue_figures(n, size) for size in sizes)] for n in (100, 1000, 10_000)
    ]
    publish("catalogues", markdown(["Products", *(f"{n} rows each" for n in sizes)], rows))


if __name__ == "__main__":
    main()
