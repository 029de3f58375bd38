import os
import sys
import time
from pathlib import Path

import pytest

# One thread each: the tables are small, and tests may run side by side.
os.environ.setdefault("OMP_THREAD_LIMIT", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# For the benchmarks' tables. It comes last, so that an installed wheel is the one that is tested.
sys.path.append(str(Path(__file__).parents[1]))

STARTED = time.monotonic()


def pytest_addoption(parser):
    parser.addoption("--seconds", type=float, help="skip the tests that have not begun by then")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent.name == "scenarios":
            item.add_marker(pytest.mark.slow)
    if config.getoption("seconds") is not None:  # the manual's examples first, then the scenarios
        items.sort(key=lambda it: (it.path.stem != "test_docs", it.path.parent.name != "scenarios"))


def pytest_runtest_setup(item):
    seconds = item.config.getoption("seconds")
    if seconds is not None and time.monotonic() - STARTED > seconds:
        pytest.skip("out of time")


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    return request.param
