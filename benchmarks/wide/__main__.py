"""Run the wide suite. Only a run on all tasks is published; any run names its worst tasks."""

import argparse
import os
from collections.abc import Callable, Sequence

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.publishing import markdown, publish
from benchmarks.wide.measures import measure
from benchmarks.wide.summaries import TABLES, headline, worst_tasks
from benchmarks.wide.tasks import PARTS, all_tasks
from boosthuber._boosters.registry import BOOSTER_NAMES, BOOSTERS

_STRIDES = {"lightgbm": 1, "xgboost": 3}
_QUICK_STRIDE = 10


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=TABLES, default=list(TABLES))
    add("--boosters", nargs="+", choices=BOOSTERS, default=BOOSTERS)
    add("--part", choices=PARTS, help="never tune on the held-out part")
    add("--quick", action="store_true", help="every tenth task of the tuning part")
    add("--tasks", nargs="+", metavar="TEXT", help="those whose package/table/target holds this")
    add("--output", metavar="FILE", help="write each task's figures as CSV")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    args, tasks = parser.parse_args(arguments), all_tasks()
    part = args.part or ("tuning" if args.quick else None)
    todo = [
        (task, booster)
        for booster in args.boosters
        for task in tasks[:: 1 if args.tasks else _STRIDES[booster]]
        if part in (None, task.part) and any(text in task.name for text in args.tasks or [""])
    ][:: _QUICK_STRIDE if args.quick else 1]
    if not todo:
        parser.error("no task has such a name")
    os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # for the workers, or the audit takes all cores
    runs = pd.DataFrame(Parallel(-1)(delayed(measure)(*job, args.sections) for job in todo))
    if args.output:
        runs.to_csv(args.output, index=False)
    print(worst_tasks(runs))
    whole = not (part or args.tasks) and set(args.boosters) == set(BOOSTERS)
    report(runs, args.sections, publish if whole else lambda name, table: print(f"\n{table}"))


def report(runs: pd.DataFrame, sections: list[str], show: Callable[[str, str], None]) -> None:
    columns = {}
    for booster, own in runs.groupby("booster"):
        name = BOOSTER_NAMES[booster]
        columns[f"{name}, {len(own)} tasks"] = own
        if own.part.nunique() > 1 and _STRIDES[booster] == 1:
            columns[f"{name}, held-out alone"] = own[own.part == "held-out"]
    for section in sections:
        heading, figures = TABLES[section]
        rows = ([title, *map(figure, columns.values())] for title, figure in figures.items())
        show(f"wide {section}", markdown([heading, *columns], rows))
    if set(sections) == set(TABLES) and "LightGBM, held-out alone" in columns:
        show("headline", headline(columns["LightGBM, held-out alone"]))


if __name__ == "__main__":
    main()
