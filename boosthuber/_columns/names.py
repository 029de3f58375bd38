"""Finding the columns that the user names."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

from boosthuber._columns.text import folded
from boosthuber._utilities.messages import InputError

MOST_COLUMNS = 2000


def find_column(wanted: str, names: Sequence[str], purpose: str) -> int:
    """Return the position of the column that `wanted` stands for, in any letter case."""
    alike = [k for k, name in enumerate(names) if name == wanted]
    alike = alike or [k for k, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(alike) == 1:
        return alike[0]
    problem = "several columns are" if alike else "no column is"
    listed = ", ".join(repr(names[k]) for k in alike or range(len(names)))
    raise InputError(f"{problem} named {wanted!r} ({purpose}); the columns are {listed}")


def named_roles(names: Sequence[str], given: Mapping[str, object]) -> dict[str, int]:
    """Return the position of each role that is given as a column's name and not as its values."""
    return {
        role: find_column(str(value), names, f"the {role}")
        for role, value in given.items()
        if isinstance(value, str | Integral)
    }


def feature_columns(
    names: Sequence[str], drop: Iterable[object], taken: Iterable[int | None]
) -> list[int]:
    """Return the positions of the columns that are neither dropped nor taken for another use."""
    gone = {*taken, *(find_column(str(name), names, "to drop") for name in drop)}
    kept = [k for k in range(len(names)) if k not in gone]
    if not kept:
        raise InputError("no feature columns are left beside the target")
    if len(kept) > MOST_COLUMNS:
        raise InputError(f"{len(kept)} feature columns are more than the limit of {MOST_COLUMNS}")
    return kept


def distinct_names(header: Iterable[str]) -> list[str]:
    """Name the nameless columns by their position, and number the repeats of a name."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = " ".join(cell.split()) or f"column{position}"
        repeat = 0
        while name in names:
            repeat += 1
            name = f"{stem}_{repeat}"
        names[name] = None
    return list(names)
