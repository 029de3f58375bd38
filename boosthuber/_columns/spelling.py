"""What the user says about how a file is written."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from boosthuber._utilities.messages import InputError


@dataclass(frozen=True)
class Spelling:
    encoding: str = "utf-8"
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding).close()
        except LookupError:
            raise InputError(f"Python has no text encoding named {self.encoding!r}") from None
        if self.thousands and (len(self.thousands) > 1 or self.thousands.isalnum()):
            raise InputError(f"--thousands takes one mark, such as a comma; got {self.thousands!r}")
        if self.thousands and self.thousands == self.decimal:
            raise InputError("--decimal and --thousands must differ")
        if pattern := self.date_format:
            try:
                datetime.strptime(datetime.now(UTC).strftime(pattern), pattern.replace("%-", "%"))
            except (ValueError, re.error):
                raise InputError(f"cannot use the date format {pattern!r}") from None

    @property
    def decimal_mark(self) -> str | None:
        """The one that was given, or that the thousands separator leaves."""
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")
