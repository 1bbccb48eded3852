"""All that a fit gives, against lme4, lmerTest, emmeans and closed forms."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, write
from pytest import approx
from scipy import stats

import syntaxlab
from syntaxlab import InputError

LINEAR = "y ~ f*g + g*x + log(n) + (1 + x|s) + (1|i)"
LOGISTIC = "ok ~ f*g + x + (1|s) + (1|i)"
COUNTS = "count ~ f + g + offset(log(n)) + (1|s)"
R_CODE = """
data <- read.csv("data.csv"); new <- read.csv("new.csv")
fits <- list(
    linear = lmer(as.formula(given[[1]]), data, control = linear),
    binomial = refined(glmer(as.formula(given[[2]]), data, binomial, general)),
    poisson = refined(glmer(as.formula(given[[3]]), data, poisson, general)))
tested <- function(x, ...) as.data.frame(summary(x, infer = TRUE, ...))
lapply(fits, function(fit) {
    cells <- emmeans(fit, ~ f | g); whole <- ref_grid(fit, at = list(n = 1))
    # Profiling changes the fit that it is given.
    profile <- confint(update(fit), "theta_", oldNames = FALSE, quiet = TRUE)
    list(effects = as.data.frame(ranef(fit)), residuals = unname(residuals(fit)),
         new = unname(predict(fit, new)), average = unname(predict(fit, new, re.form = NA)),
         cells = tested(cells), within = tested(pairs(cells)), means = tested(emmeans(fit, ~ f)),
         all = tested(pairs(emmeans(fit, ~ f * g, at = list(n = 3))), adjust = "bonferroni"),
         custom = tested(contrast(cells, list(own = c(1, -0.5, -0.5)))),
         anova = if (lme4::isLMM(fit)) anova(fit) else as.data.frame(joint_tests(whole)),
         profile = data.frame(name = rownames(profile), low = profile[, 1], high = profile[, 2]),
         against = anova(fit, update(fit, . ~ . - f - f:g))[2, ])
})
"""


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 500
    s, i = rng.integers(20, size=rows), rng.integers(12, size=rows)
    f, x, n = (
        rng.choice(3, rows, p=[0.5, 0.3, 0.2]),
        rng.normal(1, 1, rows),
        rng.integers(1, 9, rows),
    )
    by_subject = rng.normal(size=(2, 20))[:, s]
    signal = by_subject[0] + rng.normal(size=12)[i] + 0.3 * f * (s % 2)
    columns = {
        "s": [f"s{k}" for k in s],
        "i": i,
        "f": np.array(list("abc"))[f],
        "g": np.where(s % 2, "L2", "L1"),
        "x": x,
        "n": n,
        "y": signal + 0.6 * by_subject[1] * x + rng.normal(size=rows),
        "ok": rng.binomial(1, 1 / (1 + np.exp(-signal))),
        "count": rng.poisson(n * np.exp(signal / 3)),
    }
    return pd.DataFrame(columns, index=np.arange(rows)[::-1] * 2)


@pytest.fixture(scope="module")
def new(table):
    return table[:7].assign(x=np.arange(7.0), f="c")


@pytest.fixture(scope="module")
def in_r(r, table, new):
    return r(R_CODE, {"data": table, "new": new}, [LINEAR, LOGISTIC, COUNTS])


@pytest.fixture(scope="module", params=["linear", "binomial", "poisson"])
def both(request, table, in_r):
    family = request.param
    options = {} if family == "linear" else {family: True}
    formula = {"linear": LINEAR, "binomial": LOGISTIC, "poisson": COUNTS}[family]
    return syntaxlab.lmer(formula, table, **options), in_r[family], options


def assert_same_tests(ours, theirs, labels):
    theirs = pd.DataFrame(theirs).rename(
        columns={"emmean": "estimate", "SE": "se", "p.value": "p"}
        | {"lower.CL": "low", "upper.CL": "high", "asymp.LCL": "low", "asymp.UCL": "high"}
    )
    assert ours[labels].to_numpy().tolist() == theirs[labels].to_numpy().tolist()
    for name in {"estimate", "se", "df", "p", "low", "high"} & set(ours):
        assert list(ours[name]) == approx(list(theirs[name]), rel=0.002, abs=2e-4), name


@pytest.mark.slow
def test_marginal_means_and_their_comparisons(both):
    fit, theirs, _ = both
    cells = fit.means("f", by="g")
    assert_same_tests(cells.table, theirs["cells"], ["f", "g"])
    assert_same_tests(cells.pairs(), theirs["within"], ["contrast", "g"])
    assert_same_tests(cells.contrast("a - (b + c)/2"), theirs["custom"], ["g"])
    assert_same_tests(fit.means("f").table, theirs["means"], ["f"])
    at = {"n": 3} if "log(n)" in fit.formula else {}
    assert_same_tests(fit.means(["f", "g"], at=at).pairs("bonferroni"), theirs["all"], ["contrast"])


@pytest.mark.slow
def test_effects_predictions_and_residuals(both, table, new):
    fit, theirs, _ = both
    ours = fit.effects().set_index(["group", "term", "level"])
    assert len(ours) == len(theirs["effects"])
    for row in theirs["effects"]:
        found = ours.loc[row["grpvar"], row["term"], row["grp"]]
        assert list(found[["estimate", "se"]]) == approx([row["condval"], row["condsd"]], abs=1e-4)
    assert list(fit.residuals()) == approx(theirs["residuals"], abs=1e-4)
    assert list(fit.predict(new)) == approx(theirs["new"], abs=1e-4)
    assert list(fit.predict(new.drop(columns=["s", "i"]), groups=False)) == approx(
        theirs["average"], abs=1e-4
    )
    assert fit.residuals().index.equals(table.index) and fit.predict(new).index.equals(new.index)
    with pytest.raises(InputError, match="no s 'other'"):
        fit.predict(new.assign(s="other"))


@pytest.mark.slow
def test_whole_terms(both, table):
    fit, theirs, options = both
    ours = fit.anova().set_index("term")
    for row in theirs["anova"]:
        if "F value" in row:
            expected = [row[name] for name in ("F value", "NumDF", "DenDF", "Pr(>F)")]
            assert list(ours.loc[row["_row"]]) == approx(expected, rel=0.002)
        else:
            found = ours.loc[row["model term"]]
            assert found["chisq"] / found["df"] == approx(row["F.ratio"], rel=0.002, abs=0.001)
    recoded = syntaxlab.lmer(fit.formula, table, contrasts={"f": "helmert", "g": "sum"}, **options)
    assert list(recoded.anova()["p"]) == approx(list(ours["p"]), rel=0.001)


@pytest.mark.slow
def test_profile_intervals(both):
    fit, theirs, _ = both
    names = {}
    for row in fit.variance_intervals().itertuples():
        name = f"cor_{row.other}.{row.term}" if row.other else f"sd_{row.term}"
        names["sigma" if row.group == "Residual" else f"{name}|{row.group}"] = (row.low, row.high)
    assert len(names) == len(theirs["profile"])
    for row in theirs["profile"]:
        assert names[row["name"]] == approx((row["low"], row["high"]), abs=0.002)


@pytest.mark.slow
def test_comparison(both, table):
    fit, theirs, options = both
    found = fit.compare(syntaxlab.lmer(f"{fit.formula} - f - f:g", table, **options))
    [row] = theirs["against"]
    assert [found.chisq, found.df, found.p] == approx(
        [row["Chisq"], row["Df"], row["Pr(>Chisq)"]], rel=0.001
    )


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("y ~ f + x + gappy + (1|s)", "different rows"),
        ("log(y + 9) ~ f + (1|s)", "different responses"),
        ("y ~ n + (1|s)", "special case"),
        ("y ~ f + (1|i)", "special case"),
        ("y ~ x + f + (1|s)", "same model"),
    ],
)
def test_fits_that_cannot_be_compared(table, other, cause):
    table.assign(gappy=table["n"].where(table["x"] > 0)).to_csv("a.csv", index=False)
    cli("lmer", "y ~ f + x + (1|s)", "a.csv", "--against", other).refused(cause)


def test_a_contrast_of_coefficients_equals_a_refit(table):
    fit = syntaxlab.lmer("y ~ f*x + (1|s)", table)
    other = syntaxlab.lmer("y ~ relevel(f, 'b')*I(x - 2) + (1|s)", table).fixed[2]
    for given in ("fc - fb + 2*(fc:x - `fb:x`)", {"fc": 1, "fb": -1, "fc:x": 2, "fb:x": -2}):
        found = fit.contrast(given)
        assert (found.estimate, found.se, found.df) == approx((other.estimate, other.se, other.df))
    for wrong, cause in (("fb * fc", "not linear"), ("fd", "no 'fd'"), ("fb - fb", "nothing")):
        with pytest.raises(InputError, match=cause):
            fit.contrast(wrong)


def test_a_rate_for_a_given_exposure(table):
    means = syntaxlab.lmer("count ~ g + offset(log(n))", table, poisson=True).means(
        "g", at={"n": 9}
    )
    totals = table.groupby("g")[["count", "n"]].sum()
    assert list(means.table["response"]) == approx(list(9 * totals["count"] / totals["n"]))


def test_an_empty_cell_has_no_mean(table):
    fit = syntaxlab.lmer("y ~ f*g + x + (1|s)", table.query("f != 'c' or g != 'L2'"))
    assert list(fit.means(["f", "g"]).table["estimate"].isna()) == [False] * 5 + [True]
    assert list(fit.means("f").table["estimate"].isna()) == [False, False, True]
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="no test of f, g, f:g"):
        assert list(fit.anova()["p"].isna()) == [True, True, False, True]


@pytest.mark.parametrize("made", ["factor(n > 4)", "I(n > 4)", "ifelse(n > 4, 'long', 'short')"])
def test_means_never_take_just_one_level_of_a_factor_made_from_a_number(table, made):
    command = ["lmer", f"y ~ f + {made}", write("a.csv", table.to_csv(index=False)), "--means", "f"]
    cli(*command).refused("only one of its levels")
    means = cli(*command, "--at", "n=1,8", "--json").json["means"]
    expected = syntaxlab.lmer("y ~ f + long", table.assign(long=table["n"] > 4)).means("f").table
    assert [row["estimate"] for row in means] == approx(list(expected["estimate"]))


def test_the_command_predicts_for_new_subjects(table):
    known, new = write("a.csv", table.to_csv(index=False)), write("b.csv", "s,x\nnew,0\n")
    command = ["lmer", "y ~ x + (1|s)", known, "--predict", new]
    cli(*command).refused("--no-groups")
    fit = cli(*command, "--no-groups", "--json").json
    assert fit["predictions"][0]["prediction"] == approx(fit["fixed"][0]["estimate"])


@pytest.mark.slow
def test_every_p_under_a_simulated_null():
    rng, runs = np.random.default_rng(0), 300
    table = pd.DataFrame({"s": np.repeat(np.arange(30), 6), "f": list("abc") * 60})
    rejected = []
    for _ in range(runs):
        own = rng.normal(size=30)[table["s"]]
        table["y"], table["n"] = own + rng.normal(size=180), rng.poisson(np.exp(1 + own / 2))
        fit, counts = (
            syntaxlab.lmer("y ~ f + (1|s)", table),
            syntaxlab.lmer("n ~ f + (1|s)", table, poisson=True),
        )
        against = fit.compare(syntaxlab.lmer("y ~ 1 + (1|s)", table))
        most = fit.means("f").pairs("bonferroni")["p"].min()
        ps = [
            fit.contrast("fb - fc").p,
            fit.anova()["p"][0],
            against.p,
            most,
            counts.term("fb").p,
            counts.anova()["p"][0],
        ]
        rejected.append(np.array(ps) < 0.05)
    low, high = stats.binom.ppf([0.001, 0.999], runs, 0.05)
    assert ((low <= np.sum(rejected, axis=0)) & (np.sum(rejected, axis=0) <= high)).all()


def test_the_command_prints_and_saves_it_all(table):
    odd = table.assign(f=table["f"].map({"a": "ינשוף", "b": "梟", "c": "<b>&_"}))
    odd.to_csv("a.csv", index=False)
    asked = [
        "--against",
        "y ~ g + (1|s)",
        "--anova",
        "--test",
        "f梟 - fינשוף",
        "--means",
        "f|g",
        "--intervals",
        "--effects",
        "--predict",
        "a.csv",
        "--residuals",
    ]
    fit = cli("lmer", "y ~ f + g + (1|s)", "a.csv", *asked, "--json").json
    assert {"chisq", "df", "p"} <= set(fit["comparison"]) and fit["groups"] == {"s": 20}
    sizes = [
        len(fit[name])
        for name in ("anova", "contrasts", "means", "pairs", "intervals", "effects", "predictions")
    ]
    assert sizes == [2, 1, 6, 6, 2, 20, 500] and fit["residuals"][0]["line"] == 2
    printed = cli(
        "lmer", "y ~ f + g + (1|s)", "a.csv", *asked, "--out", "m.tex", "--save", "means"
    ).out
    assert all(words in printed for words in ("500 rows and 20 of s", "f: <b>&_", "Tukey"))
    assert r"\textless{}b\textgreater{}\&\_" in Path("m.tex").read_text("utf-8")
    result = syntaxlab.lmer("y ~ f + g + (1|s)", odd)
    assert "<b>" not in result._repr_html_() + result.means("f")._repr_html_()
    result.save("fixed.csv")
    assert list(pd.read_csv("fixed.csv")["p"]) == approx([row["p"] for row in fit["fixed"]])
    cli("lmer", "y ~ f", "a.csv", "--out", "fixed.csv").refused("--overwrite")
    cli("lmer", "y ~ f", "a.csv", "--out", "a.csv", "--overwrite").refused("inputs")


def closed_form(effect, se, df):
    critical = stats.t.ppf(0.975, df)
    return stats.nct.sf(critical, df, effect / se) + stats.nct.sf(critical, df, -effect / se)


@pytest.mark.parametrize("design", ["between", "within"])
def test_power_matches_the_closed_form(design):
    rng, verb = np.random.default_rng(0), np.repeat(np.arange(12), 8)
    x = (verb >= 6) if design == "between" else np.arange(96) % 2
    table = pd.DataFrame(
        {"verb": verb, "x": x - 0.5, "y": rng.normal(size=12)[verb] + rng.normal(size=96)}
    )
    fit = syntaxlab.lmer("y ~ x + (1|verb)", table)
    by_verb, residual = (row.variance for row in fit.random)
    effect = 1.0 if design == "between" else 0.4
    for point in fit.power("x", effect, counts=[8, 30], runs=400).points:
        n = point.count
        if design == "between":
            expected = closed_form(effect, np.sqrt(4 * (by_verb + residual / 8) / n), n - 2)
        else:
            expected = closed_form(effect, np.sqrt(4 * residual / (8 * n)), 7 * n - 1)
        assert stats.binomtest(round(point.power * 400), 400, expected).pvalue > 0.001
        assert point.low < point.power < point.high and (point.rows, point.untested) == (8 * n, 0)


@pytest.mark.parametrize(
    ("formula", "term"), [("ok ~ f + (1|s)", "fb"), ("ok ~ 1 + (1|s)", "(Intercept)")]
)
def test_an_effect_that_separates_the_data_is_detected(table, formula, term):
    [point] = (
        syntaxlab.lmer(formula, table, binomial=True).power(term, 15, counts=[10], runs=8).points
    )
    assert (point.power, point.untested) == (1, 0)


def test_the_power_command(table):
    path = write("a.csv", table.to_csv(index=False))
    command = [
        "power",
        "ok ~ g + (1|s) + (1|i)",
        path,
        "--binomial",
        "--term",
        "gL2",
        "--effect",
        2,
        "--runs",
        20,
    ]
    cli(*command).refused("Name the group")
    curve = cli(*command, "--group", "s", "--counts", "4,40", "--out", "p.pdf", "--json").json
    few, many = curve["points"]
    assert few["power"] < many["power"] and curve["needed"] == 40
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")
