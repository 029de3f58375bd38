"""Cells are read as a person would read them, and what is ambiguous is asked once."""

import csv
import re
import shlex
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved import FRAME, ROWS, as_csv, feature, read

from boosthuber import cli
from boosthuber._utilities.messages import InputError

NAN = np.nan


def repeated(values):
    return [values[k % len(values)] for k in range(ROWS)]


def with_cells(cells, column="x"):
    return as_csv(FRAME.assign(**{column: repeated(cells)}))


NUMBERS = [
    {"$10,300 ": 10300, "$8,250 ": 8250},
    {"625,000": 625e3, "1,250,000": 1.25e6},
    {"4,25,000": 425e3, "80,000": 8e4},
    {"45,000 kms": 45e3, "1,200 km": 1200},
    {"328,571.7": 328571.7, "1,000": 1000},
    {"328571,7": 328571.7, "1,125": 1.125},
    {"328,571.7": 328571.7, "28571,7": 28571.7},
    {"0,125": 0.125, "1,250": 1.25},
    {"1.125": 1.125, "2.250": 2.25},
    {"950": 950, "1,250": 1250},
    {"1.234,50 €": 1234.5, "950 €": 950},
    {"1'234.5": 1234.5, "2 234.5": 2234.5},
    {"Rs.500": 500, "Rs. 1,20,000": 12e4},
    {"(12.5)": -12.5, "−3": -3, "4.5-": -4.5, "１２": 12, "1e-3": 1e-3},
    {"-$5": -5, "$-6": -6, "($7.50)": -7.5, "$.50": 0.5},
    {"12 m²": 12, "7.5 m²": 7.5},
    {"12%": 12, "7.5 %": 7.5},
    {"€1.5M": 1.5e6, "€565K": 565e3, "€0": 0},
    {"5.5 Lakh": 5.5e5, "1.2 Crore": 1.2e7},
    {"14:30": 52200, "2:30:05 PM": 52205, "12:10 am": 600, "9:32 a.m.": 34320, "36:00:00": 129600},
]


@pytest.mark.parametrize("numbers", NUMBERS, ids=lambda numbers: " | ".join(numbers))
def test_numbers(tmp_path, numbers):
    cells, expected = repeated(list(numbers)), repeated(list(numbers.values()))
    data = read(tmp_path, as_csv(FRAME.assign(x=cells, price=cells)))
    assert_allclose(data.y, expected, rtol=1e-15)
    assert_allclose(feature(data, "x")[1], expected, rtol=1e-7)


def test_the_summary_shows_how_numbers_were_read(tmp_path):
    notes = read(tmp_path, with_cells(["45,000 kms"])).notes
    assert notes == ["Read as numbers: '45,000 kms' in 'x' as 45000."]


@pytest.mark.parametrize("word", ["Ask For Price", "#DIV/0!", "less than a year", "NA"])
def test_words_among_numbers_are_missing_and_counted(tmp_path, word):
    data = read(tmp_path, with_cells(["1", "2.5", word, "", "7"]))
    assert_array_equal(feature(data, "x")[1], repeated([1, 2.5, NAN, NAN, 7]))
    assert data.missing_words == {"x": 30}
    assert data.notes == [f"Taken as missing: 30 cells of 'x' ({word!r})."]


def test_long_texts_that_start_alike_stay_apart(tmp_path):
    cells = ["word " * 50 + end for end in ("a", "b", "A")]
    first, second, third = feature(read(tmp_path, with_cells(cells)), "x")[1][:3]
    assert first == third != second


def test_nat_is_a_name(tmp_path):
    assert read(tmp_path, with_cells(["Nat", "Ned"])).missing_words == {}


def test_missing_takes_numbers_and_quotes(tmp_path):
    data = read(tmp_path, with_cells(["1", "-99", "it's"]), spelling={"missing": ["-99", "it's"]})
    assert_array_equal(feature(data, "x")[1], repeated([1, NAN, NAN]))


