"""Formulas mean what they mean in R."""

import numpy as np
import pandas as pd
import pytest
from helpers import cli, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import syntaxlab
from syntaxlab import InputError

LINEAR = [
    "y ~ f + f:wh + (1|s)",
    "y ~ f:x + (1|s)",
    "log(y) ~ log(x + 5) + scale(x) + I(x^2) + log(n, base = 2) + (1|i)",
    "y ~ 0 + f + wh:f + (1|s)",
    "y ~ f:wh + (1|s)",
    "y ~ I((x - 5)^2) + I((x/10)^3) + I(-x^4) + (f + wh)^2 + (1|s)",
    "y ~ x + (1|i) + (0 + x|s) - 1",
    "y ~ wh + f + f:wh + (1 + x||s)",
    "y ~ f*wh*x - f:wh:x + (wh|s)",
    "y ~ f/wh + x %in% f + (1|s/wh)",
    "y ~ poly(x, 3)*wh + poly(n, degree = 2, raw = TRUE) + (1|s)",
    "y ~ scale(log(n), scale = FALSE) + scale(x, 1, F) + (1 + scale(log(n))|s)",
    "y ~ scale(n, center = FALSE) + I(x - mean(x)) + poly(k, 1) + offset(n/2) + (1|s)",
    'y ~ relevel(factor(f), ref = "c") + C(factor(wh), sum) + i + (1|factor(i))',
    "y ~ C(factor(f), contr.helmert) + C(factor(k), poly) + s + wh + (1|interaction(s, wh))",
    'y ~ factor(k, levels = c(10, 2, 1, 3), labels = c("w", "x", "y", "z")) + (1|s)',
    "y ~ as.numeric(factor(f)) + as.factor(k) + as.numeric(x > 0) + (1|s)",
    'y ~ I(gappy > 0 & f != "a") + ifelse(wh == "+wh", 0.5, -0.5) + (1|s)',
    'y ~ I(f %in% c("a", "B")) + I(!(k %% 2 == 0) | x > 1) + is.na(gappy) + I(n/1e+05)',
    "y ~ scale(gappy) + 語順 + `word length` + log.n + flag + (1|s)",
    "y ~ f*x + offset(n)",
]
GENERAL = [
    ("n ~ f + x + offset(log(k)) + (1|s) + (1|i)", "poisson"),
    ("n ~ wh + offset(log(k))", "poisson"),
    ("flag ~ f + scale(y) + (1|s)", "binomial"),
    ("cbind(k, n) ~ wh*x", "binomial"),
]
R_CODE = """
data <- read.csv("data.csv", check.names = FALSE, encoding = "UTF-8")
lapply(given, function(case) {
    formula <- as.formula(case[[1]]); is_mixed <- grepl("[|][a-z]", case[[1]])
    fit <- if (case[[2]] == "") {
        if (is_mixed) lmer(formula, data, control = linear) else lm(formula, data)
    } else if (is_mixed) refined(do.call(glmer, list(formula, data, case[[2]], general))) else {
        glm(formula, case[[2]], data, control = list(epsilon = 1e-14))
    }
    table <- coef(summary(fit))
    list(criterion = -2 * c(logLik(fit)), term = I(rownames(table)), estimate = I(table[, 1]),
         se = I(table[, 2]), p = I(table[, ncol(table)]), predicted = unname(fitted(fit))[1:5])
})
"""


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 360
    subject, x = np.arange(rows) % 15, rng.normal(size=rows)
    own = rng.normal(size=(2, 15))[:, subject]
    columns = {
        "s": subject,
        "i": rng.integers(9, size=rows),
        "f": rng.choice(["a", "B", "c"], rows),
        "wh": rng.choice(["+wh", "-wh"], rows),
        "語順": rng.choice(["מפורש", "בסיסי", "基本"], rows),
        "x": x,
        "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
        "k": rng.choice([1, 2, 3, 10], rows),
        "n": 1 + rng.poisson(np.exp(1.5 + own[0] / 3)),
        "word length": rng.integers(9, size=rows),
        "log.n": rng.normal(size=rows),
        "flag": np.where(rng.logistic(own[0]) > 0, "TRUE", "FALSE"),
        "y": 50 + 3 * own[0] + own[1] * x + rng.normal(0, 2, rows),
    }
    return pd.DataFrame(columns)


