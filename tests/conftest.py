import os
import sys
from pathlib import Path

import pytest

# One thread each: the tables are small, and tests may run side by side.
os.environ.setdefault("OMP_THREAD_LIMIT", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# For the benchmarks' tables. It comes last, so that an installed wheel is the one that is tested.
sys.path.append(str(Path(__file__).parents[1]))


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    return request.param