@pytest.mark.parametrize(
    "cells",
    [
        ["1_12", "11_2"],
        ["1_12", "112", "5"],
        ["0", "1", "2", "a", "b"],
        ["5 kg", "5 lb"],
        ["$5", "£5"],
        ["2010-11", "2012-13"],
    ],
    ids=str,
)
def test_codes_and_mixed_units_are_text(tmp_path, cells):
    kind, values = feature(read(tmp_path, with_cells(cells)), "x")
    assert (kind, len(set(values))) == ("text", len(cells))


def test_a_target_in_two_units_is_refused(tmp_path):
    with pytest.raises(InputError, match="'price' mixes units, as in '7 lb' beside '5 kg'"):
        read(tmp_path, with_cells(["5 kg", "7 lb"], "price"))


DATES = {
    "31/12/2019 14:30": "2019-12-31 14:30",
    "12/31/2019 2:30:15 PM": "2019-12-31 14:30:15",
    "12/31/19": "2019-12-31",
    "31.12.99": "1999-12-31",
    "31-Dec-19": "2019-12-31",
    "Tue, December 31st, 2019": "2019-12-31",
    "Sept 2019": "2019-09-01",
    "2019-12": "2019-12-01",
    "2019 Q3": "2019-07-01",
    "2019-12-31T14": "2019-12-31 14:00",
    "2019/1/2": "2019-01-02",
    "2019-12-31T14:30:00Z": "2019-12-31 14:30",
    "2019-12-31 14:30:00.5-05:30": "2019-12-31 20:00:00.500000",
}


@pytest.mark.parametrize("cell", DATES)
def test_dates(tmp_path, cell):
    data = read(tmp_path, with_cells([cell]), time="x")
    assert pd.Timestamp(data.time_text(data.time[0])) == pd.Timestamp(DATES[cell])
    assert feature(data, "x")[0] == "date"


@pytest.mark.parametrize("spelled", ["%d/%m/%y", "%d.%m.%y", "%y.%m.%d", "%Y%m%d", "%j of %Y"])
def test_date_format(tmp_path, spelled):
    data = read(
        tmp_path, as_csv(date_format=spelled), spelling={"date_format": spelled}, time="day"
    )
    assert_array_equal(data.time, 1704067200 + 86400 * np.arange(ROWS))


def test_typed_cells_are_believed(tmp_path):
    pytest.importorskip("openpyxl")
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["x", "clock", "span", "moment", "price"])
    for k in range(ROWS):
        x = [950, 1.125, "#DIV/0!"][k % 3]
        times = [time(14, 30), timedelta(hours=36, seconds=k), datetime(2019, 1, 2, 14, 30)]
        book.active.append([x, *times, k])
    data = read(tmp_path, book.save, "t.xlsx", spelling={"thousands": "."})
    assert_array_equal(feature(data, "x")[1], repeated([950, 1.125, NAN]))
    assert_array_equal(feature(data, "clock")[1], 52200)
    assert_array_equal(feature(data, "span")[1], 129600 + np.arange(ROWS))
    assert_array_equal(feature(data, "moment")[1], 1546439400)
    assert data.missing_words == {"x": 50}
    assert data.text_of(np.arange(3))["x"] == ["950", "1.125", "#DIV/0!"]
    assert_array_equal(read(tmp_path, None, "t.xlsx").X, data.X)


def test_parquet_types_are_believed(tmp_path):
    import duckdb

    table = duckdb.sql(f"""
        SELECT 1.125::DECIMAL(9, 3) AS x, TIME '14:30:00' AS clock, INTERVAL 36 HOUR AS span,
            TIMESTAMPTZ '2019-01-02 15:30:00+01' AS moment, range > 5 AS flag, [range] AS list,
            if(range = 0, -99.9, range)::FLOAT AS price
        FROM range({ROWS})
    """)
    write = lambda path: table.to_parquet(str(path))  # noqa: E731
    data = read(tmp_path, write, "t.parquet", missing_labels=[-99.9])
    firsts = [feature(data, found.name)[1][0] for found in data.features[:5]]
    assert firsts == [1.125, 52200, 129600, 1546439400, 0]
    assert (data.features[5].kind, data.counts.placeholder) == ("text", 1)


