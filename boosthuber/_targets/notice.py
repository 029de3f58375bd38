"""The one warning about labels that hold much of the total, and are set aside or doubted."""

from typing import Any

import numpy as np

from boosthuber._estimation.data import Data
from boosthuber._labels.reasons import CODE, FIRST_SLIP, LONE_ABOVE

_NOTICEABLE = 0.01  # share of the total
_NAMED_ROWS = 3
_CAUSES = {
    "codes such as 999": (CODE, LONE_ABOVE),
    "lone labels ten times beyond all others": (LONE_ABOVE, FIRST_SLIP),
    "slips by a power of ten": (FIRST_SLIP, 255),
    "a separate group without a known cause": (1, CODE),
}


def share_of_total(data: Data, rows: Any) -> float:
    """Signs are ignored, so that refunds do not cancel what they are measured against."""
    sizes = abs(data.y).clip(0, 1e290) * (1.0 if data.weights is None else data.weights)
    return float((sizes * rows).sum()) / (float(sizes.sum()) or 1.0)


def notice(data: Data, reasons: Any, aside: Any) -> str | None:
    parts = [
        f"{_described(data, reasons, rows, share)} {what}"
        for rows, what in (
            (aside, 'They were set aside; outliers="keep" counts them.'),
            ((reasons > 0) & ~aside, 'They count; outliers="drop" sets them aside.'),
        )
        if (share := share_of_total(data, rows)) > _NOTICEABLE
    ]
    return " ".join(["Outliers hold much of the total.", *parts]) if parts else None


def _described(data: Data, reasons: Any, rows: Any, share: float) -> str:
    places = np.asarray(np.flatnonzero(rows))
    labels, reasons = np.asarray(data.y[places]), np.asarray(reasons[places])
    causes = []
    for cause, (first, end) in _CAUSES.items():
        if len(found := labels[(first <= reasons) & (reasons < end)]):
            low, high = f"{found.min():.7g}", f"{found.max():.7g}"
            values = f"at {low}" if low == high else f"from {low} to {high}"
            causes.append(f"{cause} ({len(found):,} {values})")
    largest = places[np.argsort(-np.abs(labels), kind="stable")[:_NAMED_ROWS]]
    return (
        f"{len(places):,} of {len(data.y):,} rows, with {share:.1%} of it: {', '.join(causes)}; "
        f"the largest in row{'s' * (len(largest) > 1)} {', '.join(map(str, largest))}."
    )