def test_formulas_against_r(r, table):
    cases = [(formula, "") for formula in LINEAR] + GENERAL
    table.to_csv("data.csv", index=False)
    for (formula, family), theirs in zip(cases, r(R_CODE, {"data": table}, cases), strict=True):
        fit = syntaxlab.lmer(formula, "data.csv", **{family: True} if family else {})
        assert list(fit.table["term"]) == theirs["term"], formula
        assert fit.criterion == approx(theirs["criterion"], abs=0.001), formula
        for name in ("estimate", "se", "p"):
            assert list(fit.table[name]) == approx(theirs[name], rel=0.002, abs=1e-6), (
                formula,
                name,
            )
        if "cbind" not in formula:  # A few rows alone get the centres and levels of the whole.
            first = pd.read_csv("data.csv").iloc[fit.rows[:5] - 2]
            assert list(fit.predict(first, response=True)) == approx(
                theirs["predicted"], rel=1e-4
            ), formula


def test_contrasts_by_name(table):
    means = table.groupby("f")["y"].mean()[["a", "B", "c"]]
    steps = syntaxlab.lmer("y ~ f", table, contrasts={"f": "sdif"})
    assert list(steps.table["term"]) == ["(Intercept)", "fB-a", "fc-B"]
    assert list(steps.table["estimate"]) == approx([means.mean(), *means.diff()[1:]])
    table.to_csv("a.csv", index=False)
    summed = cli("lmer", "y ~ f", "a.csv", "--contrasts", "f=contr.sum", "--json").json
    assert summed["fixed"][1]["estimate"] == approx(means["a"] - means.mean())
    assert summed["baselines"] == {"f": "sum contrasts of a, B, c"}


def test_a_dataframes_text_is_text(table):
    digits = table.astype({"k": "str"})
    assert list(syntaxlab.lmer("y ~ k", digits).table["term"]) == ["(Intercept)", "k10", "k2", "k3"]
    assert (
        syntaxlab.lmer("y ~ as.numeric(k)", digits).criterion
        == syntaxlab.lmer("y ~ k", table).criterion
    )
    assert syntaxlab.lmer("y ~ wh", table).baselines == {"wh": "-wh"}


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ f + (1+f||s)", "f||s"),
        ("y ~ wj + (1|s)", "no column 'wj'"),
        ("y ~ ns(x, 2) + (1|s)", "support ns"),
        ("y ~ C(f, SAS)", "'SAS' are not supported"),
        ("y ~ scale(x, centre = FALSE)", "centre"),
        ("y ~ .", "dot"),
        ("y ~ x^2", "I(x^2)"),
        ("y ~ x + 1|s", "brackets"),
        ("y ~ x * (1|s)", "by itself"),
        ("y ~ x + (1|s) + (x|s)", "two terms"),
        ("y ~ x + (1|s", "ends too soon"),
        ("y ~ relevel(f, “a”)", "curly"),
        ("y ~ relevel(f, 'b')", "Did you mean 'B'"),
        ("y ~ log(f)", "needs numbers"),
        ("log(y - 50) ~ f", "log(y - 50) is undefined"),
        ("y ~ I(1/(k - 1))", "infinite"),
        ("f ~ x", "must be numbers"),
        ("~ x", "needs a response"),
        ("y ~ factor(x) * f", "limit"),
        ("y ~ " + "(" * 300 + "x" + ")" * 300, "limit"),
        ("y ~ __import__('os')", "support __import__"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(table, formula, words):
    cli("lmer", formula, write("a.csv", table.to_csv(index=False))).refused(words)


OPERATORS = ["+", "-", "*", "/", ":", "^", "|", "||", ",", ">", "==", "&", "%in%"]
FUNCTIONS = [
    "",
    "I",
    "c",
    "C",
    "log",
    "poly",
    "scale",
    "factor",
    "ifelse",
    "offset",
    "mean",
    "relevel",
]
EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "f", "s", "gappy", "1", "0", "2", "'a'", "TRUE"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(OPERATORS), inner).map(" ".join),
        st.tuples(st.sampled_from(FUNCTIONS), st.just("("), inner, st.just(")")).map("".join),
    ),
    max_leaves=5,
)


@given(EXPRESSIONS)
def test_any_formula_is_fitted_or_refused(table, right):
    try:
        fit = syntaxlab.lmer(f"y ~ {right}", table[:60])
    except InputError as error:
        assert str(error)
    else:
        assert np.isfinite(fit.criterion)
