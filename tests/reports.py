"""Reading what the commands write, and a file to run them on."""

import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from problems import standard

HOSTILE = ["=cmd()", "<script>alert(1)</script>", "@SUM(1)", "[bold]-1"]


class Page(HTMLParser):
    """`charts` holds the texts of each."""

    _in_chart = False

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.charts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags |= {tag, *named}
        if tag == "svg":
            self.charts.append([])
        self._in_chart = tag == "text"
        assert named.get("xlink:href", "#").startswith(("#", "data:"))

    def handle_data(self, data):
        self.text.append(data)
        if self._in_chart and data.strip():
            self.charts[-1].append(data)


def read_csv(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def saved(frame, folder):
    pytest.importorskip("duckdb")
    frame.to_csv(folder / "sales.csv", index=False)
    return folder / "sales.csv"


def sales_file(folder):
    """600 rows, of which the first 30 have wrong labels and two have none."""
    X, y = standard(shift=100, rows=600)
    frame = pd.DataFrame(X, columns=["a", "b", "row", "=<b>d</b>"])
    frame = frame.assign(note=np.resize(HOSTILE, 600), Price=y)
    frame.loc[[3, 100], "Price"] = np.nan
    return saved(frame, folder)
