"""The comparison's answer in plain sentences, and the code that follows from it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from boosthuber._boosters.code import literal
from boosthuber._boosters.registry import BOOSTER_NAMES
from boosthuber._comparison.code import code_for
from boosthuber._comparison.corruptions import FEATURE_FAULT
from boosthuber._comparison.goals import ON_ALL, TITLES
from boosthuber._comparison.models import BUILT_INS, ESTIMATOR, PRESCIENT
from boosthuber._comparison.results import CLEAN, ERROR_RANGE, Contender, Study
from boosthuber._comparison.safety import objection
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.messages import amount

_WORTH_TELLING = 0.02  # share of the error


class Verdict(NamedTuple):
    sentences: list[str]
    code: str

    def __str__(self) -> str:
        return "\n".join([*self.sentences, f"Use: {self.code}"])


def decide(studies: Sequence[Study]) -> Verdict:
    """Answer for the user's table, or for the examples taken together."""
    study, injected = studies[-1], _with_outliers(studies)
    if study.data.example and injected:
        winner, sentences = injected[0], [injected[1]]
    else:
        winner, sentences = _as_they_are(study)
        if study.found is not None:
            wrong, rows = len(study.found.suspects()), len(study.data.y)
            sentences.append(
                f"{wrong / rows:.1%} of the labels look wrong ({wrong:,} of {rows:,})."
                if wrong
                else "No label looks wrong."
            )
        sentences += [injected[1]] if injected else []
        sentences += _how_to_fit(study.data, winner)
    return Verdict(sentences, code_for(study.summaries[winner, CLEAN].middle.model, study.data))


def _named(contender: Contender) -> str:
    kind = "built-in " if contender.method in BUILT_INS else ""
    return f"{kind}{contender.method} in {BOOSTER_NAMES[contender.booster]}"


def _percent(excess: float) -> str:
    side = "below" if excess <= 0 else "above"
    return f"{abs(excess):.1%} {side}" if excess < 10 else f"{amount(1 + excess, 3)} times"


def _best_of_the_other_camp(ranked: list[Contender], winner: Contender) -> Contender:
    return next(c for c in ranked if (c.method in BUILT_INS) != (winner.method in BUILT_INS))


def _first_that_is_safe(study: Study, ranked: list[Contender]) -> tuple[Contender, list[str]]:
    objections = []
    for winner in ranked:
        if (reason := objection(study, winner)) is None:
            break
        objections.append(reason)
    else:
        winner = next(contender for contender in ranked if contender.method == ESTIMATOR)
        return winner, ["No contender withstands the wildest labels, so correct those first."]
    if not objections:
        return winner, []
    others = f" So too the next {len(objections) - 1}." if objections[1:] else ""
    name = _named(ranked[0])
    return winner, [
        f"The lowest error is that of {name}, which is ruled out: {objections[0]}.{others}"
    ]


def _as_they_are(study: Study) -> tuple[Contender, list[str]]:
    errors, figure = study.figures(CLEAN), study.goal.error
    ranked = sorted(errors, key=errors.__getitem__)
    winner, sentences = _first_that_is_safe(study, ranked)
    other = _best_of_the_other_camp(ranked, winner)
    excess, noise = study.excess(winner, other, CLEAN, figure)
    gain, splits = -excess, len(study.splits)
    camp = "A built-in" if winner.method in BUILT_INS else "A robust objective"
    camp = "The estimator" if winner.method == ESTIMATOR else camp  # it may hold a built-in
    sentences.append(
        f"{camp} {'is the safe choice' if sentences else 'wins'} on the labels as they are: "
        f"{_named(winner)} has {'an' if figure == 'mae' else 'a'} {TITLES[figure]} of "
        f"{amount(errors[winner])}, {_percent(-gain)} that of {_named(other)}."
    )
    if math.isnan(noise):
        sentences.append("One split cannot tell whether that is within the noise.")
    else:
        interval = f"95% interval {gain - noise:.1%} to {gain + noise:.1%} over {splits} splits"
        sentences.append(
            f"That is {'within' if abs(gain) <= noise else 'beyond'} the noise ({interval})."
        )
    if study.data.time is not None and splits > 1:
        latest = amount(study.summaries[winner, CLEAN].by_split(figure)[0])
        sentences.append(f"On the latest test rows alone, its {TITLES[figure]} is {latest}.")
    if study.leaves_out:
        on_all = study.figures(CLEAN, figure + ON_ALL)
        best = min(on_all, key=on_all.__getitem__)
        if (lead := study.excess(best, winner, CLEAN, figure + ON_ALL)[0]) < -_WORTH_TELLING:
            sentences.append(f"If every label is right, {_named(best)} is {_percent(lead)} it.")
    if study.goal.name == "mean" and study.goal.amounts:
        total, of_all = (study.figures(CLEAN, "total" + end)[winner] for end in ("", ON_ALL))
        also = f", and to {of_all:.2f} of that of all labels" * study.leaves_out
        sentences.append(f"Its predictions add up to {total:.2f} of the true total{also}.")
    if isinstance(level := study.goal.name, float):
        covered = study.figures(CLEAN, "coverage")[winner]
        sentences.append(
            f"It covers {covered:.1%} of the test labels, for a goal of {100 * level:g}%."
        )
    return winner, sentences


def _with_outliers(studies: Sequence[Study]) -> tuple[Contender, str] | None:
    """Rank by the geometric mean, over the label faults, of the error over the best prescient's."""
    cells = []
    for study in studies:
        for cell in (cell for cell in study.injected if cell.corruption != FEATURE_FAULT):
            logs = {c: math.log(np.clip(e, *ERROR_RANGE)) for c, e in study.figures(cell).items()}
            best = min(log for c, log in logs.items() if c.method == PRESCIENT)
            cells.append({c: log - best for c, log in logs.items() if c.method != PRESCIENT})
    if not cells:
        return None
    everywhere = [c for c in cells[0] if all(c in cell for cell in cells)]
    damage = {c: float(np.expm1(np.mean([cell[c] for cell in cells]))) for c in everywhere}
    ranked = sorted(damage, key=damage.__getitem__)
    winner, other = ranked[0], _best_of_the_other_camp(ranked, ranked[0])
    return winner, (
        f"With outliers injected into the labels, {_named(winner)} does best: its "
        f"{TITLES[studies[0].goal.error]} is {_percent(damage[winner])} the prescient model's, "
        f"against {_percent(damage[other])} for {_named(other)}."
    )


def _how_to_fit(data: Dataset, winner: Contender) -> Iterator[str]:
    """Yield what the measured model was given beside the table and its labels."""
    given = {"sample_weight": ("weight", data.weights)}
    if winner.method == ESTIMATOR:
        given |= {"groups": ("group", data.groups), "time": ("time", data.time)}
    arguments = [
        f"{name}={literal(data.roles[role]) if role in data.roles else ''}"
        for name, (role, values) in given.items()
        if values is not None
    ]
    if arguments:
        yield f"Pass {' and '.join(arguments)} to its fit, as the comparison did."
