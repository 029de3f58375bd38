"""The patterns among the labels, a sentence each."""

from collections.abc import Iterator, Sequence

import numpy as np

from boosthuber._audit.clusters import Cluster
from boosthuber._audit.context import Context
from boosthuber._audit.keys import GROUPS
from boosthuber._audit.patterns import Pattern
from boosthuber._audit.verdicts import RowVerdicts
from boosthuber._labels.reasons import (
    ABOVE,
    BELOW,
    CODE,
    FIRST_SLIP,
    LONE_ABOVE,
    LONE_BELOW,
    REASONS,
    REPEATED,
    SIGN,
)
from boosthuber._labels.slips import POWERS
from boosthuber._noise.shape import FEWEST_REPEATS
from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.arrays import Array
from boosthuber._utilities.messages import counted, number

NOTHING = "The audit found nothing: no label looks wrong."
# How many of each get a sentence of their own, the largest first:
_MOST_RUNS, _MOST_EVENTS, _MOST_CHANGES, _MOST_CLUSTERS, _MOST_VALUES = 200, 5, 5, 5, 5
_MOST_LISTED = 100  # further events, by their time alone
AS_A_FACTOR = 1.5  # from which a ratio says more than a difference
_TOLD_AS = np.arange(len(REASONS), dtype=np.uint8)
_TOLD_AS[[REPEATED, LONE_ABOVE, LONE_BELOW]] = CODE, ABOVE, BELOW


def _labels(count: int | np.integer, singular: str, plural: str, adjective: str = "") -> str:
    return (
        f"{count:,} {adjective}label {singular}"
        if count == 1
        else f"{count:,} {adjective}labels {plural}"
    )


def names_of(data: Dataset, columns: Sequence[int], rows: Sequence[int] | Array) -> list[str]:
    """Return each row's cells in these columns, as in "shop Ulm, article 12"."""
    if not (columns and len(rows)):
        return [""] * len(rows)
    cells = data.text_of(np.array(rows))
    names = [data.group_name if k == GROUPS else data.features[k].name for k in columns]
    return [", ".join(f"{name} {cells[name][k]}" for name in names) for k in range(len(rows))]


