"""Fits are right wherever lme4 is right, and say so where there is no answer."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from awkward import awkward_set, compared
from helpers import SHARED, cli, write
from pytest import approx
from scipy import stats

import syntaxlab
from syntaxlab import InputError
from syntaxlab.stats.solver import optimiser
from syntaxlab.stats.solver.families import Binomial, Poisson
from syntaxlab.stats.solver.laplace import LaplaceModel
from syntaxlab.stats.solver.linear import LinearModel
from syntaxlab.stats.solver.problem import Problem
from syntaxlab.stats.solver.structure import Grouping, Structure

ORACLE, FAULTS = SHARED / "oracles/lmer", SHARED / "faults/models"
EXPECTED = (
    json.loads((ORACLE / "expected.json").read_text())
    if ORACLE.exists()
    else {"cases": {"missing": None}}
)


def fit_case(name):
    case = EXPECTED["cases"][name]
    table = pd.read_csv(ORACLE / case["data"]).astype(
        dict.fromkeys(case.get("as_factor", []), "category")
    )
    source = table if case.get("as_factor") else ORACLE / case["data"]
    return syntaxlab.lmer(
        case["formula"], source, ml=case["method"] == "ML", binomial="family" in case
    )


@pytest.mark.parametrize("name", EXPECTED["cases"])
def test_matches_lme4(shared, name):
    case, fit = EXPECTED["cases"][name], fit_case(name)
    assert fit.criterion == approx(case["criterion"], abs=0.001)
    assert [row.term for row in fit.fixed] == [row["term"] for row in case["fixed"]]
    for ours, theirs in zip(fit.fixed, case["fixed"], strict=True):
        assert ours.estimate == approx(theirs["estimate"], abs=0.001 * theirs["se"])
        assert (ours.se, ours.df or 0) == approx((theirs["se"], theirs.get("df") or 0), rel=0.001)
    assert (fit.singular, fit.converged) == (case["singular"], True)
    assert (fit.observations, fit.parameters) == (case["nobs"], case["npar"])
    assert fit.groups == case["ngroups"]
    assert any("singular" in note for note in fit.notes) == case["singular"]
    ours = {(row.group, row.term or None, None): row.sd for row in fit.random}
    ours |= {(row.group, row.term, row.other): row.correlation for row in fit.correlations}
    theirs = {
        (row["group"].removesuffix(".1"), row["var1"], row["var2"]): row["sdcor"]
        for row in case["varcomp"]
    }
    assert ours == approx(theirs, rel=0.002, abs=0.001)


def test_likelihood_ratios_match_lme4(shared):
    for case in EXPECTED["likelihood_ratio_tests"]:
        found = fit_case(case["full"].removesuffix("_ml")).compare(fit_case(case["reduced"]))
        ours = [found.chisq, found.df, found.p, found.reduced_aic, found.full_aic]
        assert ours == approx([case["chisq"], case["df"], case["p"], *case["aic"]], abs=0.001)


@pytest.mark.parametrize(
    ("file", "formula", "term", "expected"),
    [
        ("raw-frequency", "rt ~ age + freq + (1+freq||subj)", "age", {"df": "17.8"}),
        (
            "large-slope",
            "rt ~ group + freq + (1+freq|subj)",
            "groupL2",
            {"df": "6.22", "p": "0.0086"},
        ),
        (
            "missing-predictor",
            "rt ~ I(freq > 3) + (1|subject)",
            "I(freq > 3)TRUE",
            {"observations": "26", "estimate": "40.59"},
        ),
        (
            "adjectives",
            "cbind(pre,post) ~ log(n) + len + (1|lemma)",
            "log(n)",
            {"criterion": "693.77", "estimate": "-0.06", "p": "0.89"},
        ),
        ("near-ceiling", "correct ~ match + (1|noun)", "matchmismatch", {"criterion": "25.907"}),
        (
            "reading",
            "time ~ poly(trial,2) + (1|reader)",
            "poly(trial, 2)2",
            {"estimate": "152.36", "se": "46.67"},
        ),
        (
            "reading",
            "time ~ scale(log(letters)) + (1+scale(log(letters))|reader)",
            "scale(log(letters))",
            {"estimate": "34.816", "se": "8.353"},
        ),
    ],
)
def test_awkward_files_give_rs_values(shared, file, formula, term, expected):
    family = ["--binomial"] if file in ("adjectives", "near-ceiling") else []
    fit = cli("lmer", formula, FAULTS / f"{file}.csv", "--json", *family).json
    found = fit | next(row for row in fit["fixed"] if row["term"] == term)
    assert {
        name: f"{found[name]:.{len(value.partition('.')[2])}f}" for name, value in expected.items()
    } == expected


@pytest.mark.slow
def test_awkward_data_against_r(r):
    for careful in (False, True):
        outcomes = [outcome for _, outcome, _, _ in compared(range(24), careful)]
        assert not {"worse", "not converged"} & set(outcomes)
    assert "differs" not in outcomes and outcomes.count("agrees") > 12


@pytest.mark.parametrize("seed", range(12))
def test_a_fit_does_not_depend_on_units_or_origins(seed):
    table, formula, binomial = awkward_set(seed)
    first = syntaxlab.lmer(formula, table, ml=True, binomial=binomial)
    shift = 0 if "||" in formula else 1e3 * table["x"].std()
    for factor in (1e-6, 1e6):
        moved = syntaxlab.lmer(
            formula, table.assign(x=(table["x"] + shift) * factor), ml=True, binomial=binomial
        )
        assert (moved.criterion, moved.singular) == (
            approx(first.criterion, abs=1e-5),
            first.singular,
        )
        for name, unit in (("fb", 1), ("x", factor)):
            a, b = first.term(name), moved.term(name)
            assert (b.se * unit, b.statistic) == approx((a.se, a.statistic), rel=1e-3)
            assert binomial or b.df == approx(a.df, rel=1e-3)


def random_problem(family, levels):
    rng, rows = np.random.default_rng(0), 400
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, 2))])
    blocks = [[x[:, :2]], [x[:, :1], x[:, 2:]], [x[:, ::2]]]
    groupings = [
        Grouping(rng.integers(n, size=rows), n, b) for n, b in zip(levels, blocks, strict=True)
    ]
    trials = np.full(rows, 3.0 if isinstance(family, Binomial) else 1.0)
    response = rng.integers(4, size=rows).astype(float)
    return Problem(x, response, trials, x[:, 1] / 9, Structure(groupings, rows), family, True)


def naive_deviance(problem, parameters, coefficients):
    """From the definitions, with dense matrices."""
    from scipy.linalg import block_diag

    structure, x, y = problem.structure, problem.fixed, problem.response
    roots = zip(structure.groupings, structure.roots(parameters), strict=True)
    z = structure.matrix @ block_diag(*(np.kron(np.eye(g.count), root) for g, root in roots))
    if problem.family is None:
        v, y, df = np.eye(len(y)) + z @ z.T, y - problem.offset, len(y) - x.shape[1]
        information = x.T @ np.linalg.solve(v, x)
        left = y - x @ np.linalg.solve(information, x.T @ np.linalg.solve(v, y))
        logdets = np.linalg.slogdet(v)[1] + np.linalg.slogdet(information)[1]
        return logdets + df * (1 + np.log(2 * np.pi * left @ np.linalg.solve(v, left) / df))
    u, is_binomial = np.zeros(z.shape[1]), isinstance(problem.family, Binomial)
    for _ in range(15):
        odds = np.exp(x @ coefficients + problem.offset + z @ u)
        law = stats.binom(3, odds / (1 + odds)) if is_binomial else stats.poisson(odds)
        curvature = z.T @ (law.var()[:, None] * z) + np.eye(len(u))
        u += np.linalg.solve(curvature, z.T @ (y - law.mean()) - u)
    return -2 * law.logpmf(y).sum() + u @ u + np.linalg.slogdet(curvature)[1]


@pytest.mark.parametrize("levels", [(9, 5, 4), (250, 60, 20)], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "family", [None, Binomial(), Poisson()], ids=["linear", "binomial", "poisson"]
)
def test_the_likelihood_and_its_gradient_equal_naive_ones(family, levels):
    problem, coefficients = random_problem(family, levels), np.array([0.2, -0.1, 0.3])
    point = parameters = np.random.default_rng(1).normal(1, 1.5, problem.structure.parameter_count)
    model = LaplaceModel(problem, 0 * coefficients) if family else LinearModel(problem)
    if family:
        point = model.point_of(parameters, coefficients)
    value, gradient = model.deviance(point)[:2]
    assert value == approx(naive_deviance(problem, parameters, coefficients), abs=1e-7)
    steps = 1e-5 * np.eye(len(point))
    changes = [model.deviance(point + step)[0] - model.deviance(point - step)[0] for step in steps]
    assert gradient == approx(np.array(changes) / 2e-5, abs=1e-4)


def test_a_variance_of_zero_is_not_taken_for_the_optimum(shared):
    fit = fit_case("sleepstudy")
    model = LinearModel(fit.fitted.estimates.problem)
    assert model.solve([np.zeros(3)]).criterion == approx(fit.criterion)


def test_separation_is_named_and_the_rest_is_estimated(shared):
    table = pd.read_csv(FAULTS / "near-ceiling.csv")
    fit = syntaxlab.lmer("correct ~ number*match + (1|noun)", table, binomial=True)
    assert fit.converged and "Separation" in fit.notes[0] and "numbersg" in fit.notes[0]
    assert fit.term("numbersg").estimate == math.inf
    assert (
        fit.table.set_index("term")
        .filter(like="numbersg", axis=0)
        .drop(columns="estimate")
        .isna()
        .all(axis=None)
    )
    rest = syntaxlab.lmer(
        "correct ~ match + (1|noun)", table.query("number == 'pl'"), binomial=True
    )
    assert fit.criterion == approx(rest.criterion)
    found, alone = fit.term("matchmismatch"), rest.term("matchmismatch")
    assert (found.estimate, found.se) == approx((alone.estimate, alone.se), rel=1e-4)
    assert (fit.predict(response=True)[table["number"] == "sg"] == 1).all()
    assert fit.residuals().notna().all() and fit.anova()["p"].isna().all()
    assert 0 < fit.compare(syntaxlab.lmer("correct ~ match + (1|noun)", table, binomial=True)).p < 1


@pytest.mark.parametrize(
    ("formula", "family", "limits"),
    [
        ("I(x > 5) ~ x + (1|g)", "binomial", [-math.inf, math.inf]),
        ("I(x > 99) ~ 1 + (1|g)", "binomial", [-math.inf]),
        ("I(x * (f == 'b')) ~ f", "poisson", [-math.inf, math.inf]),
    ],
)
def test_other_kinds_of_separation(formula, family, limits):
    table = pd.DataFrame({"x": np.arange(12), "g": list("abc") * 4, "f": list("ab") * 6})
    fit = syntaxlab.lmer(formula, table, **{family: True})
    assert list(fit.table["estimate"]) == limits and fit.table["p"].isna().all()
    assert "Separation" in repr(fit) and len(fit.residuals()) == 12


def test_a_fit_that_has_not_converged_has_no_p_values(shared, monkeypatch):
    rows = [f"{n % 4},{n},{10 * (n % 4) ** 2 + n}" for n in range(20)]
    exact = cli("lmer", "y ~ x + (1|g)", write("a.csv", "\n".join(["g,x,y", *rows])), "--json")
    descend = optimiser._descend
    monkeypatch.setattr(
        optimiser, "_descend", lambda f, start: descend(lambda p: (f(p)[0], 0 * p), start)
    )
    monkeypatch.setattr(optimiser, "MAX_ROUNDS", 1)
    stopped = cli(
        "lmer", "Reaction ~ Days + (Days|Subject)", ORACLE / "sleepstudy.csv", "--json", "--anova"
    )
    for result in (exact, stopped):
        fit = json.loads(result.out)
        assert result.code == 3 and not fit["converged"] and "not converged" in result.err
        assert {row["p"] for row in fit["fixed"] + fit.get("anova", [])} == {None}


@pytest.mark.parametrize("seed", range(10))
def test_groups_that_explain_everything_leave_no_test(seed):
    verb, other = np.divmod(np.arange(36), 3)
    y = np.random.default_rng(seed).normal(size=12)[verb]
    table = pd.DataFrame({"y": y, "x": verb % 2, "verb": verb, "other": other})
    fit = syntaxlab.lmer("y ~ x + (1|verb) + (1|other)", table)
    assert not fit.converged and fit.table["p"].isna().all()
    assert fit.anova()["p"].isna().all() and fit.variance_intervals()["low"].isna().all()


def test_too_many_crossed_effects_are_refused_at_once():
    table = pd.DataFrame({"a": np.arange(30_000) // 2, "b": np.arange(30_000) % 15_000})
    with pytest.raises(InputError, match="limit"):
        syntaxlab.lmer("a ~ 1 + (1|a) + (1|b)", table)


def test_tables_as_people_save_them(shared):
    text, formula = (ORACLE / "sleepstudy.csv").read_text(), "Reaction ~ Days + (1|Subject)"
    clean = cli("lmer", formula, write("a.csv", text), "--json").json
    assert set(clean["fixed"][0]) == {"term", "estimate", "se", "df", "t", "p", "low", "high"}
    assert set(clean["random"][0]) == {"group", "term", "variance", "sd"}
    european = text.lower().replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n")
    assert (
        cli("lmer", formula, write("b.csv", "\ufeffSleep study;;\n\n" + european), "--json").json
        == clean
    )
    cli("lmer", formula, write("d.csv", text.partition("\n")[0])).refused("no rows")
    cli("lmer", formula, write("c.csv", text.replace(",1,", ",one,", 1))).refused("line 3", "'one'")
