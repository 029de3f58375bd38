"""Choosing among a target's candidates, by quick trees on held-out rows of the sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, count, islice
from typing import NamedTuple

import numpy as np

from boosthuber._estimation.candidates import LOG_MARGIN
from boosthuber._estimation.data import Data
from boosthuber._estimation.trainer import Trainer, Validation
from boosthuber._targets.floor import shrinkage
from boosthuber._targets.judged import Judged
from boosthuber._targets.targets import Candidate, Target
from boosthuber._utilities.arrays import Array

_ENOUGH_ROWS = 1000  # held out; on the wide suite, more no longer change which tasks are lost
# So many go on to a second fold, and two to the rest, if their error is within this of the best.
_FINALISTS, _WITHIN = 3, 1.1
_DIP_MARGIN = 0.02  # for a sum that may dip below 0, since only a log link is sure not to
_CLEARLY = 2  # standard errors


class Split(NamedTuple):
    training: Judged
    held: Judged


@dataclass
class Trial:
    """A candidate's results, with an entry for each split on which it has run."""

    candidate: Candidate
    predictions: list[Array] = field(default_factory=list)
    curves: list[Array] = field(default_factory=list)

    @property
    def curve(self) -> Array:
        """The validation score by round. A run that has stopped keeps its last."""
        curves = [curve for curve in self.curves if len(curve)] or [np.zeros(1)]
        length = max(map(len, curves))
        return np.mean(
            [np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0
        )

    @property
    def rounds(self) -> int:
        return int(np.nan_to_num(self.curve, nan=np.inf).argmin()) + 1

    @property
    def log(self) -> bool:
        return self.candidate.recipe.is_log


Members = tuple[Trial, ...]


def name_of(members: Members) -> str:
    names = [trial.candidate.name for trial in members]
    return names[0] if len(names) == 1 else f"the average of ({names[0]}) and ({names[1]})"


class Search:
    def __init__(self, target: Target, trainer: Trainer, splits: Iterable[Split], stops: bool):
        self._target, self._trainer, self._stops = target, trainer, stops
        self._coming: Iterator[Split] = iter(splits)
        self._splits: list[Split] = []
        self._validated: list[Data] = []
        self.errors: dict[str, float] = {}
        """Of all that were tried, in label units."""

    def choose(self, candidates: list[Candidate], rounds_for_two: float) -> Members:
        """Return the best candidate, or two whose average is better and fits in those rounds."""
        trials = [Trial(candidate) for candidate in candidates]
        self._add_split(trials)
        ratios: dict[str, float] = {}
        for places in count(_FINALISTS, -1):
            trials.sort(key=lambda trial: self._handicapped((trial,)))
            errors = {trial.candidate.name: self._error((trial,)) for trial in trials}
            least = min(errors.values())
            ratios |= {name: error / least if least else 1.0 for name, error in errors.items()}
            close = [t for t in trials[1:] if errors[t.candidate.name] <= _WITHIN * least]
            trials = [trials[0], *close][: max(places, 2)]
            if self._held_rows >= _ENOUGH_ROWS or not self._add_split(trials):
                break
        options: list[Members] = [(trial,) for trial in trials]
        options += [
            (a, b)
            for a, b in combinations(trials, 2)
            if a.log == b.log and a.rounds + b.rounds <= rounds_for_two
        ]
        # Those that were dropped keep their distance from the leader of their last split.
        self.errors = {name: ratio * least for name, ratio in ratios.items()}
        self.errors |= {name_of(members): self._error(members) for members in options}
        return self._against_rival(min(options, key=self._handicapped))

    @property
    def _held_rows(self) -> int:
        return sum(len(rows.y) for rows in self._validated)

    def held_out(self, members: Members, every_split: bool) -> Array:
        """Return the predictions of the held-out rows, split after split."""
        while every_split and self._add_split(members):
            pass
        return self._predictions(members)

    def _add_split(self, trials: Iterable[Trial]) -> bool:
        for split in islice(self._coming, 1):
            self._splits.append(split)
            self._validated.append(self._target.validated(split.held))
            for trial in trials:
                self._run(trial)
            return True
        return False

    def _run(self, trial: Trial) -> None:
        """Run on the first split that it has not seen."""
        k, (_, recipe, labels) = len(trial.curves), trial.candidate
        held = self._validated[k]
        validation = Validation(held, self._target.errors) if self._stops else None
        trees, curve, _ = self._trainer.train(recipe, labels(self._splits[k].training), validation)
        trial.predictions.append(trees.predict(held.X))
        trial.curves.append(curve)

    def _predictions(self, members: Members) -> Array:
        each = np.array([np.concatenate(trial.predictions) for trial in members])
        if members[0].log:
            return np.prod(each ** (1 / len(members)), axis=0)
        predictions = each.mean(axis=0)
        if not self._target.never_negative:
            return predictions
        mean, factor = shrinkage(predictions)  # as the final model's will be
        return mean + factor * (predictions - mean)

    def _row_errors(self, members: Members, parts: list[Data]) -> tuple[Array, Array]:
        labels, counts = np.concatenate([(rows.y, rows.counts) for rows in parts], axis=1)
        with np.errstate(over="ignore", invalid="ignore"):  # a built-in may diverge
            return self._target.errors(labels, self._predictions(members)), counts

    def _error(self, members: Members) -> float:
        errors, counts = self._row_errors(members, self._validated)
        score = np.nan_to_num(np.average(errors, weights=counts), nan=np.inf, posinf=np.inf)
        return self._target.in_label_units(float(score))

    def _handicapped(self, members: Members) -> float:
        if members[0].log:
            return self._error(members) * (1 + LOG_MARGIN)
        may_dip = self._target.reaches_zero or min(map(np.min, members[0].predictions)) < 0
        return self._error(members) * (1 + _DIP_MARGIN * (may_dip and self._target.never_negative))

    def _against_rival(self, members: Members) -> Members:
        if (candidate := self._target.rival(members[0].candidate)) is None:
            return members
        rival = Trial(candidate)
        for _ in self._splits:
            self._run(rival)
        self.errors[candidate.name] = self._error((rival,))
        if self.errors[candidate.name] < self._error(members):
            return (rival,)
        plain = [split.held.counted() for split in self._splits]
        (ours, counts), (theirs, _) = (self._row_errors(m, plain) for m in (members, (rival,)))
        gains = (ours - theirs) * counts
        return (rival,) if gains.mean() > _CLEARLY * gains.std() / np.sqrt(len(gains)) else members
