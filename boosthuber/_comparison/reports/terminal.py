"""The comparison as text."""

from collections.abc import Sequence

from rich.text import Text

from boosthuber._comparison.reports.errors import error_tables, legend
from boosthuber._comparison.reports.summary import study_notes
from boosthuber._comparison.results import Study
from boosthuber._comparison.verdict import Verdict
from boosthuber._reports.terminal import as_lines, drawn, rendered, summary


def comparison_text(
    studies: Sequence[Study], verdict: Verdict, cautions: Sequence[str], colour: bool = False
) -> str:
    lines = summary((note for study in studies for note in study_notes(study)), cautions)
    for table in error_tables(studies):
        lines += [Text()] * bool(lines) + drawn(table)
    lines += [Text(legend(studies), "dim")] + [Text()] * (not studies[0].data.example)
    return rendered(lines + as_lines(str(verdict).split("\n")), colour)
