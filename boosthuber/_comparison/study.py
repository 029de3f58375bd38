"""The steps of a comparison on one table: audit, sample, split, train."""

from functools import partial

import numpy as np
from joblib import delayed

from boosthuber._audit.examination import Progress, examine
from boosthuber._comparison.experiment import Parts, run_task, take, tasks
from boosthuber._comparison.goals import Goal
from boosthuber._comparison.options import Options
from boosthuber._comparison.processes import run_all
from boosthuber._comparison.results import Study
from boosthuber._comparison.splitting import make_splits, sample_places
from boosthuber._estimation.recipes import allows_log
from boosthuber._labels.assessment import set_aside
from boosthuber._tables.datasets import Dataset
from boosthuber._tables.rows import rows_of
from boosthuber._utilities.messages import InputError


def run_study(data: Dataset, options: Options, progress: Progress | None) -> Study:
    sample = sample_places(data, options)
    splits = make_splits(data, sample, options)
    audit = partial(examine, seed=options.seed, threads=options.jobs, progress=progress)
    found = None if data.example else audit(data)
    # Any other flagged label may be the audit's mistake, which must not decide the comparison.
    trusted = np.ones(len(data.y), bool) if found is None else ~set_aside(found.codes)
    unflagged = trusted if found is None else found.codes == 0
    parts = [Parts.of(data, split, trusted, unflagged) for split in splits]
    if not all(part.trusted.any() for part in parts):
        raise InputError("every label of the test rows looks wrong; boosthuber audit shows why")
    learnable = all(data.y[split.training].max() > 0 for split in splits)
    good = take(rows_of(data), sample[trusted[sample]])
    goal = Goal.of(options.goal, good, amounts=learnable and allows_log(good.y))
    calls = [delayed(run_task)(parts[task.repeat], goal, options, task) for task in tasks(options)]
    description = f"Training on {data.name}" if data.example else "Training"
    batches = run_all(calls, options.jobs, progress, description)
    trials = [trial for batch in batches for trial in batch]
    return Study(data, found, trusted, sample, splits, goal, trials)
