"""Sentences, tables and the audit as text, and progress on standard error."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track
from rich.text import Text

from boosthuber._audit.examination import Examination
from boosthuber._reports.summary import table_notes
from boosthuber._reports.suspects import suspect_table
from boosthuber._reports.tables import Entry, Table
from boosthuber._tables.datasets import Dataset

_SCREEN = 80  # characters; a table that would be wider gets narrower gaps
_MOST_SUSPECTS = 10  # with the findings, about a screen
Item = TypeVar("Item")


def printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot command the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def audit_text(
    data: Dataset, found: Examination, cautions: Sequence[str], colour: bool = False
) -> str:
    lines = [*summary(table_notes(data), cautions), Text(), *as_lines(found.findings)]
    if table := suspect_table(data, found, _MOST_SUSPECTS, with_cells=False):
        lines += [Text(), *drawn(table)]
    return rendered(lines, colour)


def as_warnings(cautions: Iterable[str]) -> list[str]:
    return [f"Warning: {sentence}" for sentence in cautions]


def as_lines(lines: Iterable[str], style: str = "") -> list[Text]:
    return [Text(printable(line), style) for line in lines]


def summary(notes: Iterable[str], cautions: Sequence[str]) -> list[Text]:
    return as_lines(notes) + as_lines(as_warnings(cautions), "yellow")


def rendered(lines: Sequence[Text], colour: bool) -> str:
    page = io.StringIO()
    console = Console(file=page, force_terminal=colour, force_jupyter=False)
    for line in lines:
        line.rstrip()
        console.print(line, soft_wrap=True)  # the terminal wraps, so that code can be copied
    return page.getvalue().rstrip("\n")


def drawn(table: Table) -> list[Text]:
    def text(entry: Entry) -> Text:
        return Text(f"*{entry.text}", "bold green") if entry.best else Text(entry.text)

    header = list(map(Text, table.header))
    sections = [[list(map(text, row)) for row in section] for section in table.sections]
    everything = [header, *(row for section in sections for row in section)]
    widths = [max(map(len, column)) for column in zip(*everything, strict=True)]
    gap = " " if sum(widths) + 2 * (len(widths) - 1) > _SCREEN else "  "

    def line(row: list[Text]) -> Text:
        for k, (cell, width) in enumerate(zip(row, widths, strict=True)):
            cell.align("left" if k in table.words else "right", width)
        return Text(gap).join(row)

    def span(first: int, columns: int) -> int:
        return sum(widths[first : first + columns]) + len(gap) * (columns - 1)

    lines = [Text(table.title, "bold")]
    for headings in table.headings:
        first = len(table.words)
        parts = [" " * span(0, first)]
        for name, columns in headings:
            parts.append(name.center(span(first, columns), "─" if columns > 1 else " "))
            first += columns
        lines.append(Text(gap.join(parts)))
    lines.append(line(header))
    for section in sections:
        rule = [Text("─" * span(0, len(widths)))] * (len(table.headings) < 2)  # those have rules
        lines += [*rule, *map(line, section)]
    return lines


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
