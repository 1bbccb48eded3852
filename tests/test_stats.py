import json
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from conftest import SHARED, cli, require, write
from pytest import approx
from scipy import stats

import syntaxlab
from syntaxlab.stats.contingency import association, rarer_than
from syntaxlab.stats.mixed import likelihood_ratio
from syntaxlab.stats.proportions import agreement, exact_interval
from syntaxlab.stats.units import Estimate, difference, mean_adjusted_for, permutation_test

ORACLE = SHARED / "oracles/lmer"
EXPECTED = (
    json.loads((ORACLE / "expected.json").read_text())
    if ORACLE.exists()
    else {"cases": {"missing": None}}
)
R_FORMULAS = [
    "rt ~ structure + structure:voice + (1|subj)",
    "rt ~ structure:freq + (1|subj)",
    "log(rt) ~ log(freq + 5) + scale(freq) + I(freq^2) + (1|item)",
    "rt ~ 0 + structure + voice:structure + (1|subj)",
    "rt ~ structure:voice + (1|subj)",
    "rt ~ I((freq - 5)^2) + I((freq/10)^3) + I(-freq^4) + (structure + voice)^2 + (1|subj)",
    "rt ~ freq + (1|item) + (0 + freq|subj) - 1",
    "rt ~ voice + structure + structure:voice + (1 + freq||subj)",
]


def fit_case(name):
    case = EXPECTED["cases"][name]
    table = pd.read_csv(ORACLE / case["data"]).astype(
        dict.fromkeys(case.get("as_factor", []), "category")
    )
    source = table if case.get("as_factor") else ORACLE / case["data"]
    return syntaxlab.lmer(
        case["formula"], source, ml=case["method"] == "ML", binomial="family" in case
    )


def assert_same_fit(fit, criterion, rows, df_tolerance=0.01):
    assert fit.criterion == approx(criterion, abs=0.001)
    assert [row["term"] for row in fit.fixed] == [row["term"] for row in rows]
    for ours, theirs in zip(fit.fixed, rows, strict=True):
        assert ours["estimate"] == approx(theirs["estimate"], abs=0.001 * theirs["se"])
        assert ours["se"] == approx(theirs["se"], rel=0.001)
        if "df" in theirs:
            assert ours["df"] == approx(theirs["df"], rel=df_tolerance)


@pytest.mark.parametrize("name", EXPECTED["cases"])
def test_matches_lme4(shared, name):
    case, fit = EXPECTED["cases"][name], fit_case(name)
    assert_same_fit(fit, case["criterion"], case["fixed"], 0.02 if case["method"] == "ML" else 0.01)
    assert (fit.singular, fit.converged) == (case["singular"], True)
    assert (fit.observations, fit.parameters) == (case["nobs"], case["npar"])
    assert any("singular" in note for note in fit.notes) == case["singular"]


def test_likelihood_ratios_match_lme4(shared):
    for case in EXPECTED["likelihood_ratio_tests"]:
        found = likelihood_ratio(fit_case(case["reduced"]), fit_case(case["full"]))
        assert found == approx({key: case[key] for key in found}, abs=0.001)


def test_formulas_mean_what_they_mean_in_r(shared):
    require(shutil.which("Rscript"), "needs R with lmerTest")
    script = """
        suppressMessages(library(lmerTest)); given <- commandArgs(TRUE); data <- read.csv(given[1])
        control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10))
        for (formula in given[-1]) {
            fit <- suppressMessages(lmer(as.formula(formula), data, control = control))
            rows <- cbind(coef(summary(fit))[, 1:3, drop = FALSE], REMLcrit(fit))
            write.table(rows, col.names = FALSE, quote = FALSE, sep = ";")
            cat("\\n")
        }"""
    write("fit.R", script)
    output = subprocess.check_output(
        ["Rscript", "fit.R", ORACLE / "factors.csv", *R_FORMULAS], text=True
    )
    for formula, printed in zip(R_FORMULAS, output.strip().split("\n\n"), strict=True):
        lines = [line.split(";") for line in printed.splitlines()]
        rows = [
            {"term": t, "estimate": float(b), "se": float(se), "df": float(df)}
            for t, b, se, df, _ in lines
        ]
        fit = syntaxlab.lmer(formula, ORACLE / "factors.csv")
        assert_same_fit(fit, float(lines[0][-1]), rows)


