"""Awkward but ordinary data, and our fits of them beside R's.

`python tests/awkward.py 300` prints the whole comparison.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from in_r import in_r
from scipy.special import expit

import syntaxlab

TROUBLES = ["unbalanced", "skewed", "nearly separated", "badly scaled", "few groups", "missing"]
RANDOM_TERMS = ["(1|s)", "(1|s) + (1|i)", "(1 + x|s)", "(1 + x||s)", "(1 + f|s) + (1|i)"]
R_CODE = """
lapply(given, function(set) {
    data <- read.csv(set$file); formula <- as.formula(set$formula); warned <- FALSE
    note <- function(warning) { warned <<- TRUE; invokeRestart("muffleWarning") }
    tryCatch(withCallingHandlers({
        control <- if (set$binomial) glmerControl() else lmerControl()
        if (set$careful) control <- if (set$binomial) general else linear
        fit <- if (set$binomial) glmer(formula, data, binomial, control)
            else lmer(formula, data, control = control)
        table <- coef(summary(fit))
        list(criterion = -2 * c(logLik(fit)), estimate = table[, 1], se = table[, 2],
             df = if (!set$binomial) table[, "df"], warned = warned)
    }, warning = note), error = function(error) list(failed = TRUE))
})
"""


def awkward_set(seed):
    """A table, its formula, and whether it is binomial. Each has one trouble, or several."""
    rng = np.random.default_rng(seed)
    binomial = seed % 2 == 1
    troubles = {TROUBLES[seed // 2 % 6], *(name for name in TROUBLES if rng.random() < 0.2)}
    subjects = rng.integers(3, 6) if "few groups" in troubles else rng.integers(10, 40)
    sizes = np.full(subjects, rng.integers(12, 30))
    if "unbalanced" in troubles:
        sizes = np.clip(rng.lognormal(2.5, 1, subjects), 4, 150).astype(int)
    subject = np.repeat(np.arange(subjects), sizes)
    rows = len(subject)
    item, level = rng.integers(12, size=rows), rng.permutation(np.arange(rows) % 2)
    x = rng.lognormal(0, 1.2, rows) if "skewed" in troubles else rng.normal(size=rows)
    z = (x - x.mean()) / x.std()
    spreads = rng.choice([0, 0.3, 1, 2], 4, p=[0.15, 0.3, 0.35, 0.2])
    intercept, slope, by_level = (rng.normal(0, sd, subjects)[subject] for sd in spreads[:3])
    predictor = intercept + (0.5 + slope / 2) * z + (0.6 + by_level / 2) * level
    predictor += rng.normal(0, spreads[3] / 2, 12)[item]
    if "badly scaled" in troubles:
        x = x * 10.0 ** rng.integers(-3, 6) + rng.choice([0, 2000])
    table = pd.DataFrame({"s": subject, "i": item, "f": np.array(["a", "b"])[level], "x": x})
    response = "y"
    if not binomial:
        # For a linear model, the like of separation is groups that explain nearly everything.
        noise = 0.02 if "nearly separated" in troubles else 1
        table["y"] = 500 + 80 * (predictor + rng.normal(0, noise, rows))
    else:
        trials = np.ones(rows, int)
        if "skewed" in troubles:
            trials, response = np.minimum(rng.zipf(1.7, rows), 500), "cbind(y, failures)"
        ceiling = 3 if "nearly separated" in troubles else 0
        table["y"] = rng.binomial(trials, expit(predictor + ceiling))
        table["failures"] = trials - table["y"]
    for name in ("x", "f", "y") if "missing" in troubles else ():
        table[name] = table[name].mask(rng.random(rows) < 0.05)
    return table, f"{response} ~ f + x + {rng.choice(RANDOM_TERMS)}", binomial


def standardised(table, formula):
    """The same model in units that R can handle. A shift would change a model with ||."""
    x = table["x"] if "||" in formula else table["x"] - table["x"].mean()
    return table.assign(x=x / np.sqrt(np.square(x).mean()))


def fits_in_r(sets, careful):
    """With R's defaults, or with its tightest settings."""
    listed = [
        {"file": f"{number}.csv", "formula": formula, "binomial": binomial, "careful": careful}
        for number, (_, formula, binomial) in enumerate(sets)
    ]
    return in_r(R_CODE, {number: table for number, (table, _, _) in enumerate(sets)}, listed)


def differences(ours, theirs):
    """The largest of each kind, as shares: of a standard error for estimates."""
    table, se = ours.table, np.array(theirs["se"], float)
    found = {
        "estimate": np.abs(table["estimate"].to_numpy() - theirs["estimate"]) / se,
        "se": np.abs(table["se"].to_numpy() / se - 1),
    }
    if "df" in table:
        found["df"] = np.abs(table["df"].to_numpy() / theirs["df"] - 1)
    return {name: float(np.nan_to_num(values, nan=np.inf).max()) for name, values in found.items()}


def verdict(ours, theirs, binomial):
    if not ours.converged:
        return "not converged"
    if "failed" in theirs:
        return "R fails"
    if ours.criterion > theirs["criterion"] + 0.01:
        return "worse"
    if theirs["warned"]:
        return "R warns"
    bounds = {"estimate": 0.01, "se": 0.03 if binomial else 0.01, "df": 0.01}
    if all(gap <= bounds[name] for name, gap in differences(ours, theirs).items()):
        return "agrees"
    return "R stops short" if ours.criterion < theirs["criterion"] - 0.01 else "differs"


def compared(seeds, careful):
    """For each seed: the verdict, our fit and R's."""
    sets = list(map(awkward_set, seeds))
    if careful:
        sets = [(standardised(table, formula), formula, b) for table, formula, b in sets]
    fits = fits_in_r(sets, careful)
    for seed, (table, formula, binomial), theirs in zip(seeds, sets, fits, strict=True):
        ours = syntaxlab.lmer(formula, table, binomial=binomial)
        yield seed, verdict(ours, theirs, binomial), ours, theirs


if __name__ == "__main__":
    for careful in (False, True):
        print("R with a standardised slope and tight tolerances" if careful else "R's defaults")
        tally = Counter()
        for seed, outcome, ours, theirs in compared(range(int(sys.argv[1])), careful):
            tally["logistic" if seed % 2 else "linear", outcome] += 1
            if outcome in ("differs", "worse", "not converged"):
                gaps = differences(ours, theirs) if outcome == "differs" else ""
                gain = theirs.get("criterion", np.nan) - ours.criterion
                print(f"  seed {seed} {outcome}: {ours.formula}, ours lower by {gain:.2g}", gaps)
        for key, count in sorted(tally.items()):
            print("", *key, count, sep="\t")
