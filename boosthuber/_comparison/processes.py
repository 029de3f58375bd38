"""Running calls in worker processes, with progress and a quiet Ctrl-C."""

import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel

from boosthuber._audit.examination import Progress


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Have the processes started here ignore Ctrl-C. The parent gets it, and ends them."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def run_all(calls: list[Any], jobs: int, progress: Progress | None, description: str) -> list[Any]:
    """Return the results of joblib's delayed `calls`. Progress shows under `description`."""
    with _deaf_children():
        results = Parallel(jobs, return_as="generator")(calls)
    try:
        return list(progress(results, len(calls), description) if progress else results)
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the calls that an interrupt left undone
            results.close()
