"""Self-contained HTML pages, and that of the audit."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import jinja2

from boosthuber._audit.examination import Examination
from boosthuber._audit.verdicts import COVERAGE
from boosthuber._reports.summary import table_notes
from boosthuber._reports.suspects import suspect_table
from boosthuber._tables.datasets import Dataset

_SUSPECTS = 100  # rows; the CSV has them all
_MOST_SERIES = 50  # charts, which take some seconds and two megabytes


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("boosthuber._reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = {"coverage": f"{COVERAGE:.0%}", "can_draw": can_draw()}
    return environment.get_template(template).render(values | shared)


def audit_page(data: Dataset, found: Examination, cautions: Sequence[str]) -> str:
    scatter, series = None, []
    if can_draw() and len(data.y):
        from boosthuber._charts import audits

        scatter = audits.labels_svg(data, found)
        series = [(s.name, audits.series_svg(data, found, s)) for s in found.series[:_MOST_SERIES]]
    return page(
        "audit.html",
        title=f"Audit of {data.target} in {data.name}",
        target=data.target,
        findings=found.findings,
        cautions=cautions,
        notes=table_notes(data),
        scatter=scatter,
        series=series,
        more_series=len(found.series) - len(series),
        suspects=suspect_table(data, found, _SUSPECTS, with_cells=True),
    )
