"""Rows that are no data: blank ones, and totals under the table."""

import numpy as np

from boosthuber._files.cells import Table, literal
from boosthuber._utilities.arrays import Array

_CAPTION = (
    r"(?i)\s*(?:grand |sub-?)?(?:totals?|sum|average|mean|median|summe|gesamt|totale|totaal)"
    r"\s*:?\s*"
)
_MOST_TOTALS = 5  # rows, as for a sum, an average and a median
_SUM_TOLERANCE = 1e-6  # the sum may have been rounded for display


def blank_rows(table: Table, labels: Array) -> Array:
    if not np.isnan(labels).any():
        return np.zeros(table.rows, bool)
    return table.where(r"regexp_full_match(coalesce(COLUMNS('^c')::VARCHAR, ''), '\s*')")


def total_rows(table: Table, labels: Array) -> Array:
    """Mark the last labelled rows if they say that they are totals, or hold the others' sum."""
    totals = np.zeros(table.rows, bool)
    labelled = np.flatnonzero(~np.isnan(labels))
    for count in range(1, min(_MOST_TOTALS + 1, len(labelled))):
        place = labelled[-count]
        if not (_is_captioned(table, place) or _is_sum(labels[place], labels[labelled[:-count]])):
            break
        totals[place] = True
    return totals


def _is_captioned(table: Table, place: int) -> bool:
    """Whether a cell says "Total" or the like, in a column where that is no ordinary category."""
    says = f"regexp_full_match(COLUMNS('^c')::VARCHAR, {literal(_CAPTION)})"
    (found,) = table.query(f"SELECT {says} FROM cells WHERE place = {place}")
    same = "SELECT count(*) FROM cells WHERE c{0} = (SELECT c{0} FROM cells WHERE place = {1})"
    return any(table.query(same.format(k, place)) == [(1,)] for k, hit in enumerate(found) if hit)


def _is_sum(label: float, others: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        is_close = abs(others.sum() - label) <= _SUM_TOLERANCE * abs(label)
        # Among zeros, or after one huge label, an ordinary label can equal the sum.
        return bool(is_close and abs(label) > (1 + _SUM_TOLERANCE) * np.abs(others).max())
