"""The error for input that cannot be used, and the phrases that messages share."""

import shlex

import numpy as np


class InputError(ValueError):
    """The data or the options cannot be used. The message is meant for the user as it is."""


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def option(name: str, value: str) -> str:
    """Return an option as it can be pasted into a shell."""
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
