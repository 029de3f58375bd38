"""The comparison as one self-contained HTML page."""

from collections.abc import Iterator, Sequence

from boosthuber._boosters.registry import BOOSTER_NAMES
from boosthuber._comparison.goals import TITLES
from boosthuber._comparison.reports.errors import error_tables, legend, standings
from boosthuber._comparison.reports.summary import study_notes
from boosthuber._comparison.results import Study
from boosthuber._comparison.verdict import Verdict
from boosthuber._reports.html import can_draw, page
from boosthuber._reports.suspects import suspect_table

_SUSPECTS = 25  # rows; the CSV has them all


def comparison_page(studies: Sequence[Study], verdict: Verdict, cautions: Sequence[str]) -> str:
    data, found = studies[0].data, studies[0].found
    return page(
        "comparison.html",
        title=f"Robust objectives on {' and '.join(study.data.name for study in studies)}",
        verdict=verdict,
        cautions=cautions,
        notes=[line for study in studies for line in study_notes(study)],
        charts=list(_charts(studies)) if can_draw() else [],
        tables=error_tables(studies, margins=True),
        legend=legend(studies, margins=True),
        findings=found.findings if found else [],
        suspects=found and suspect_table(data, found, _SUSPECTS, with_cells=True),
    )


def _charts(studies: Sequence[Study]) -> Iterator[tuple[str, list[str]]]:
    from boosthuber._charts.standings import standings_svgs

    for study in studies:
        for booster in study.boosters:
            where = f"{study.data.name} in {BOOSTER_NAMES[booster]}"
            title = f"Test {TITLES[study.goal.error]} relative to the best: {where}"
            yield title, standings_svgs(standings(studies, study, booster))
