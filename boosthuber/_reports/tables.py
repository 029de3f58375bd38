"""What the terminal, the page and the file of suspects show, as plain rows of text."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from boosthuber._comparison.experiment import BUILT_INS, PRESCIENT
from boosthuber._comparison.results import BOOSTER_NAMES, CLEAN, Cell, Contender, Study

_CELLS_BESIDE_THE_CLEAN_ONE = 3


class Table(NamedTuple):
    title: str
    header: list[str]
    sections: list[list[list[str]]]
    labels: int
    """How many leading columns hold names and not figures."""
    best: frozenset[tuple[int, int, int]] = frozenset()
    """(section, row, column) of the lowest errors."""


class _Column(NamedTuple):
    title: str
    cell: Cell
    figure: str
    with_margin: bool = False


def figure(value: float, like: float | None = None) -> str:
    """Return `value` with the decimals that give `like` four significant digits."""
    like = abs(like or value)
    if not (1e-3 <= like < 1e7 and abs(value) < 1e3 * like):
        return f"{value:.3g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(like)))}f}"


def method_name(contender: Contender) -> str:
    return f"{contender.method}*" if contender.method in BUILT_INS else contender.method


def notes(study: Study) -> list[str]:
    data, rows = study.data, len(study.data.y)
    lines = [f"{data.name}: {rows:,} rows, {data.X.shape[1]} features, target {data.target!r}."]
    lines += data.notes
    if doubted := int((~study.trusted).sum()):
        lines.append(
            f"Test errors leave out {doubted:,} rows whose labels look wrong to both built-in L1 "
            "and AutoRobust(). Training keeps them."
        )
    return lines


LEGEND = (
    "* built into the booster. ± is the 95% interval over the splits. The prescient model is the "
    "best built-in, trained without the spoiled rows."
)


def error_tables(studies: Sequence[Study], margins: bool = False) -> Iterator[Table]:
    """Yield one table if all cells fit beside each other, or else one for each share."""
    cells = studies[0].injected
    as_is = [_Column("MAE", CLEAN, "mae", True), _Column("RMSE", CLEAN, "rmse", True)]
    if 0 < len(cells) <= _CELLS_BESIDE_THE_CLEAN_ONE:
        spoiled = [_Column(f"MAE, {c.share:.0%}\n{c.corruption}", c, "mae", margins) for c in cells]
        untouched = [c._replace(title=f"{c.title},\nas they are") for c in as_is[:1]]
        yield _table("Error on test labels", studies, untouched + spoiled)
        return
    effort = [_Column("rounds", CLEAN, "rounds"), _Column("seconds", CLEAN, "seconds")]
    yield _table("The labels as they are", studies, as_is + effort)
    for share in dict.fromkeys(cell.share for cell in cells):
        columns = [_Column(c.corruption, c, "mae", margins) for c in cells if c.share == share]
        yield _table(f"MAE with {100 * share:g}% of the rows spoiled", studies, columns)


def _table(title: str, studies: Sequence[Study], columns: list[_Column]) -> Table:
    sections: list[list[list[str]]] = []
    best = set()
    for study in studies:
        for booster in dict.fromkeys(contender.booster for contender in study.contenders):
            contenders = [
                c
                for c in study.contenders
                if c.booster == booster and any((c, col.cell) in study.summaries for col in columns)
            ]
            heading = [study.data.name] * (len(studies) > 1) + [BOOSTER_NAMES[booster]]
            rows = [
                [heading[k] if k < len(heading) else "", method_name(c)]
                for k, c in enumerate(contenders)
            ]
            for column in columns:
                texts, lowest = _column_texts(study, contenders, column)
                best |= {(len(sections), row, len(rows[0])) for row in lowest}
                for row, text in zip(rows, texts, strict=True):
                    row.append(text)
            sections.append(rows)
    return Table(title, ["", "method", *(c.title for c in columns)], sections, 2, frozenset(best))


def _column_texts(
    study: Study, contenders: list[Contender], column: _Column
) -> tuple[list[str], list[int]]:
    """Return a column's texts, and the rows that hold its lowest error."""
    summaries = [study.summaries.get((contender, column.cell)) for contender in contenders]
    values = [getattr(summary, column.figure, math.inf) for summary in summaries]
    if column.figure in ("rounds", "seconds"):
        return [
            f"{value:.2f}" if column.figure == "seconds" else str(value) for value in values
        ], []
    lowest = min(v for v, c in zip(values, contenders, strict=True) if c.method != PRESCIENT)
    texts = []
    for summary, value in zip(summaries, values, strict=True):
        margin = getattr(summary, f"{column.figure}_margin", math.nan)
        shown = column.with_margin and not math.isnan(margin)
        texts.append(
            figure(value, lowest) + (f" ± {figure(margin, lowest)}" if shown else "")
            if summary
            else ""
        )
    return texts, [row for row, value in enumerate(values) if value == lowest]


def suspect_table(study: Study, most: int | None = None) -> Table:
    """Return the rows whose labels look wrong. Row 1 is the first one under the header."""
    data, rows = study.data, []
    suspects = study.suspects()[:most]
    cells = data.text_of(suspects)
    header = ["row", "expected", "outlier_score"]
    while set(header) & {name.casefold() for name in cells}:
        header = [f"_{name}" for name in header]
    if study.judgement is not None:
        expected, scores = study.judgement
        for rank, k in enumerate(suspects):
            own = [str(data.places[k] + 1), f"{expected[k]:.7g}", f"{scores[k]:.1f}"]
            rows.append(own + [values[rank] for values in cells.values()])
    return Table("The most suspect rows", [*header, *cells], [rows], 0)
