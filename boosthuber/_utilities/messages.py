"""The error for input that cannot be used, and the phrases that messages share."""

import math
import shlex

import numpy as np

IN_WORDS = 4  # digits, as in 1.359 billion


class InputError(ValueError):
    """The data or the options cannot be used. The message is meant for the user as it is."""


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, digits: int = 12) -> str:
    """Return a value in at most that many digits. A rough one may be in words.

    >>> number(1359000000), number(1359000000, 2), number(0.00005)
    ('1,359,000,000', '1.4 billion', '0.00005')
    """
    size = float(f"{abs(value):.{digits}g}")
    if digits <= IN_WORDS and size >= 1e6:
        text = amount(size)
    else:
        text = np.format_float_positional(size) if 1e-6 <= size < 1e-4 else f"{size:,.15g}"
    return "\N{MINUS SIGN}" * int(value < 0) + text


def amount(value: float, digits: int = 5) -> str:
    """Return a figure as people write it.

    >>> amount(1.51e9), amount(12345.678), amount(0.00012345, 3)
    ('1.51 billion', '12,346', '0.000123')
    """
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}"
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if abs(value) >= size:
            return f"{value / size:.{IN_WORDS}g} {name}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def option(name: str, value: str) -> str:
    """Return an option as it can be pasted into a shell."""
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
