"""The version of the state that pickles hold."""

from typing import Any

FORMAT = 3  # the pickles of 0.1.0, which carry no number, are format 1


def require_known_format(state: dict[str, Any]) -> None:
    if state.get("format", 1) > FORMAT:
        raise ValueError(
            f"this object was saved in format {state['format']} by a later boosthuber; "
            f"this one reads formats up to {FORMAT}. Upgrade boosthuber to load it"
        )
