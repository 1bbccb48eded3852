"""With no true effect, every printed p is under 0.05 no more often than it should be."""

from functools import partial

import pytest
from nulls import DESIGNS, pairs, rejections
from scipy import stats

QUICK_RUNS = 30


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_quickly(design):
    found = rejections(DESIGNS[design], QUICK_RUNS)
    assert max(found.values()) <= stats.binom.ppf(0.9999, QUICK_RUNS, 0.05), found


def test_the_simulation_catches_a_test_that_ignores_its_units():
    found = rejections(partial(pairs, each=20, declared=[]), QUICK_RUNS)
    assert found["prediction lead m0 "] > stats.binom.ppf(0.9999, QUICK_RUNS, 0.05)


@pytest.mark.full
@pytest.mark.parametrize("design", DESIGNS)
def test_in_full(design):
    found = rejections(DESIGNS[design], 1000)
    assert max(found.values()) <= 75, found
