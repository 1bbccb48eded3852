"""The built-in studies give their recorded numbers, so that every change to one is deliberate.

To change one, copy the new table from the run's `tables/` into `recorded/`, and say why.
"""

import pandas as pd
import pytest
from helpers import ROOT

import syntaxlab
from syntaxlab.sheets.written import read_own_csv

RECORDED = ROOT / "tests/recorded"


def assert_as_recorded(run, study, names):
    for name in names:
        recorded = read_own_csv(RECORDED / study / f"{name}.csv")
        # Other processors round otherwise, which can move a pair across the filter.
        pd.testing.assert_frame_equal(run.table(name), recorded, rtol=0.01, atol=0.001, obj=name)


@pytest.mark.parametrize("study", ["fofc", "fofc-complementizer"])
@pytest.mark.slow
def test_the_counts(shared, study):
    run = syntaxlab.run_study(study, settings={"models": []})
    for name in ("counts", "orders", "excluded"):
        assert run.table(name).to_csv() == read_own_csv(RECORDED / study / f"{name}.csv").to_csv()
    assert_as_recorded(run, study, ["count_tests", "count_tests_adjacent"])


@pytest.mark.full
@pytest.mark.parametrize("study", sorted(path.name for path in RECORDED.iterdir()))
def test_every_number(shared, study):
    names = [path.stem for path in (RECORDED / study).iterdir()]
    assert_as_recorded(syntaxlab.run_study(study), study, names)
