"""Sentences on how a comparison used the rows."""

from collections.abc import Iterator

import numpy as np

from boosthuber._comparison.results import Study
from boosthuber._reports.summary import table_notes
from boosthuber._utilities.messages import counted

_TESTED_ON = {
    (True, False): "The test rows are later than the training rows.",
    (False, True): "The test rows are of groups that training has not seen.",
    (True, True): "The test rows are later than the training rows, and of other groups.",
}


def study_notes(study: Study) -> Iterator[str]:
    data = study.data
    if data.example:
        return
    yield from table_notes(data)
    weighted = len(data.y) if data.weights is None else np.count_nonzero(data.weights)
    if len(study.sample) < weighted:
        yield (
            f"Compared on {len(study.sample):,} rows, a sample of its {weighted:,} labelled rows; "
            "--max-rows all (max_rows=None) lifts the limit. All were audited."
        )
    if tested := _TESTED_ON.get((data.time is not None, data.groups is not None)):
        yield tested
    if doubted := np.count_nonzero(~study.trusted[study.sample]):
        yield (
            f"Test errors leave out {counted(doubted, 'label')} with a named fault, such as a code "
            "or a slip by a power of ten. Training keeps every row."
        )
