"""The rows whose labels look wrong, as text. Row 1 is the first one under the header."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boosthuber._audit.examination import Examination
from boosthuber._labels.reasons import REASONS
from boosthuber._reports.tables import Entry, Table
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import number

AUDIT_COLUMNS = ("row", "score", "expected", "low", "high", "reason", "suggested")
COMPARISON_COLUMNS = ("row", "expected", "outlier_score")
_CHUNK_CELLS = 500_000  # as Python strings, some tens of megabytes
_RANGE_DIGITS = 3  # of the expected range's width; a prediction's further digits are noise


def _near(value: float, width: float) -> str:
    if 0 < width < math.inf:
        value = round(value, _RANGE_DIGITS - 1 - math.floor(math.log10(width)))
    return f"{value + 0.0:.{15 if width else 7}g}"


def _grouped(text: str) -> str:
    """From five digits on, since a year has no comma."""
    size = abs(float(text))
    return text if 1e-4 <= size < 10_000 else "-" * text.startswith("-") + number(size, 15)


def _judgement(data: Dataset, found: Examination, rows: Array) -> dict[str, list[str]]:
    widths = (found.high[rows] - found.low[rows]).tolist()
    low, expected, high = (
        list(map(_near, values[rows].tolist(), widths))
        for values in (found.low, found.expected, found.high)
    )
    repaired = found.suggested[rows] != found.expected[rows]
    scores = [f"{score:.1f}" for score in found.score[rows]]
    return {
        "row": [str(place + 1) for place in data.places[rows]],
        "label": [f"{label:.15g}" for label in data.y[rows]],
        "score": scores,
        "outlier_score": scores,
        "expected": expected,
        "low": low,
        "high": high,
        "reason": [REASONS[code] for code in found.codes[rows]],
        "suggested": [
            f"{value:.15g}" if exact else text
            for value, exact, text in zip(found.suggested[rows], repaired, expected, strict=True)
        ],
    }


def _header(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    while set(ours) & {name.casefold() for name in theirs}:
        ours = [f"_{name}" for name in ours]
    return [*ours, *theirs]


def suspect_rows(data: Dataset, found: Examination, ours: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield a header, and then each wrong row with `ours` before the user's own cells."""
    suspects, names = found.suspects(), list(data.text_of(np.arange(1)))
    yield _header(ours, names)
    step = _CHUNK_CELLS // (len(ours) + len(names))
    for first in range(0, len(suspects), step):
        rows = suspects[first : first + step]
        judgement = _judgement(data, found, rows)
        yield from zip(*(judgement[n] for n in ours), *data.text_of(rows).values(), strict=True)


def suspect_table(data: Dataset, found: Examination, most: int, with_cells: bool) -> Table | None:
    suspects = found.suspects()
    if not len(rows := suspects[:most]):
        return None
    judgement = _judgement(data, found, rows)
    for name in ("label", "expected", "low", "high", "suggested"):
        judgement[name] = list(map(_grouped, judgement[name]))
    ranges = zip(judgement["low"], judgement["high"], strict=True)
    judgement["range"] = [f"{low} to {high}" for low, high in ranges]
    ours = ["row", *["score"] * with_cells, "label", "expected", "range", "suggested", "reason"]
    theirs = data.text_of(rows) if with_cells else {}
    columns = [*(judgement[name] for name in ours), *theirs.values()]
    return Table(
        f"The most suspect rows ({len(rows):,} of {len(suspects):,})",
        [*ours, *theirs],
        [[list(map(Entry, row)) for row in zip(*columns, strict=True)]],
        frozenset({ours.index("reason")}),
    )


def findings_record(data: Dataset, found: Examination) -> dict[str, Any]:
    """Return the findings, with the counts behind them."""
    counts = Counter(REASONS[code] for code in found.codes[found.codes > 0].tolist())
    return {
        "rows": len(data.y),
        "wrong": counts.total(),
        "reasons": dict(counts.most_common()),
        "findings": found.findings,
    }
