"""Writing results to files: whole or not at all, and never over the input."""

import csv
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from boosthuber._utilities.messages import InputError

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def check_destinations(outputs: Sequence[Path], source: Path | None) -> None:
    """Refuse before any training what could not be written afterwards."""
    for k, path in enumerate(outputs):
        if source and _same(path, source):
            raise InputError(f"{path} is the input file; choose another name for the output")
        if any(_same(path, other) for other in outputs[:k]):
            raise InputError(f"{path} is named for two outputs")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        if not (path.resolve().parent.is_dir() and os.access(path.resolve().parent, os.W_OK)):
            raise InputError(f"cannot write {path}: its folder is missing or read-only")


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def _whole(path: Path) -> Iterator[TextIO]:
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with _whole(path) as file:
        file.write(text)


def write_csv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    with _whole(path) as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: str) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip())
    return f"'{cell}" if formula or cell.startswith(("\t", "\r")) else cell
