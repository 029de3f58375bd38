"""How well the audit finds and repairs wrong labels, beside two other ways to rank them."""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd
from cleanlab.regression.learn import CleanLearning
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import KFold, cross_val_predict

import boosthuber
from benchmarks.publishing import markdown, publish
from benchmarks.suites import Cell, cells, prepare
from boosthuber._boosters.library import BuiltIn
from boosthuber._estimation.recipes import allows_log, on_log_scale

FAULTS = {"clean": ("none", 0.0), "3% slips": ("slips", 0.03), "10% mixed": ("mixed", 0.1)}
PLAIN = {"n_jobs": 1, "verbose": -1}


def residual_sizes(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The five-line way: the out-of-fold residual of L1 on log y."""
    labels = on_log_scale(BuiltIn("l1"), y).link.raw(y) if allows_log(y) else y
    folds = KFold(5, shuffle=True, random_state=0)
    return np.abs(
        labels - cross_val_predict(LGBMRegressor(objective="l1", **PLAIN), X, labels, cv=folds)
    )


def cleanlab_scores(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    learner = CleanLearning(LGBMRegressor(**PLAIN), cv_n_folds=3, n_boot=2, seed=0)
    with contextlib.redirect_stdout(io.StringIO()):
        return -learner.find_label_issues(X, y)["label_quality"].to_numpy()


def measure(suite: str, cell: Cell) -> dict:
    data = prepare(cell)
    (X, y, _), true = data.train, data.true_labels
    figures = {"suite": suite, **cell._asdict()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about dates and row numbers among the features
        found = boosthuber.audit(X, y, estimator=LGBMRegressor(n_estimators=600, **PLAIN))
        if not cell.share:
            return figures | {"flagged": found.wrong.mean()}
        bad = y != true  # a slip leaves a zero as it is
        ranks = {"audit": found.score, "residual": residual_sizes(X, y)}
        if cell.seed == 0:  # it takes several times as long as all the rest
            ranks["cleanlab"] = cleanlab_scores(X, y)
    figures |= {name: average_precision_score(bad, scores) for name, scores in ranks.items()}
    caught = bad & found.wrong
    exact = np.isclose(found.suggested[caught], true[caught], rtol=1e-9, atol=0)
    return figures | {
        "f1": f1_score(bad, found.wrong),
        "caught": caught.sum(),
        "exact": exact.sum(),
    }


def column(runs: pd.DataFrame) -> dict[str, str]:
    clean, slips, mixed = (runs[runs.fault == fault] for fault, _ in FAULTS.values())

    def both(name: str) -> str:
        return f"{slips[name].mean():.2f}, {mixed[name].mean():.2f}"

    return {
        "Average precision of `score`": both("audit"),
        "The same of the out-of-fold residual of L1 on log y": both("residual"),
        "The same of cleanlab around LightGBM (one seed)": both("cleanlab"),
        "F1 of `wrong`": both("f1"),
        "Flagged slips repaired exactly": f"{slips.exact.sum() / slips.caught.sum():.0%}",
        "Flagged in the clean tables, and in the worst": f"{clean.flagged.mean():.2%}, "
        f"{clean.groupby('table').flagged.mean().max():.1%}",
    }


def main(seeds: int = 2) -> pd.DataFrame:
    suites = ("everyday", "held-out")
    todo = [
        (s, c) for s in suites for c in cells(s, seeds) if (c.fault, c.share) in FAULTS.values()
    ]
    runs = pd.DataFrame(Parallel(-1)(delayed(measure)(*job) for job in todo))
    columns = [column(runs[runs.suite == suite]) for suite in suites]
    rows = ([name, *(figures[name] for figures in columns)] for name in columns[0])
    publish("audits", markdown(["3% slips, 10% mixed", *suites], rows))
    return runs


if __name__ == "__main__":
    main()
