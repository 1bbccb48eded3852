"""Every kind of design with no true effect, and how often each printed p is under 0.05.

    python tests/support/nulls.py RUNS [DESIGN…]

Each condition has an effect of its own in every item, in every unit, and in each of those for each
model. Five models are a sample, so then each model has its own effects too, and only the joint
tests have a true null.
"""

import os
import sys
import tempfile
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from planted import crossed, plan_of, planted_study

from syntaxlab.analyses.counts.summarise import order_tests
from syntaxlab.analyses.distances import summarise as distances
from syntaxlab.analyses.predictions.evidence import Evidence, Measure
from syntaxlab.analyses.predictions.plan import Claim
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.analyses.predictions.summarise import summarise
from syntaxlab.analyses.preferences.accuracy import accuracy_model
from syntaxlab.analyses.preferences.differences import differences
from syntaxlab.analyses.preferences.evidence import evidence_of
from syntaxlab.analyses.preferences.factorial import factorial
from syntaxlab.analyses.preferences.measure import measure
from syntaxlab.study.file import read_study

PAIR = ["good", "bad"]


def noise(table, *effects):
    """Draws values for the rows. Each effect is a standard deviation and the columns that it
    varies by."""
    codes = [(sd, table.groupby(by, observed=True).ngroup().to_numpy()) for sd, *by in effects]
    return lambda rng: sum(rng.normal(0, sd, own.max() + 1)[own] for sd, own in codes)


def predicted(evidence, predictions):
    has_own_effects = len(evidence.models) >= 5
    for name, settings in predictions.items():
        result = summarise(Claim(name, "", Prediction(**settings)), evidence, 0.05)
        for outcome in result.overall if has_own_effects else result.outcomes:
            yield f"prediction {name} {outcome.model} {outcome.group}", outcome.p


def preferences(table, models, units, predictions, declared=None, **settings):
    values = {f"m{n}": np.zeros(len(table)) for n in range(models)}
    unit = {"unit": units if declared is None else declared}
    plan = plan_of(planted_study(table, values, preferences=settings | unit))
    evidence = evidence_of(plan, measure(plan))
    rows = evidence.table
    cell = list(dict.fromkeys([*plan.levels, "condition"]))
    effects = [(5, "item"), (1, "item", *cell), (1, "item", "model", *cell)]
    for name in units:
        effects += [(3, name), (1, name, *cell), (0.7, name, "model", *cell)]
    if models >= 5:
        effects += [(3, "model"), (1, "model", *cell)]
    draw = noise(rows, *effects)
    is_good = (rows["condition"] == "good").to_numpy()
    levels = plan.levels
    if plan.compared and levels:
        levels = {"condition": PAIR[::-1], **levels}

    def run(rng):
        scores = rows.assign(logprob=draw(rng))
        if plan.compared:  # Each good row is just before its bad one.
            scores["difference"] = scores["logprob"].diff(-1).where(is_good)
            scores["correct"] = (scores["difference"] > 0).astype("boolean").where(is_good)
        own = replace(evidence, table=scores)
        yield from predicted(own, predictions)
        if levels:
            terms = factorial(own, levels).terms
            yield from zip(terms["term"], terms["p"], strict=True)
        if plan.compared and (fit := accuracy_model(own)):
            yield from zip("accuracy " + fit.terms["term"], fit.terms["p"], strict=True)
        if plan.compared and models < 5:
            for found in differences(own, pd.Series(rng.integers(-1, 3, len(rows))), None):
                yield f"difference {found.model}", found.test.p_above()
                yield f"at equal tokens {found.model}", found.check.adjusted.p_above()

    return run


def nested(units, each, **levels):
    """`each` has the number of items of each unit, or one number for all."""
    sizes = np.broadcast_to(each, units)
    table = crossed(item=range(sizes.sum()), **levels)
    return table.assign(noun=np.repeat(np.arange(units), sizes)[table["item"]])


def pairs(models=1, units=("noun",), each=4, declared=None):
    predictions = {
        "lead": {"expect": "[condition=good] > [condition=bad]"},
        "accuracy": {"expect": "[] > 0.5", "value": "correct"},
        "at the margin": {"expect": "[condition=good] + 3 = [condition=bad]", "margin": 3},
    }
    return preferences(nested(6, each, condition=PAIR), models, list(units), predictions, declared)


def within(models):
    table = nested(6, 4, a=["a1", "a2"], b=["b1", "b2"])
    predictions = {"a": {"expect": "[a=a2, b=b2] > [a=a1, b=b2]"}}
    return preferences(table, models, ["noun"], predictions, factors=["a", "b"])


def between():
    table = nested(12, 3, b=["b1", "b2"])
    table["a"] = np.array(["a1"] * 3 + ["a2"] * 4 + ["a3"] * 5)[table["noun"]]
    predictions = {"b": {"expect": "[b=b2] > [b=b1]", "by": "a"}}
    return preferences(table, 1, ["noun"], predictions, factors=["a", "b"])


def crossed_units():
    table = crossed(noun=range(6), verb=range(5), a=["a1", "a2"], condition=PAIR)
    table["item"] = table["noun"] * 5 + table["verb"]
    predictions = {"errors": {"expect": "[a=a1] > [a=a2]", "value": "correct"}}
    table = table[(table["noun"] + table["verb"]) % 7 > 0].reset_index(drop=True)
    return preferences(table, 1, ["noun", "verb"], predictions, factors=["a"])


def formula():
    table = nested(12, 3, a=["a1", "a2"])
    model = "logprob ~ a + (1 + a | noun) + (1 | item)"
    predictions = {"a": {"formula": model, "expect": "aa2 > 0"}}
    return preferences(table, 2, ["noun"], predictions, factors=["a"])


