"""`boosthuber audit`, and the audit's report."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from problems import features
from reports import HOSTILE, Page, read_csv, sales_file, saved

from boosthuber._reports import suspects
from boosthuber.cli import main


def prices(rows=1000):
    X, rng = features(rows), np.random.default_rng(0)
    price = np.exp(9 + 2 * X[:, 0] + X[:, 1] + rng.normal(0, 0.1, rows)).round()
    return pd.DataFrame(X, columns=list("abcd")).assign(price=price)


def audit(path, *options):
    return main(["audit", str(path), "--target", "price", *map(str, options)])


def test_lists_the_wrong_rows_with_their_repairs(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(suspects, "_CHUNK_CELLS", 50)  # four rows at a time
    frame, out = prices(), tmp_path / "out.csv"
    true = frame["price"].copy()
    frame.loc[10:19, "price"] *= 100
    frame.loc[0, "price"], frame.loc[500, "price"] = np.nan, 1e300
    assert audit(saved(frame, tmp_path), "--output", out) == 0
    text, progress = capsys.readouterr()
    assert "Skipped 1 row without a label" in text
    assert "10 labels look 100 times too large." in text
    assert re.search(r"^ *501 +1e\+300 ", text, re.MULTILINE)
    assert "Training models" in progress

    ours = ["row", "score", "expected", "low", "high", "reason", "suggested"]
    assert read_csv(out)[0] == [*ours, *frame.columns]
    listed = pd.read_csv(out)
    assert listed["score"].is_monotonic_decreasing
    assert listed["expected"].between(listed["low"], listed["high"]).all()
    assert listed["price"].tolist() == frame["price"][listed["row"] - 1].tolist()
    slips = listed[listed["reason"] == "100 times too large"].sort_values("row")
    assert slips["suggested"].tolist() == true[10:20].tolist()


def test_json_holds_only_the_findings(tmp_path, capsys):
    frame = prices().assign(line=np.arange(1000))
    frame.loc[frame.index % 20 == 3, "price"] = 99_999_999
    assert audit(saved(frame, tmp_path), "--json", "--seed", "3", "--jobs", "1") == 0
    out, messages = capsys.readouterr()
    found = json.loads(out)
    assert (found["rows"], found["reasons"]["placeholder"]) == (1000, 50)
    assert found["wrong"] == sum(found["reasons"].values())
    assert found["findings"][0].startswith("50 labels are exactly")
    assert "--drop line" in messages


def test_a_small_clean_table_gets_empty_outputs(tmp_path, capsys):
    frame = prices(40).assign(price=lambda rows: rows["a"] + rows["b"] / 2)
    out, report = tmp_path / "out.csv", tmp_path / "out.html"
    assert audit(saved(frame, tmp_path), "--output", out, "--report", report) == 0
    assert "found nothing" in capsys.readouterr().out
    assert len(read_csv(out)) == 1
    assert "table" not in Page(report).tags


def test_the_users_text_stays_text(tmp_path, capsys):
    path = sales_file(tmp_path).rename(tmp_path / "<i>\x1b[2J.csv")
    out, report = tmp_path / "out.csv", tmp_path / "out.html"
    assert audit(path, "--output", out, "--report", report) == 0
    assert "\x1b" not in capsys.readouterr().out
    page = Page(report)
    assert not {"script", "b", "i", "src", "href"} & page.tags
    assert {*HOSTILE, "=<b>d</b>"} <= set(page.text)
    header, *rows = read_csv(out)
    assert (header[0], header[10]) == ("_row", "'=<b>d</b>")
    assert {row[11] for row in rows} == {"'=cmd()", HOSTILE[1], "'@SUM(1)", HOSTILE[3]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "{file}"], "is the input file"),
        (["--report", "{folder}/x", "--output", "{folder}/x"], "named for two outputs"),
        (["--seed", "-1"], "seed must not be negative"),
        (["--jobs", "0"], "jobs must be"),
        (["--group", "one"], "at least 2 groups, but there is 1"),
        (["--time", "note"], "holds text"),
    ],
)
def test_bad_options_get_one_line(tmp_path, capsys, arguments, message):
    path = saved(pd.read_csv(sales_file(tmp_path)).assign(one="all"), tmp_path)
    assert audit(path, *(word.format(file=path, folder=tmp_path) for word in arguments)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_an_interrupted_list_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupted(*arguments):
        yield ["row"]
        raise KeyboardInterrupt

    monkeypatch.setattr(suspects, "suspect_rows", interrupted)
    path, out = sales_file(tmp_path), tmp_path / "out.csv"
    out.write_text("earlier")
    assert audit(path, "--output", out) == 130
    assert out.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [out, path]
