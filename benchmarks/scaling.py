"""Each public call and command on a table with text and dates, at three sizes.

Run it on an otherwise idle machine.
"""

import argparse
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import boosthuber
from benchmarks.publishing import markdown, publish
from benchmarks.speed import seconds
from benchmarks.speed_problems import problem

SIZES = (10_000, 100_000, 1_000_000)
_DAYS, _NUMBERS, _TURNS = 500, 8, 51


def sales(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Prices with eight numbers, a region, a day, and a shop for each 500 rows."""
    X, y = problem("prices", rows)
    shop, day = np.divmod(np.arange(rows), _DAYS)
    frame = pd.DataFrame(X[:, :_NUMBERS]).add_prefix("x")
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    frame["shop"], frame["region"] = (
        pd.Series(codes).map("at {}th street".format) for codes in (shop, shop % 12)
    )
    return frame, y * np.random.default_rng(0).lognormal(0, 0.3, shop.max() + 1)[shop]


def calls(X: pd.DataFrame, y: np.ndarray, folder: Path) -> dict[str, Callable[[], object]]:
    """Each may use what those before it have made."""
    model, found = boosthuber.RobustBoostRegressor(max_iter=100), []
    built_in = boosthuber.TableRegressor(LGBMRegressor(objective="l1", verbose=-1))
    X.assign(price=y).to_csv(folder / "sales.csv", index=False)

    def command(name: str) -> None:
        line = [sys.executable, "-m", "boosthuber", name, "sales.csv", "--target", "price"]
        subprocess.run([*line, "--report", "out.html"], cwd=folder, check=True, capture_output=True)

    return {
        "Built-in L1 in `TableRegressor`: `fit`": partial(built_in.fit, X, y),
        "Its `predict`": partial(built_in.predict, X),
        "The estimator's `fit`": partial(model.fit, X, y),
        "`predict`": partial(model.predict, X),
        "`predict_interval`": partial(model.predict_interval, X),
        "`outlier_score`": partial(model.outlier_score, X, y),
        "`model.audit`": partial(model.audit, X, y),
        "`encode`": partial(model.encode, X),
        "`to_onnx`": model.to_onnx,
        "Pickling and unpickling": lambda: pickle.loads(pickle.dumps(model)),
        "`plot.residuals`, saved": lambda: saved(boosthuber.plot.residuals(model, X, y), folder),
        "`plot.intervals`, saved": lambda: saved(boosthuber.plot.intervals(model, X, y), folder),
        "`fit_linear`": partial(boosthuber.fit_linear, X.iloc[:, :_NUMBERS], y, boosthuber.Huber()),
        "`audit`": partial(boosthuber.audit, X, y),
        "`audit` with `time`": lambda: found.append(boosthuber.audit(X, y, time="day")),
        "Its `write_report`": lambda: found[0].write_report(folder / "out.html"),
        "`boosthuber audit --report`": partial(command, "audit"),
        "`boosthuber compare --report`": partial(command, "compare"),
    }


def saved(ax, folder: Path) -> None:
    ax.figure.savefig(folder / "out.png")


def smallest_uses() -> str:
    X, y = sales(SIZES[0])
    model, row = boosthuber.RobustBoostRegressor().fit(X, y), X[:1]
    uses = partial(model.predict, row), partial(model.audit, row, y[:1])
    predict, audit = (1e3 * np.median([seconds(use) for _ in range(_TURNS)]) for use in uses)
    line = [sys.executable, "-m", "boosthuber", "compare"]
    demonstration = seconds(partial(subprocess.run, line, check=True, capture_output=True))
    return (
        f"One row takes {predict:.1f} ms in `predict`, and {audit:.1f} ms in `model.audit`. "
        f"`boosthuber compare` without a file takes {demonstration:.0f} s."
    )


def main(sizes: tuple[int, ...] = SIZES) -> None:
    warnings.simplefilter("ignore", UserWarning)  # about limits and labels set aside
    sentence, columns = smallest_uses(), []  # which also compiles
    for rows in sizes:
        with TemporaryDirectory() as folder:
            named = calls(*sales(rows), Path(folder))
            times = (float(f"{seconds(call):.2g}") for call in named.values())
            columns.append([f"{time:g}" for time in times])
    table = markdown(
        ["Seconds", *(f"{n:,} rows" for n in sizes)], zip(named, *columns, strict=True)
    )
    (partial(publish, "scaling") if sizes == SIZES else print)(f"{table}\n\n{sentence}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES, help="only prints")
    main(tuple(parser.parse_args().rows))
