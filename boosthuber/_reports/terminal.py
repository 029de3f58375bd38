"""The comparison as text, and its progress on standard error."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import rich.box
import rich.table
from rich.console import Console
from rich.progress import track
from rich.text import Text

from boosthuber._comparison.results import Study
from boosthuber._comparison.verdict import decide
from boosthuber._reports.tables import LEGEND, Table, error_tables, notes

Item = TypeVar("Item")


def printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot command the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def render(studies: Sequence[Study], colour: bool = False) -> str:
    page = io.StringIO()
    # Wide enough that no figure is ever cut short; lines of prose wrap in the terminal itself.
    console = Console(file=page, width=10_000, force_terminal=colour, force_jupyter=False)
    for study in studies:
        for line in notes(study):
            console.print(Text(printable(line)))
    for table in error_tables(studies):
        console.print(Text(f"\n{table.title}", "bold"))
        console.print(_rich(table))
    console.print(Text(f"\n{LEGEND}\n", "dim"))
    console.print(Text(str(decide(studies))))
    return page.getvalue().rstrip("\n")


def _rich(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=rich.box.HORIZONTALS, pad_edge=False, padding=(0, 0, 0, 1))
    for k, title in enumerate(table.header):
        drawn.add_column(Text(title), justify="left" if k < table.labels else "right")
    for s, section in enumerate(table.sections):
        for r, row in enumerate(section):
            styles = ["bold green" if (s, r, c) in table.best else "" for c in range(len(row))]
            drawn.add_row(*map(Text, row, styles), end_section=r == len(section) - 1)
    return drawn


def with_progress(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Draw a bar on a terminal; in a log, write a line at each tenth."""
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        yield from track(items, description, total, console=console, transient=True)
        return
    console.print(f"{description}: 0 of {total}", highlight=False)
    for done, item in enumerate(items, 1):
        if done * 10 // total > (done - 1) * 10 // total:
            console.print(f"{description}: {done} of {total}", highlight=False)
        yield item