def probe_distances(models, has_slopes=True, is_within=False):
    """Verbs differ in level and in their slope on linear distance, and lose different shares of
    their pairs. A permutation test speaks only of the given subjects and models, and so is tried
    where those have no slopes."""
    fillers = [{"text": f"v{n}", "condition": "ab"[n % 2]} for n in range(12)]
    slots = {"subject": list("IJKLM"), "verb": fillers, "object": ["it", "him", "the x", "the y"]}
    template = {"sentence": "{subject} {verb} {object}", "slots": slots}
    if is_within:
        slots["verb"] = [f"v{n}" for n in range(8)]
        frames = {"a": "{subject} {verb} {object} .", "b": "{subject} {verb} {object} !"}
        template["sentence"] = [{"text": text, "condition": name} for name, text in frames.items()]
    template["heads"] = {"subject": "verb", "object": "verb"}
    row = {"pair": "p", "term": "condition", "estimate": 1, "se": 1, "df": 1, "t": 1, "p": 1}
    settings = {"levels": ["a", "b"], "unit": "verb", "random": ["subject"], "published": [row]}
    settings["pairs"] = {"p": {"words": ["subject", "object"], "longer": "a"}}
    names = [f"m{n}" for n in range(models)]
    plan = plan_of({"title": "t", "models": names, "template": template, "distances": settings})
    one = plan.design.measure(np.zeros((*plan.design.heads.shape, plan.design.heads.shape[1])))
    rows = pd.concat([one.assign(model=name) for name in names], ignore_index=True)
    rows = rows.astype({"model": "category", "pair": "category"})
    rows["subject"] = plan.design.column("subject", rows)
    effects = [(0.3, "row"), (0.3, "row", "model"), (0.5, "subject")]
    effects += [(0.5, "unit", "condition"), (0.3, "unit", "condition", "model")]
    slopes = [(0.3, "unit", "condition")]
    if has_slopes:
        effects += [(0.1, "subject", "condition"), (0.1, "subject", "model")]
    if models >= 5:
        effects += [(0.5, "model"), (0.2, "model", "condition")]
        slopes += [(0.1, "model", "condition")]
    draw, slope, loss = noise(rows, *effects), noise(rows, *slopes), noise(rows, (1, "unit"))
    centred = rows["linear_distance"] - rows["linear_distance"].mean()
    predictions = {"p": {"expect": "[condition=a] > [condition=b]"}}

    def run(rng):
        measured = rows.assign(distance=draw(rng) + slope(rng) * centred)
        measured["kept"] = rng.normal(size=len(rows)) < 2 + 0.7 * loss(rng)
        measured["subwords"] = rng.integers(4, 7, len(rows))
        evidence = distances.evidence_of(plan, measured)
        yield from predicted(evidence, predictions)
        found = distances.pair_summaries(plan, evidence)["p"]
        yield from zip(found.terms["term"], found.terms["p"], strict=True)
        yield "condition, uncentred", found.published.fit.term("condition").p
        yield "condition, with subwords", found.checks.confounds[0].adjusted.p
        if not has_slopes:
            yield "permutation", found.checks.permutations.p
            yield from (("pruning", s.p) for s in found.pruning if s.effect == "slope")

    return run


def counts(size, share):
    """Each head comes first with this `share`, which makes the two disharmonic orders equal."""
    structure = read_study("fofc").study.structure
    sides = np.array(list(structure.cells.values()))
    means = size * np.where(sides, share, 1 - share).prod(axis=1)
    predictions = {
        "gap": {"expect": "[order=v-o-aux] < [order=aux-o-v]"},
        "rate": {"expect": f"[order=aux-v-o] > {means[0]}"},
        "sum": {"expect": f"[order=aux-v-o] - [order=o-v-aux] > {means[0] - means[1]}"},
    }

    def run(rng):
        table = pd.DataFrame({"order": list(structure.cells), "count": rng.poisson(means)})
        yield from predicted(Evidence(table, {"count": Measure("n", "matches")}), predictions)
        tests = order_tests(dict(table.to_numpy()), structure, 0.05)
        if found := tests.association:
            yield from {"χ²": found.p, "Yates": found.p_yates, "Fisher": found.fisher_p}.items()
            yield "direct", tests.direct_p

    return run


DESIGNS = {
    "pairs": partial(pairs, models=2, units=()),
    "pairs-in-units": partial(pairs, models=2),
    "pairs-in-unequal-units": partial(pairs, each=[2, 2, 3, 5, 8, 20]),
    "pairs-in-five-models": partial(pairs, models=5),
    "within": partial(within, models=2),
    "within-five-models": partial(within, models=5),
    "between": between,
    "crossed-units": crossed_units,
    "formula": formula,
    "distances": partial(probe_distances, models=2),
    "distances-within": partial(probe_distances, models=1, has_slopes=False, is_within=True),
    "distances-five-models": partial(probe_distances, models=5),
    "counts": partial(counts, size=400, share=0.6),
    "counts-sparse": partial(counts, size=40, share=0.85),
}


def rejections(design, runs):
    """How many times each p is under 0.05."""
    rng, run = np.random.default_rng(0), design()
    found = defaultdict(int)
    with warnings.catch_warnings(action="ignore"):
        for _ in range(runs):
            for name, p in run(rng):
                found[name] += p is not None and p < 0.05
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SYNTAXLAB_CACHE"]:
        runs = int(sys.argv[1])
        for name in sys.argv[2:] or DESIGNS:
            rates = {p: count / runs for p, count in rejections(DESIGNS[name], runs).items()}
            print(f"{name}: at most {max(rates.values()):.1%}", flush=True)
            print("".join(f"  {rate:6.1%} {p}\n" for p, rate in rates.items()), end="", flush=True)
