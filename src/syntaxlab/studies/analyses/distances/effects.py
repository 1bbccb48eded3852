"""The mixed models' results, the verdict, and the comparison with published figures."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from syntaxlab.report.numbers import listing, number, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.studies.analyses.distances.models import PairModel
from syntaxlab.studies.fits import MODELS_FOR_RANDOM_EFFECT, readable_terms
from syntaxlab.studies.schema import Distances

_EFFECT_COLUMNS = ["pair", "term", "estimate", "se", "df", "t", "p"]


def headline(settings: Distances, models: Mapping[str, PairModel], alpha: float) -> str:
    """The prediction holds only if every pair bears it out, so no p is adjusted."""
    sentences, failures = [], []
    outcomes: dict[str, list[str]] = {}
    for name, pair in settings.pairs.items():
        if name not in models:
            outcome, holds, detail = "Too few pairs are kept to test", False, name
        elif not models[name].fit.converged:
            outcome, holds, detail = (
                "The fit has not converged, so there is no test of",
                False,
                name,
            )
        else:
            term = models[name].fit.term("condition")
            longer = settings.levels[term.estimate > 0] if term.p < alpha else None
            holds = longer == pair.longer
            outcome = (
                f"Distances are longer under {longer} for"
                if longer
                else "There is no reliable difference for"
            )
            baseline = "the baseline " if pair.margin else ""
            detail = f"{baseline}{name} ({number(abs(term.estimate))}, {p_equals(term.p)})"
        outcomes.setdefault(outcome, []).append(detail)
        failures += [] if holds else [name]
    sentences = [f"{outcome} {listing(details)}." for outcome, details in outcomes.items()]
    verdict = f"is not met: it fails for {listing(failures)}" if failures else "is met"
    sentences.append(f"The prediction, taken as a conjunction over all pairs, {verdict}.")
    for name, model in models.items():
        margin = settings.pairs[name].margin
        if margin and name not in failures and not model.effect.p_equivalent(margin) < alpha:
            sentences.append(
                f"The baseline {name} is not shown to be within ±{margin:g} of zero, though."
            )
    return " ".join(sentences)


def report_effects(
    findings: Findings, settings: Distances, models: Mapping[str, PairModel], model_count: int
) -> None:
    low, high = settings.levels
    rows = [
        {"pair": name} | row
        for name, model in models.items()
        for row in readable_terms(model.fit, model.names)
    ]
    table = findings.tables["effects"] = pd.DataFrame(rows, columns=_EFFECT_COLUMNS)
    caption = (
        f"The effect of condition ({high} − {low}) on squared distance, by REML with Satterthwaite"
        " tests."
    )
    findings.table(
        "condition_effects", table[table["term"] == "condition"].drop(columns="term"), caption
    )
    if 1 < model_count < MODELS_FOR_RANDOM_EFFECT:
        findings.text(
            f"{model_count} models are too few for a random effect, so model is a sum-coded fixed"
            " effect that interacts with condition. The effect is an average over these models,"
            " and says nothing of others."
        )
    findings.table("effects", table, "All fixed effects, with linear distance centred", folded=True)
    fits = pd.DataFrame(
        {
            "pair": name,
            "formula": model.fit.formula,
            "rows": model.fit.observations,
            "notes": " ".join(model.fit.notes),
        }
        for name, model in models.items()
    )
    if noted := [f"{row.pair}: {row.notes}" for row in fits.itertuples() if row.notes]:
        findings.text(" ".join(noted))
    findings.table("formulas", fits, "The models that were fitted", folded=True)
    steps = pd.DataFrame(
        {"pair": name} | step for name, model in models.items() for step in model.pruning
    )
    findings.table(
        "pruning",
        steps,
        f"Likelihood-ratio tests of random effects, kept at p up to {settings.prune_above:g}",
        folded=True,
    )
    if settings.split_by:
        splits = pd.DataFrame(
            {"pair": name, settings.split_by: level}
            | fit.term("condition").test()
            | {"singular": fit.singular, "converged": fit.converged}
            for name, model in models.items()
            if model.has_linear or not any(other.has_linear for other in models.values())
            for level, fit in model.split(settings.split_by).items()
        )
        caption = (
            f"The effect of condition, fitted apart for each {settings.split_by.replace('_', ' ')}."
        )
        findings.table("follow_up", splits.drop(columns="term", errors="ignore"), caption)


def compare_with_published(
    findings: Findings, settings: Distances, models: Mapping[str, PairModel], alpha: float
) -> None:
    rows, differing = [], {"Under the published coding": list[str](), "As a main effect": []}

    def outcome(row: Mapping[str, Any]) -> int:
        return 0 if row["p"] >= alpha else 1 if row["estimate"] > 0 else -1

    for theirs in (row.model_dump() for row in settings.published if row.pair in models):
        pair, term = theirs["pair"], theirs["term"]
        ours = next(
            (row.test() for row in models[pair].uncentred().fixed if row.term == term), None
        )
        if not ours:
            findings.text(f"The published term {term!r} is not in our model of {pair}.")
            continue
        shown = ("estimate", "se", "df", "p")
        published = {f"published_{name}": theirs[name] for name in shown}
        rows.append({"pair": pair, "term": term} | {name: ours[name] for name in shown} | published)
        if term == "condition":
            for pairs, row in zip(
                differing.values(), (ours, models[pair].fit.term(term).test()), strict=True
            ):
                pairs += [pair] * (outcome(row) != outcome(theirs))
    if rows:
        findings.section("Beside the published results")
        verdicts = (
            (
                f"{coding}, condition differs from the published result in sign or significance for"
                f" {listing(pairs)}."
                if pairs
                else (
                    f"{coding}, condition agrees with the published result in sign and"
                    " significance."
                )
            )
            for coding, pairs in differing.items()
        )
        findings.finding(" ".join(verdicts))
        caption = (
            "For this comparison only, linear distance is not centred. Where it is a term,"
            " `condition` is then the effect at a distance of zero words, not the main effect."
        )
        findings.table("published", pd.DataFrame(rows), caption)


def compare_means(findings: Findings, settings: Distances, ours: pd.DataFrame) -> None:
    if settings.published_means:
        theirs = pd.DataFrame(row.model_dump() for row in settings.published_means).set_index(
            ["pair", "condition"]
        )
        table = ours.set_index(["pair", "condition"])[theirs.columns].join(
            theirs.add_prefix("published_")
        )
        findings.table("published_means", table.reset_index(), "Shares kept and mean distances.")
