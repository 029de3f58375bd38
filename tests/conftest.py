import os

import pytest

# One thread each: the tables are small, and tests may run side by side.
os.environ.setdefault("OMP_THREAD_LIMIT", "1")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    return request.param
