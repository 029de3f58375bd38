"""The comparison and the audit, each as one self-contained HTML page."""

from collections.abc import Sequence
from typing import Any

import jinja2

from boosthuber._audit.examination import Examination
from boosthuber._audit.verdicts import COVERAGE
from boosthuber._comparison.results import Study
from boosthuber._comparison.verdict import Verdict
from boosthuber._reports import charts, scatter
from boosthuber._reports.errors import error_tables, legend
from boosthuber._reports.summary import study_notes, table_notes
from boosthuber._reports.suspects import suspect_table
from boosthuber._tables.datasets import Dataset

_COMPARISON_SUSPECTS, _AUDIT_SUSPECTS = 25, 100  # rows; the CSV has them all


def _page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("boosthuber._reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["pixel"] = "{:.1f}".format
    environment.globals["coverage"] = f"{COVERAGE:.0%}"
    return environment.get_template(template).render(values)


def comparison_page(studies: Sequence[Study], verdict: Verdict, cautions: Sequence[str]) -> str:
    data, found = studies[0].data, studies[0].found
    return _page(
        "comparison.html",
        title=f"Robust objectives on {' and '.join(study.data.name for study in studies)}",
        verdict=verdict,
        cautions=cautions,
        notes=[line for study in studies for line in study_notes(study)],
        panels=[panel for study in studies for panel in charts.panels(study)],
        width=charts.WIDTH,
        height=charts.HEIGHT,
        ceiling=charts.CEILING,
        tables=error_tables(studies, margins=True),
        legend=legend(studies, margins=True),
        findings=found.findings if found else [],
        suspects=found and suspect_table(data, found, _COMPARISON_SUSPECTS, with_cells=True),
    )


def audit_page(data: Dataset, found: Examination, cautions: Sequence[str]) -> str:
    return _page(
        "audit.html",
        title=f"Audit of {data.target} in {data.name}",
        target=data.target,
        findings=found.findings,
        cautions=cautions,
        notes=table_notes(data),
        picture=scatter.scatter(data, found),
        width=scatter.WIDTH,
        height=scatter.HEIGHT,
        suspects=suspect_table(data, found, _AUDIT_SUSPECTS, with_cells=True),
    )
