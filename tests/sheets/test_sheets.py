"""Tables of numbers as people save them, and our own tables read back."""

import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import cli, write
from pytest import approx

from syntaxlab import InputError
from syntaxlab.sheets.cells import as_numbers
from syntaxlab.sheets.reading import read_sheet
from syntaxlab.sheets.written import read_own_csv, write_csv


@pytest.fixture
def faults(shared):
    return shared / "faults/sheets"


def fixed(formula, path):
    return {row["term"]: row for row in cli("lmer", formula, path, "--json").json["fixed"]}


def test_german_thousands(faults):
    terms = fixed("rt ~ cond + freq + (1|subject)", faults / "german-thousands.csv")
    assert terms["condshort"]["estimate"] == approx(-102.4, abs=0.05)


def test_a_column_of_mostly_numbers_is_refused_by_line(faults):
    result = cli("lmer", "rt ~ length + (1|subject)", faults / "mostly-numbers.csv")
    result.refused("line 2", "'?'", "factor(length)")


def test_excels_missing_value_is_no_level(faults):
    fit = cli("lmer", "rt ~ cond + (1|subject)", faults / "excel-na.csv", "--json").json
    assert [row["term"] for row in fit["fixed"]] == ["(Intercept)", "condshort"]
    assert fit["observations"] == 36 - (faults / "excel-na.csv").read_text().count("#N/A")


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_rs_write_table(faults, separator):
    text = (faults / "r-write-table.tsv").read_text().replace("\t", separator)
    term = fixed("time ~ gap + (1|reader)", write("a.txt", text))["gapnear"]
    assert (term["estimate"], term["se"]) == approx((-32.55, 10.43), abs=0.005)


def numbers(text):
    return as_numbers(read_sheet(write("a.csv", text), ["x", "y"]), "x", "a.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1.360,a\n2.125,b", [1.36, 2.125]),
        ("x;y\n1,360;0,5\n2,125;1", [1.36, 2.125]),
        ("x;y\n1.360;0,5\n948;1", [1360, 948]),
        ("x;y\n1.360;0.5\n2.125;1", [1.36, 2.125]),
        ('x,y\n"1,360",0.5\n948,1', [1360, 948]),
        ("x;y\n1.360,5;a\n2.000;b", [1360.5, 2000]),
        ("x;y\n1 360;a\n−2,5;b", [1360, -2.5]),
        ("x,y\n#DIV/0!,a\n1e-3,b", [np.nan, 0.001]),
    ],
)
def test_the_table_settles_its_decimal_mark(text, expected):
    assert list(numbers(text)) == approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "text",
    [
        "x;y\n1.360;a\n2.125;b",
        "x,y\n1.360,a\n948,b",
        "x;y\n1.360;1.1\n948;1.2",
        'x,y\n"1,360",a\n948,b',
    ],
)
def test_a_mark_that_nothing_settles_is_refused(text):
    with pytest.raises(InputError, match=r"line 2: '1.360' in column 'x' is ambiguous"):
        numbers(text)


def test_a_linguists_null_is_a_level():
    rows = [f"{n % 3},{['null', 'overt'][n % 2]},{n % 7}" for n in range(24)]
    assert "xovert" in fixed("y ~ x + (1|g)", write("a.csv", "\n".join(["g,x,y", *rows])))


def test_a_workbook_with_macros_and_merged_cells():
    book = openpyxl.Workbook()
    for row in [["Title"], ["x", "y"], ["a", 1], [None, 2], ["b", 3]]:
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A3:A4")
    book.save("a.xlsm")
    assert list(read_sheet(Path("a.xlsm"), ["x", "y"])["x"]) == list("aab")


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.zip", "Unpack"), ("a.tar.gz", "Unpack"), ("a.xls", "as .xlsx"), ("a.docx", "as text")],
)
def test_what_is_not_text_is_named_for_what_it_is(name, remedy):
    path = write(name, gzip.compress(b"\xff\xfe"))
    cli("lmer", "y ~ x + (1|g)", path).refused(remedy)
    cli("count", "pattern {}", path).refused(remedy)
    cli("score", path, "--model", "unused").refused(remedy)


def test_our_own_tables_read_back_whole(scratch_folder):
    table = pd.DataFrame(
        {
            "code": ["007", "7", None],
            "label": ["1.1", "1.10", "2"],
            "sentence": ["12", "13", "14"],
            "word": ["NA", "nan", "1e5"],
            "+wh": ["=1", "-a", "'@"],
            "checked": pd.array([True, None, False]),
            "kept": [True, False, True],
            "count": [2**55, 0, -1],
            "p": [0.1 + 0.2, -1e-300, np.inf],
        }
    )
    write_csv(table, scratch_folder / "a.csv", overwrite=False)
    pd.testing.assert_frame_equal(read_own_csv(scratch_folder / "a.csv"), table, check_exact=True)


@pytest.mark.parametrize("slip", ["Long", "long.", "ｌｏｎｇ"])
def test_a_slip_makes_no_level_or_group_unsaid(faults, slip):
    text = (faults / "excel-na.csv").read_text()
    path = write("a.csv", text.replace("long", slip, 1).replace("Ann", "ann", 1))
    cli("lmer", "rt ~ cond + (1|item)", path).refused("line 4", slip, "factor(cond)")
    assert len(fixed("rt ~ factor(cond) + (1|item)", path)) == 3
    assert "slip for 'Ann'" in cli("lmer", "rt ~ freq + (1|subject)", path).err
