"""`boosthuber.compare` and the command, on tables that are read correctly."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from problems import features, standard

import boosthuber
from boosthuber._comparison.corruptions import KINDS, corrupt
from boosthuber.cli import main

QUICK = [
    "--boosters",
    "lightgbm",
    "--corruptions",
    "shift",
    "--shares",
    "0.2",
    "--repeats",
    "2",
    "--jobs",
    "1",
]
HOSTILE = ["=cmd()", "<script>alert(1)</script>", "@SUM(1)", "[bold]-1"]


@pytest.fixture
def sales(tmp_path):
    pytest.importorskip("duckdb")
    X, y = standard(shift=100, rows=600)
    frame = pd.DataFrame(X, columns=["a", "b", "row", "=<b>d</b>"])
    frame = frame.assign(note=np.resize(HOSTILE, 600), Price=y)
    frame.loc[[3, 100], "Price"] = np.nan
    frame.to_csv(tmp_path / "sales.csv", index=False)
    return tmp_path / "sales.csv"


@pytest.mark.parametrize("kind", KINDS)
def test_corruptions_touch_only_the_marked_rows(kind):
    X, y = standard(shift=100, rows=200)
    spoiled = corrupt(X, y, kind, 0.1, np.random.default_rng(0))
    changed = (spoiled.y != y) | (spoiled.X != X).any(axis=1)
    assert spoiled.bad.sum() == 20
    assert changed[spoiled.bad].sum() >= 19
    assert not changed[~spoiled.bad].any()
    assert np.array_equal(y, standard(shift=100, rows=200)[1])


def test_python_interface():
    X, y = standard(rows=1000)
    frame = pd.DataFrame(X).assign(
        leak=y, day=np.resize(pd.date_range("2020-01-01", periods=9), 1000), shop=["a", None] * 500
    )
    settings = {
        "corruptions": ["sentinel", "features"],
        "shares": [0.2],
        "repeats": 2,
        "drop": ["LEAK"],
    }
    result = boosthuber.compare(frame, y, **settings, jobs=1)
    table = result.to_frame().set_index(["corruption", "booster", "method"]).sort_index()
    assert len(table) == 2 * (6 + 2 * 7)
    for booster in ("lightgbm", "xgboost"):
        errors = table.loc["sentinel", booster]["mae"]
        assert errors["AutoRobust()"] < 1.1 * errors["prescient"] < errors["L2"] / 3
        # The table's own wrong labels would add 2 to this if they were tested on.
        assert table.loc["none", booster, "AutoRobust()"]["mae"] < 1
    assert set(range(50)) <= set(result.suspects[:55])
    assert re.search(r"5\.[0-5]% of the labels look wrong", result.verdict)
    assert re.search(r"injected into the labels, AutoRobust\(\) in \w+ does best", result.verdict)
    assert str(result).endswith(result.verdict)
    again = boosthuber.compare(frame, y, **settings, jobs=2)
    assert [r["mae"] for r in again.records] == [r["mae"] for r in result.records]


def test_says_so_when_a_built_in_wins():
    X = features(1000)
    y = 0.5 * X[:, 0] + np.random.default_rng(0).exponential(size=1000) ** 2  # L1's own ground
    result = boosthuber.compare(
        X,
        y,
        boosters=["lightgbm"],
        objectives=["pseudo_huber"],
        corruptions=[],
        max_rows=900,
        jobs=1,
    )
    assert "A built-in wins" in result.verdict
    assert 'LGBMRegressor(objective="' in result.verdict
    assert "sample of its 1,000 labelled rows" in str(result)


def test_examples_print_one_table(capsys):
    assert main(["compare", "--objectives", "auto", "--repeats", "1", "--jobs", "1"]) == 0
    out, progress = capsys.readouterr()
    assert out.count("method") == 1
    assert out.count("AutoRobust()  ") == 4
    assert "Training on friedman" in progress


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text.append(data)


def test_json_report_and_outliers(sales, tmp_path, capsys):
    report, outliers = tmp_path / "out.html", tmp_path / "out.csv"
    outputs = ["--json", "--report", str(report), "--outliers", str(outliers)]
    assert main(["compare", str(sales), "--target", "PRICE", *QUICK, *outputs]) == 0
    out, messages = capsys.readouterr()
    keys = {
        "dataset",
        "booster",
        "method",
        "corruption",
        "share",
        "mae",
        "rmse",
        "rounds",
        "seconds",
    }
    assert [keys <= set(record) for record in json.loads(out)] == [True] * 13
    assert "Skipped 2 rows without a label" in messages

    page = Page(report.read_text(encoding="utf-8"))
    assert not {"script", "b", "src", "href"} & page.tags
    assert "polyline" in page.tags
    assert {*HOSTILE, "=<b>d</b>"} <= set(page.text)

    header, *rows = csv.reader(outliers.read_text(encoding="utf-8").splitlines())
    assert header[:4] == ["_row", "_expected", "_outlier_score", "a"]
    assert header[6] == "'=<b>d</b>"
    assert {row[7] for row in rows} == {"'=cmd()", HOSTILE[1], "'@SUM(1)", HOSTILE[3]}
    assert {int(row[0]) for row in rows[:29]} == set(range(1, 31)) - {4}
    lines = sales.read_text().splitlines()
    assert all(lines[int(row[0])].startswith(row[3]) for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "{file}"], "is the input file"),
        (["--outliers", "{folder}/link.csv"], "is the input file"),
        (["--report", "{folder}/x", "--outliers", "{folder}/x"], "named for two outputs"),
        (["--report", "{folder}/no/x.html"], "folder is missing"),
        (["--report", "{folder}"], "not a regular file"),
        (["--shares", "10"], "shares must be fractions"),
        (["--objectives", "l1"], "objectives must be among auto"),
        (["--repeats", "0"], "repeats must be"),
        (["--jobs", "0"], "jobs must be"),
        (["--drop", "nope"], "no column is named 'nope'"),
        (["--max-rows", "x"], "--max-rows"),
    ],
)
def test_bad_options_get_one_line(sales, capsys, arguments, message):
    before = sales.read_bytes()
    (sales.parent / "link.csv").symlink_to(sales)
    filled = [argument.format(file=sales, folder=sales.parent) for argument in arguments]
    assert main(["compare", str(sales), "--target", "price", *filled]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert sales.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_outputs_as_they_were(sales, tmp_path):
    report = tmp_path / "out.html"
    report.write_text("earlier")
    command = [sys.executable, "-m", "boosthuber", "compare", str(sales), "--target", "price"]
    with subprocess.Popen(
        [*command, "--repeats", "50", "--jobs", "2", "--report", str(report)],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("Training: 0"))
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in rest
    assert report.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [report, sales]
