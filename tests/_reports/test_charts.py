"""The audit's page, whose charts must be legible in any units."""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from problems import standard
from reports import Page

import boosthuber

pyplot = pytest.importorskip("matplotlib.pyplot")


@cache
def audited(scale, shift):
    return boosthuber.audit(*standard(scale, shift, rows=500))


@pytest.mark.parametrize(
    ("scale", "shift", "tick"),
    [
        (1e-5, 1e-4, "0.00005"),
        (1, 0, "−5"),
        (1e9, 1e10, "10 billion"),
        (1, 1e12, "1,000,000,000,000"),
    ],
)
def test_numbers_are_whole_and_apart(scale, shift, tick, tmp_path):
    audited(scale, shift).write_report(tmp_path / "out.html")
    (texts,) = Page(tmp_path / "out.html").charts
    assert tick in texts
    assert not any("e-" in text or "e+" in text for text in texts)
    assert (tmp_path / "out.html").stat().st_size < 150_000

    figure, ax = pyplot.subplots(figsize=(8, 5), layout="constrained")
    boosthuber.plot.audit(audited(scale, shift), ax)
    figure.draw_without_rendering()
    for axis in (ax.xaxis, ax.yaxis):
        (low, high), places = axis.get_view_interval(), axis.get_ticklocs()
        shown = np.array(axis.get_ticklabels())[(low <= places) & (places <= high)]
        boxes = [text.get_window_extent() for text in shown]
        assert len({text.get_text() for text in shown}) == len(shown) > 1
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    pyplot.close(figure)


def test_each_faulty_series_is_drawn_with_its_run(tmp_path):
    days, shops = pd.date_range("2022-01-01", periods=300), ["Ulm", "<b>$x_$", "Graz", "Linz"]
    X = pd.DataFrame({"day": np.tile(days, 4), "shop": np.repeat(shops, 300)})
    y = np.repeat([10, 20, 30, 40], 300) + np.random.default_rng(0).normal(0, 0.3, 1200)
    y[100:140] += 5
    y[500:520] = y[500]
    found = boosthuber.audit(X, y, time="day")
    found.write_report(tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert ["faulty run" in texts for texts in page.charts] == [False, True, True]
    assert {"shop Ulm", "shop <b>$x_$"} <= set(page.text)
    assert "b" not in page.tags

    ax = boosthuber.plot.series(found, 0)
    assert ax.collections[0].get_offsets()[:, 1].tolist() == y[100:140].tolist()
    corners = ax.patches[0].get_window_extent().transformed(ax.transData.inverted())
    assert corners.intervalx == pytest.approx(pyplot.matplotlib.dates.date2num(days[[100, 139]]))
    boosthuber.plot.series(found, 1).figure.draw_without_rendering()
    pyplot.close("all")


def test_without_matplotlib_the_tables_stay(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    audited(1, 0).write_report(tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert ("table" in page.tags, page.charts) == (True, [])
    assert "[plot]" in "".join(page.text)