def read_as_the_command_does(path, *options):
    words = ["compare", str(path), "--target", "price", *options]
    return cli._read(cli._parser().parse_args(cli._with_negative_values(words)))


def day(text):
    return pd.Timestamp(text).timestamp()


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (["1,250", "2,500"], [1250, 1.25]),
        (["1.250", "950"], [1250, 1.25]),
        (["€1,459", "€1,539"], [1459, 1.459]),
        (["01/02/2024", "03/04/2024"], [day("2024-02-01"), day("2024-01-02")]),
        (["01/02/2024 14:30"], [day("2024-02-01 14:30"), day("2024-01-02 14:30")]),
        (["19/01/01", "20/02/01"], [day("2001-01-19"), day("2019-01-01")]),
        (["19.01.01", "20.02.01"], [day("2001-01-19"), day("2019-01-01")]),
        (["01/02/2024", "13/02/2024", "02/14/2024"], [day("2024-02-01"), day("2024-01-02")]),
    ],
    ids=lambda values: str(values[0]),
)
def test_each_suggested_option_works(tmp_path, cells, readings):
    path = tmp_path / "t.csv"
    path.write_text(with_cells(cells, "my x"), encoding="utf-8")
    with pytest.raises(InputError, match="'my x'") as error:
        read_as_the_command_does(path)
    *options, as_text = map(
        shlex.split, re.findall(r"--\S+ (?:'.*?'|\S+?(?=,? ))", str(error.value))
    )
    found = [feature(read_as_the_command_does(path, *words), "my x")[1][0] for words in options]
    assert_allclose(found, readings, rtol=1e-7)
    assert feature(read_as_the_command_does(path, *as_text), "my x")[0] == "text"


def test_all_questions_come_in_one_message(tmp_path):
    cells = {"day": ["01/02/2024"], "end": ["3.4.2024"], "price": ["1,250", "2,500"]}
    content = as_csv(FRAME.assign(**{name: repeated(values) for name, values in cells.items()}))
    with pytest.raises(InputError, match=r"'price'.*'day'.*'end'"):
        read(tmp_path, content)
    data = read(tmp_path, content, spelling={"thousands": ",", "date_format": "%d/%m/%Y"})
    assert (data.y[0], feature(data, "end")[1][0]) == (1250, day("2024-04-03"))


def test_decimal_commas_cast_doubt_on_another_columns_points(tmp_path):
    with pytest.raises(InputError, match=r"'x'.*--thousands \."):
        read(tmp_path, as_csv(FRAME.assign(x="1.250"), sep=";", decimal=","))


def test_missing_label_takes_negative_values(tmp_path):
    prices = [-99, -1e30, "-9,999.0", *FRAME["price"][3:]]
    (tmp_path / "t.csv").write_text(as_csv(FRAME.assign(price=prices)), encoding="utf-8")
    placeholders = ["--missing-label", "-99", "-1e30", "--missing-label", "-9,999.0"]
    data = read_as_the_command_does(tmp_path / "t.csv", *placeholders)
    assert_array_equal(data.y, FRAME["price"][3:])
    assert data.counts.placeholder == 3


def test_a_label_of_1e300_is_listed_as_wrong(tmp_path):
    frame = FRAME.assign(price=FRAME["price"].mask(FRAME.index == 40, 1e300))
    assert read(tmp_path, as_csv(frame), "t.csv").y[40] == 1e300
    quick = ["--corruptions", "tenfold", "--shares", "0.1", "--repeats", "2", "--jobs", "1"]
    outputs = ["--outliers", str(tmp_path / "out.csv")]
    assert (
        cli.main(["compare", str(tmp_path / "t.csv"), "--target", "price", *quick, *outputs]) == 0
    )
    first = next(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert (first["row"], first["price"]) == ("41", "1e+300")
