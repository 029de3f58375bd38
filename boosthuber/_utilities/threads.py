"""How many threads a booster gets. Waiting threads spin, so too many are far worse than too few."""

import os
from functools import cache

import joblib

# Below both, a second thread gains nothing on an idle machine, and stalls on a busy one.
_SMALL_ROWS, _SMALL_CELLS = 10_000, 500_000


def is_small(rows: int, columns: int) -> bool:
    return rows < _SMALL_ROWS and rows * columns < _SMALL_CELLS


@cache
def _cores() -> int:
    return int(joblib.cpu_count(only_physical_cores=True))


def thread_count(n_jobs: int | None) -> int:
    """Return `n_jobs` as a positive number. None or -1 is all that `OMP_NUM_THREADS` allows.

    joblib sets that variable in its workers, and LightGBM's wrapper ignores it.
    """
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    available = int(limit) if limit.isdecimal() else _cores()
    return max(available + 1 + (n_jobs or -1), 1)