class Findings:
    """Gathers what is to be told. Each wrong label is told of once."""

    def __init__(self, data: Dataset, verdicts: RowVerdicts) -> None:
        self._data, self._verdicts = data, verdicts
        self._faults: list[str] = []
        self._remarks: list[str] = []
        """On labels that count as real."""
        self.rows = np.zeros(len(data.y), bool)
        """A mask of those that a run, an event or a cluster accounts for."""

    def sentences(self, zero_share: float = 0.0) -> list[str]:
        """`zero_share` is that of zeros which count as real, but could also stand for "unknown"."""
        data, codes = self._data, self._verdicts.codes
        left, sentences = _TOLD_AS[codes], []
        for rows, sentence in list(_placeholders(data.y, left)):
            left[rows] = 0
            sentences.append(sentence)
        sentences += [*self._faults, *_slips(left)]
        if count := np.count_nonzero(left == SIGN):
            sentences.append(f"{_labels(count, 'has its', 'have their')} sign flipped.")
        for code, what in ((ABOVE, "above"), (BELOW, "below")):
            if count := np.count_nonzero(left == code):
                lie = _labels(count, "lies", "lie", "other " * bool(sentences))
                sentences.append(f"{lie} far {what} the expected range.")
        if count := np.count_nonzero(left == CODE):
            sentences.append(f"{_labels(count, 'looks', 'look', 'more ')} like a placeholder.")
        sentences = [*sentences, *self._remarks] or [NOTHING]
        if zero_share:
            sentences.append(
                f"{np.count_nonzero(data.y == 0):,} labels ({zero_share:.0%}) are 0, and count as "
                "real; if that means unknown, pass --missing-label 0 or leave those rows out."
            )
        return sentences

    def add_patterns(self, context: Context) -> None:
        def largest(kind: str) -> list[Pattern]:
            patterns = [pattern for pattern in context.patterns if pattern.kind == kind]
            return sorted(patterns, key=lambda each: -abs(each.size) * len(each.rows) ** 0.5)

        runs, events = context.faulty_runs, largest("event")
        for pattern in (*runs, *events):
            self.rows[pattern.rows] = True
        changes = largest("change")
        told = [*runs[:_MOST_RUNS], *changes[:_MOST_CHANGES]]
        names = iter(
            names_of(self._data, context.key.columns, [pattern.rows[0] for pattern in told])
        )
        self._faults += [self._run(context, run, next(names)) for run in runs[:_MOST_RUNS]]
        if more := runs[_MOST_RUNS:]:
            rows = counted(sum(len(run.rows) for run in more), "label")
            self._faults.append(f"{rows} lie in {counted(len(more), 'shorter run')}.")

        moving = "series" if context.key.columns else "labels"
        for event in events[:_MOST_EVENTS]:
            self._remarks.append(
                f"An event {self._when(event.rows, 'on')}: most {moving} lie "
                f"{self._size(context, event, 'the usual', moved=True)}, and count as real."
            )
        if more := events[_MOST_EVENTS:]:
            times = np.sort([self._times(event.rows)[0] for event in more[:_MOST_LISTED]])
            listed = ", ".join(map(self._data.time_text, times)) + ", ..." * (
                len(more) > len(times)
            )
            self._remarks.append(f"Smaller events, {len(more):,} in all, begin on {listed}.")
        for change, name in zip(changes, names, strict=False):
            whose = " of most series" if change.of_all else f" of {name}" if name else ""
            self._remarks.append(
                f"From {self._data.time_text(self._times(change.rows)[0])} on, the level{whose} "
                f"lies {self._size(context, change, 'the earlier one', True)}. That is no error."
            )
        if more := changes[_MOST_CHANGES:]:
            self._remarks.append(f"Other lasting changes of level: {len(more):,}.")

    def add_clusters(self, clusters: list[Cluster]) -> None:
        data, verdicts = self._data, self._verdicts
        for cluster in clusters:
            self.rows[cluster.rows] = True
        for column, rows, scatters in sorted(clusters, key=lambda each: -len(each.rows))[
            :_MOST_CLUSTERS
        ]:
            first, last = names_of(data, [column], rows[[0, -1]])
            if column != GROUPS and data.X[rows[0], column] < data.X[rows[-1], column]:
                name = data.features[column].name
                first = f"{name} from{first.removeprefix(name)} to{last.removeprefix(name)}"
            centre, usual = (
                float(np.median(data.y[rows])),
                float(np.median(verdicts.expected[rows])),
            )
            others = "expected"
            if np.median(verdicts.low[rows]) <= centre <= np.median(verdicts.high[rows]):
                usual, others = float(np.median(data.y)), "the others"
            start = (
                f"All {len(rows):,} rows with {first} lie {_beside(centre, usual)} than {others}"
            )
            if scatters:
                start = f"Most of the {len(rows):,} rows with {first} lie far off, to both sides"
            if column == GROUPS or scatters:
                self._faults.append(f"{start}. They get no repair.")
            else:
                self._remarks.append(f"{start}. They count as real, and get no repair.")
        if more := clusters[_MOST_CLUSTERS:]:
            self._remarks.append(f"Other categories that lie far off: {len(more):,}.")

    def _times(self, rows: Array) -> Array:
        assert self._data.time is not None
        return np.array([self._data.time[rows].min(), self._data.time[rows].max()])

    def _when(self, rows: Array, at: str) -> str:
        first, last = map(self._data.time_text, self._times(rows))
        return f"{at} {first}" if first == last else f"from {first} to {last}"

    def _run(self, context: Context, run: Pattern, name: str) -> str:
        start = (
            f"{len(run.rows):,} labels{f' of {name}' if name else ''} {self._when(run.rows, 'of')}"
        )
        if run.kind == "stuck":
            return f"{start} are stuck at {number(self._data.y[run.rows[0]])}."
        verb = "drift to" if run.kind == "drift" else "lie"
        return f"{start} {verb} {self._size(context, run, 'the expected')}."

    def _size(self, context: Context, pattern: Pattern, of: str, moved: bool = False) -> str:
        """Return words such as "12 above the usual (by 40%)". The expected may have `moved` too."""
        values = (self._data.y if moved else self._verdicts.expected)[pattern.rows]
        start = context.scale.scaled(np.median(values)) - moved * pattern.size
        usual, actual = context.scale.unscaled(start + np.array([0, pattern.size]))
        if pattern.kind == "offset":
            actual = usual + np.median(self._data.y[pattern.rows] - values)
        words = f"{number(abs(actual - usual), 2)} {'above' if pattern.size > 0 else 'below'} {of}"
        if not (context.scale.bend and min(usual, actual) > 0):
            return words
        if (ratio := actual / usual) < 2:
            return f"{words} (by {abs(ratio - 1):.0%})"
        return f"{words} ({number(ratio, 2)} times it)"


def _beside(actual: float, usual: float) -> str:
    """Return words such as "100 times higher"."""
    side = "higher" if actual > usual else "lower"
    low, high = sorted((actual, usual))
    if low > 0 and high >= AS_A_FACTOR * low:
        return f"{number(high / low, 2)} times {side}"
    return f"{number(high - low, 2)} {side}"


def _placeholders(labels: Array, codes: Array) -> Iterator[tuple[Array, str]]:
    marked = codes == CODE
    values, counts = np.unique(labels[marked], return_counts=True)
    for k in np.argsort(-counts, kind="stable")[:_MOST_VALUES]:
        are = _labels(counts[k], "is", "are")
        far = "far from all others" if counts[k] >= FEWEST_REPEATS else "like a placeholder"
        yield marked & (labels == values[k]), f"{are} exactly {number(values[k])}, {far}."


def _slips(codes: Array) -> Iterator[str]:
    counts = np.bincount(codes, minlength=FIRST_SLIP + len(POWERS))[FIRST_SLIP:]
    for sign, what in ((1, "large"), (-1, "small")):
        found = {abs(k): n for k, n in zip(POWERS, counts, strict=True) if n and k * sign > 0}
        if found:
            *others, last = (f"{10**k:,}" for k in found)
            factors = f"{', '.join(others)} or {last}" if others else last
            yield f"{_labels(sum(found.values()), 'looks', 'look')} {factors} times too {what}."
