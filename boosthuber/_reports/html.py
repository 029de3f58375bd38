"""The comparison as one self-contained HTML page."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from boosthuber._comparison.experiment import BUILT_INS, PRESCIENT
from boosthuber._comparison.results import BOOSTER_NAMES, CLEAN, Cell, Contender, Study
from boosthuber._comparison.verdict import decide
from boosthuber._reports.tables import (
    LEGEND,
    Table,
    error_tables,
    method_name,
    notes,
    suspect_table,
)

_MOST_SUSPECTS = 25
_CEILING = 2.5  # a chart ends at this multiple of its lowest error, so that the leaders stay apart
_BUILT_IN_COLOURS = ("#8c8c8c", "#e69f00", "#cc79a7", "#d55e00")
_OUR_COLOURS = ("#0072b2", "#009e73", "#56b4e9", "#6a3d9a", "#7f6000", "#00545c", "#99cc33")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
.verdict { border-left: 4px solid #0072b2; background: #f2f7fb; padding: .3rem 1rem }
code { overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap }
tbody { border-top: 1px solid #bbb }
.name { text-align: left }
.best { font-weight: 700; background: #e6f4ec }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); gap: .5rem }
.key span { margin-right: 1rem; white-space: nowrap }
svg text { font-size: 11px; fill: #333 }
.note { color: #555 }
"""


def page(studies: Sequence[Study]) -> str:
    verdict = decide(studies)
    title = escape(f"Robust objectives on {' and '.join(study.data.name for study in studies)}")
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
        '<div class="verdict">',
        *(f"<p>{escape(sentence)}</p>" for sentence in verdict.sentences),
        f"<p>Use: <code>{escape(verdict.code)}</code></p></div>",
        *(f'<p class="note">{escape(line)}</p>' for study in studies for line in notes(study)),
        *(part for study in studies for part in _charts(study)),
        *map(_table, error_tables(studies, margins=True)),
        f'<p class="note">{escape(LEGEND)}</p>',
        *(_suspects(study) for study in studies if study.judgement is not None),
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _suspects(study: Study) -> str:
    found = len(study.suspects())
    if not found:
        return "<h2>The most suspect rows</h2><p>No label looks wrong.</p>"
    return _table(suspect_table(study, _MOST_SUSPECTS)) + (
        f'<p class="note">{min(found, _MOST_SUSPECTS)} of {found:,}. Row 1 is the first row under '
        "the header. The score is the log of the odds that the label is wrong.</p>"
    )


def _table(table: Table) -> str:
    def cell(tag: str, text: str, column: int, best: bool = False) -> str:
        style = "name" if column < table.labels else "best" if best else ""
        return f'<{tag} class="{style}">{escape(text)}</{tag}>'

    html = [f'<h2>{escape(table.title)}</h2><div class="wide"><table><thead><tr>']
    html += [*(cell("th", text, c) for c, text in enumerate(table.header)), "</tr></thead>"]
    for s, section in enumerate(table.sections):
        html.append("<tbody>")
        for r, row in enumerate(section):
            cells = (cell("td", text, c, (s, r, c) in table.best) for c, text in enumerate(row))
            html.append(f"<tr>{''.join(cells)}</tr>")
        html.append("</tbody>")
    return "".join([*html, "</table></div>"])


def _strokes(contenders: list[Contender]) -> dict[Contender, str]:
    ours, strokes = iter(_OUR_COLOURS), {}
    for contender in contenders:
        if contender.method == PRESCIENT:
            strokes[contender] = 'stroke="#000" stroke-width="1.5" stroke-dasharray="2 3"'
        elif contender.method in BUILT_INS:
            colour = _BUILT_IN_COLOURS[BUILT_INS.index(contender.method)]
            strokes[contender] = f'stroke="{colour}" stroke-width="1.5" stroke-dasharray="7 3"'
        else:
            strokes[contender] = f'stroke="{next(ours)}" stroke-width="2.5"'
    return strokes


def _charts(study: Study) -> Iterator[str]:
    kinds = dict.fromkeys(cell.corruption for cell in study.injected)
    for booster in dict.fromkeys(c.booster for c in study.contenders) if kinds else ():
        strokes = _strokes([c for c in study.contenders if c.booster == booster])
        where = escape(f"{study.data.name} in {BOOSTER_NAMES[booster]}")
        yield f'<h2>MAE against the share of outliers: {where}</h2><p class="key">'
        for contender, stroke in strokes.items():
            line = f'<svg width="26" height="10"><path d="M0 5H26" {stroke}/></svg>'
            yield f"<span>{line} {escape(method_name(contender))}</span>"
        yield '</p><div class="charts">'
        yield from (_chart(study, kind, strokes) for kind in kinds)
        yield f'</div><p class="note">Charts end at {_CEILING} times their lowest error.</p>'


def _chart(study: Study, kind: str, strokes: dict[Contender, str]) -> str:
    cells: list[Cell] = [CLEAN, *(cell for cell in study.injected if cell.corruption == kind)]
    lines = {
        c: [
            (cell.share, study.summaries[c, cell].mae)
            for cell in cells
            if (c, cell) in study.summaries
        ]
        for c in strokes
    }
    errors = [error for line in lines.values() for _, error in line if math.isfinite(error)]
    low, high = 0.95 * min(errors), 1.05 * min(max(errors), _CEILING * min(errors)) or 1.0
    width, height = 190, 150

    def x(share: float) -> float:
        return width * share / cells[-1].share

    def y(error: float) -> float:
        return height * (1 - min((error - low) / (high - low), 1e3))

    svg = [
        f'<svg viewBox="-52 -24 262 200" role="img" aria-label="MAE under {escape(kind)}">',
        f'<text y="-9" font-weight="700">{escape(kind)}</text>',
    ]
    for tick in (low + (high - low) * k / 3 for k in range(4)):
        svg.append(f'<path d="M0 {y(tick):.1f}H{width}" stroke="#e3e3e3"/>')
        svg.append(f'<text x="-5" y="{y(tick) + 4:.1f}" text-anchor="end">{tick:.4g}</text>')
    svg += [
        f'<text x="{x(c.share):.1f}" y="{height + 16}" text-anchor="middle">'
        f"{100 * c.share:g}%</text>"
        for c in cells
    ]
    svg.append(f'<svg width="{width}" height="{height}">')  # a nested svg clips what it holds
    for contender, line in lines.items():
        if contender.method == PRESCIENT:  # with nothing to drop, it is the best built-in
            start = min(lines[c][0][1] for c in lines if c.method in BUILT_INS)
            line = [(0.0, start), *line]
        points = " ".join(f"{x(share):.1f},{y(error):.1f}" for share, error in line)
        svg.append(f'<polyline points="{points}" fill="none" {strokes[contender]}/>')
    return "".join([*svg, "</svg></svg>"])
