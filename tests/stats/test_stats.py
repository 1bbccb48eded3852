from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import syntaxlab
from syntaxlab.stats.contingency import association, rarer_than
from syntaxlab.stats.proportions import agreement, exact_interval
from syntaxlab.stats.units import Estimate, difference, mean_adjusted_for, permutation_test


def test_the_papers_tables_give_its_figures():
    hungarian = association([[4401, 320], [9530, 20754]])
    assert round(hungarian.chi2_yates) == 6498
    assert hungarian.expected[0][1] == approx(2842.176, abs=0.0005)
    assert round(association([[7099566, 1632], [291281, 79119]]).chi2) == 1499197
    assert round(association([[2442, 2197], [13928, 212251]]).chi2) == 14906
    german = association([[34498, 13], [74, 3]])
    assert german.sparse and german.fisher_p < 0.001 and hungarian.fisher_p is None


def test_an_empty_margin_is_untestable():
    assert association([[0, 0], [5, 9]]) is None and association([[0, 3], [0, 9]]) is None
    assert association([[4, 0], [5, 9]]).odds_ratio == float("inf")
    assert rarer_than(0, 0) is None and rarer_than(0, 5) == approx(1 / 32)


def test_a_large_table_with_an_empty_cell_has_a_finite_interval():
    found = association([[7099566, 0], [291281, 79119]])
    assert found.odds_ratio == approx(7099566.5 * 79119.5 / (0.5 * 291281.5))
    assert found.low < found.odds_ratio < found.high and "Haldane" in found.interval


def test_proportions():
    assert exact_interval(0, 28) == approx((0, 1 - 0.025 ** (1 / 28)))
    assert exact_interval(7, 20) == approx(
        (stats.beta.ppf(0.025, 7, 14), stats.beta.ppf(0.975, 8, 13))
    )
    assert agreement("aabb", "abbb") == approx((0.75, 0.5))


def unit_means(values, split=6):
    return pd.DataFrame(
        {"a": pd.Series(values[:split]), "b": pd.Series(values[split:], range(split, len(values)))}
    )


def test_unit_tests_match_plain_references():
    values = np.random.default_rng(0).normal(size=12) + np.repeat([0, 0.8], 6)
    gaps = [
        abs(values.sum() - 2 * values[list(chosen)].sum()) for chosen in combinations(range(12), 6)
    ]
    expected = np.mean(np.array(gaps) >= gaps[0] - 1e-9)
    assert vars(permutation_test(unit_means(values), 0)) == {
        "p": approx(expected),
        "arrangements": 924,
        "exact": True,
    }
    welch = stats.ttest_ind(values[5:], values[:5], equal_var=False)
    assert difference(unit_means(values, 5)).interval() == approx(
        tuple(welch.confidence_interval())
    )
    paired = pd.DataFrame({"a": values[:6], "b": values[6:]})
    assert difference(paired).p_above() == approx(
        stats.ttest_rel(values[6:], values[:6], alternative="greater").pvalue
    )
    sums = np.abs(np.array(list(product((1, -1), repeat=6))) @ (values[6:] - values[:6]))
    assert permutation_test(paired, 0).p == approx(np.mean(sums >= sums[0] - 1e-9))
    line = stats.linregress(values[:6], values[6:])
    adjusted = mean_adjusted_for(values[6:], values[:6], np.ones(6), [np.arange(6)])
    rests = [np.delete(np.arange(6), row) for row in range(6)]
    others = [stats.linregress(values[rest], values[6 + rest]).intercept for rest in rests]
    assert (adjusted.estimate, adjusted.se) == approx((line.intercept, np.sqrt(5 * np.var(others))))


def test_tied_arrangements_count_as_extreme():
    rng, choices = np.random.default_rng(0), np.array(list(combinations(range(12), 6)))
    for correct in rng.integers(2395, 2400, (20, 12)):
        gaps = np.abs(correct.sum() - 2 * correct[choices].sum(axis=1))
        assert permutation_test(unit_means(correct / 2400), 0).p == approx(np.mean(gaps >= gaps[0]))


def test_equivalence_holds_when_the_90_percent_interval_is_inside_the_margin():
    estimate = Estimate(-0.02, 0.03, 10)
    assert estimate.p_equivalent(-estimate.interval(0.9)[0]) == approx(0.05)


@pytest.mark.parametrize(("effect", "runs", "bounds"), [(0, 400, (0.025, 0.08)), (3, 40, (0.9, 1))])
@pytest.mark.slow
def test_rejection_rates_with_verb_level_noise(effect, runs, bounds):
    rng, verb = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    table, rejections = pd.DataFrame({"verb": verb, "condition": (verb >= 6) - 0.5}), []
    for _ in range(runs):
        table["y"] = (
            effect * table["condition"] + rng.normal(size=12)[verb] + rng.normal(size=len(verb))
        )
        mixed = syntaxlab.lmer("y ~ condition + (1|verb)", table).term("condition").p
        exact = permutation_test(unit_means(table.groupby("verb")["y"].mean().to_numpy()), 0).p
        rejections.append((mixed < 0.05, exact < 0.05))
    rates = np.mean(rejections, axis=0)
    print("Rejection rates (mixed model, permutation test):", rates)
    assert ((bounds[0] <= rates) & (rates <= bounds[1])).all()