def test_bad_formulas_are_refused_by_name(shared):
    table = ORACLE / "factors.csv"
    cli("lmer", "rt ~ voice + (1+voice||subj)", table).refused("voice||subj")
    cli("lmer", "rt ~ vocie + (1|subj)", table).refused("Did you mean 'voice'")
    cli("lmer", "rt ~ poly(freq, 2) + (1|subj)", table).refused("poly")
    cli("lmer", "log(rt - 400) ~ voice + (1|subj)", table).refused("log(rt - 400) is undefined")
    cli("lmer", "rt ~ voice", table).refused("random term")
    cli("lmer", "voice ~ freq + (1|subj)", table).refused("must be numbers")


def test_tables_as_people_save_them(shared):
    text, formula = (ORACLE / "sleepstudy.csv").read_text(), "Reaction ~ Days + (1|Subject)"
    clean = cli("lmer", formula, write("a.csv", text), "--json").json
    assert set(clean["fixed"][0]) == {"term", "estimate", "se", "df", "t", "p"}
    european = "\ufeffSleep study;;\n\n" + text.lower().replace(",", ";").replace(".", ",").replace(
        "\n", "\r\n;;\r\n"
    )
    assert cli("lmer", formula, write("b.csv", european), "--json").json == clean
    cli("lmer", formula, write("c.csv", text.replace(",1,", ",one,", 1))).refused("line 3", "'one'")
    ambiguous = "Reaction;Days;Subject\n" + "1,250;1;a\n2,500;2;b\n" * 3
    cli("lmer", formula, write("d.csv", ambiguous)).refused("1,250", "ambiguous")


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
    assert exact_interval(7, 20) == approx(tuple(stats.binomtest(7, 20).proportion_ci()))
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
    assert permutation_test(unit_means(values), 0) == {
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
    flips = stats.permutation_test((values[6:] - values[:6],), np.mean, permutation_type="samples")
    assert permutation_test(paired, 0)["p"] == approx(flips.pvalue)
    line = stats.linregress(values[:6], values[6:])
    adjusted = mean_adjusted_for(values[6:], values[:6])
    assert (adjusted.estimate, adjusted.se) == approx((line.intercept, line.intercept_stderr))


def test_equivalence_holds_when_the_90_percent_interval_is_inside_the_margin():
    estimate = Estimate(-0.02, 0.03, 10)
    assert estimate.p_equivalent(-estimate.interval(0.9)[0]) == approx(0.05)


@pytest.mark.parametrize(("effect", "runs", "bounds"), [(0, 400, (0.025, 0.08)), (3, 40, (0.9, 1))])
def test_rejection_rates_with_verb_level_noise(effect, runs, bounds):
    rng, verb = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    table, rejections = pd.DataFrame({"verb": verb, "condition": (verb >= 6) - 0.5}), []
    for _ in range(runs):
        table["y"] = (
            effect * table["condition"] + rng.normal(size=12)[verb] + rng.normal(size=len(verb))
        )
        mixed = syntaxlab.lmer("y ~ condition + (1|verb)", table).term("condition")["p"]
        exact = permutation_test(unit_means(table.groupby("verb")["y"].mean().to_numpy()), 0)["p"]
        rejections.append((mixed < 0.05, exact < 0.05))
    rates = np.mean(rejections, axis=0)
    print("Rejection rates (mixed model, permutation test):", rates)
    assert ((bounds[0] <= rates) & (rates <= bounds[1])).all()
