"""What each mechanism earns: the errors with it switched off, over those with it."""

import os
import sys

import numpy as np
from joblib import Parallel, delayed

from benchmarks.accuracy import bare_error
from benchmarks.publishing import markdown, publish
from benchmarks.references import ROOT
from benchmarks.suites import Cell, cells
from boosthuber import AutoRobust
from boosthuber._boosters.registry import BOOSTERS

sys.path.append(str(ROOT / "tests"))  # the small cases are tests too
from mechanisms import MECHANISMS, harm, without

FAULTS = {"everyday": [("none", 0.0), ("mixed", 0.25)], "gross": [("shift", 0.3), ("mirror", 0.15)]}


def log_error(mechanism: str | None, cell: Cell, booster: str) -> float:
    with without(mechanism):
        return np.log(bare_error(cell, booster, AutoRobust()))


def main() -> None:
    os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # for the workers, or the audit takes all cores
    parallel = Parallel(-1)

    def by_suite(mechanism: str | None) -> np.ndarray:
        jobs = (
            [(c, b) for c in cells(suite, 1) if (c.fault, c.share) in faults for b in BOOSTERS]
            for suite, faults in FAULTS.items()
        )
        return np.array(
            [
                np.mean(parallel(delayed(log_error)(mechanism, *job) for job in each))
                for each in jobs
            ]
        )

    whole, table = by_suite(None), []
    for name, ratio in zip(MECHANISMS, parallel(map(delayed(harm), MECHANISMS)), strict=True):
        changes = ["", ""]
        if MECHANISMS[name].in_training:
            changes = [f"{change:+.1%}" for change in np.expm1(by_suite(name) - whole)]
        table.append([name, *changes, f"{ratio:.3g}×"])
    publish("ablation", markdown(["Without", *FAULTS, "its own case"], table))


if __name__ == "__main__":
    main()
