"""The comparison's answer in plain sentences, and the line of code that follows from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boosthuber._comparison.contenders import BuiltIn
from boosthuber._comparison.corruptions import FEATURE_FAULT
from boosthuber._comparison.experiment import BUILT_INS, PRESCIENT
from boosthuber._comparison.results import BOOSTER_NAMES, CLEAN, Contender, Study, margin


class Verdict(NamedTuple):
    sentences: list[str]
    code: str

    def __str__(self) -> str:
        return "\n".join([*self.sentences, f"Use: {self.code}"])


def _named(contender: Contender) -> str:
    kind = "built-in " if contender.method in BUILT_INS else ""
    return f"{kind}{contender.method} in {BOOSTER_NAMES[contender.booster]}"


def _signed(excess: float) -> str:
    return f"{abs(excess):.1%} {'below' if excess < 0 else 'above'}"


def _leaders(errors: dict[Contender, float]) -> tuple[Contender, Contender]:
    """Return the best contender, and the best of the other camp: built in, or ours."""
    ranked = sorted(errors, key=errors.__getitem__)
    built_in = ranked[0].method in BUILT_INS
    return ranked[0], next(c for c in ranked if (c.method in BUILT_INS) != built_in)


def _as_they_are(study: Study) -> tuple[Contender, list[str]]:
    clean = {c: summary for (c, cell), summary in study.summaries.items() if cell == CLEAN}
    winner, other = _leaders({contender: summary.mae for contender, summary in clean.items()})
    gains = (clean[other].maes - clean[winner].maes) / (clean[other].mae or 1)
    gain, noise = float(gains.mean()), margin(gains)
    opening = "A built-in wins" if winner.method in BUILT_INS else "A robust objective wins"
    result = (
        f"{opening} on the labels as they are: {_named(winner)} has an MAE of "
        f"{clean[winner].mae:.4g}, {gain:.1%} below that of {_named(other)}."
    )
    if math.isnan(noise):
        return winner, [result, "One split cannot tell whether that is within the noise."]
    side = "within" if gain <= noise else "beyond"
    interval = f"95% interval {gain - noise:.1%} to {gain + noise:.1%} over {len(gains)} splits"
    return winner, [result, f"That is {side} the noise ({interval})."]


def _with_outliers(studies: Sequence[Study]) -> tuple[Contender, str] | None:
    """Rank by the geometric mean, over the label faults, of the MAE over the best prescient's."""
    logs: dict[Contender, list[float]] = {}
    for study in studies:
        for cell in (cell for cell in study.injected if cell.corruption != FEATURE_FAULT):
            errors = {c: max(study.summaries[c, cell].mae, 1e-300) for c in study.contenders}
            best = min(error for c, error in errors.items() if c.method == PRESCIENT)
            for contender, error in errors.items():
                if contender.method != PRESCIENT:
                    logs.setdefault(contender, []).append(math.log(error) - math.log(best))
    if not logs:
        return None
    damage = {contender: float(np.expm1(np.mean(values))) for contender, values in logs.items()}
    winner, other = _leaders(damage)
    return winner, (
        f"With outliers injected into the labels, {_named(winner)} does best: its MAE is "
        f"{_signed(damage[winner])} the prescient model's, against {_signed(damage[other])} for "
        f"{_named(other)}."
    )


def _code(study: Study, contender: Contender) -> str:
    lightgbm = contender.booster == "lightgbm"
    wrapper = "lightgbm.LGBMRegressor" if lightgbm else "xgboost.XGBRegressor"
    objectives = [trial.objective for trial in study.summaries[contender, CLEAN].trials]
    first = objectives[0]
    if not isinstance(first, BuiltIn):
        return f"{wrapper}(objective=boosthuber.{first!r})"
    arguments = [f'objective="{first.name(contender.booster)}"']
    if first.delta is not None:
        delta = np.median([objective.delta for objective in objectives])
        arguments.append(f"{'alpha' if lightgbm else 'huber_slope'}={delta:.4g}")
    if not lightgbm:
        arguments.append(f"base_score={np.median(study.data.y):.8g}")
    return f"{wrapper}({', '.join(arguments)})"


def decide(studies: Sequence[Study]) -> Verdict:
    """Answer for the user's table, or for the examples taken together."""
    study, injected = studies[-1], _with_outliers(studies)
    if study.data.example and injected:
        return Verdict([injected[1]], _code(study, injected[0]))
    winner, sentences = _as_they_are(study)
    if study.judgement is not None:
        wrong, rows = len(study.suspects()), len(study.data.y)
        sentences.append(f"{wrong / rows:.1%} of the labels look wrong ({wrong:,} of {rows:,}).")
    return Verdict(sentences + ([injected[1]] if injected else []), _code(study, winner))
