"""What the report says of the mixed models, and of the published figures."""

from collections.abc import Mapping

import pandas as pd

from syntaxlab.analyses.distances.plan import Plan
from syntaxlab.analyses.distances.present_checks import pair_names
from syntaxlab.analyses.distances.summarise import Summary
from syntaxlab.analyses.published import Agreement
from syntaxlab.report.blocks import Block, Table, Text

_EFFECT_COLUMNS = ["pair", "term", "estimate", "se", "df", "t", "p"]
_COMPARED = ("estimate", "se", "df", "p")


def effect_blocks(plan: Plan, summary: Summary) -> list[Block]:
    settings, labels, pairs = plan.settings, plan.context.labels, summary.pairs
    low, high = map(labels, settings.levels)
    rows = [{"pair": name} | row for name in pairs for row in pairs[name].terms.to_dict("records")]
    terms = pd.DataFrame(rows, columns=_EFFECT_COLUMNS)
    fits = pd.DataFrame(
        {
            "pair": name,
            "formula": pair.fit.formula,
            "rows": pair.fit.observations,
            "notes": " ".join(pair.fit.notes),
        }
        for name, pair in pairs.items()
    )
    steps = pd.DataFrame(
        {"pair": name} | step._asdict() for name in pairs for step in pairs[name].pruning
    )
    blocks: list[Block] = [
        Table(
            "condition_effects",
            terms[terms["term"] == "condition"].drop(columns="term"),
            f"The effect of condition ({high} − {low}) on squared distance, by a mixed model.",
        ),
        *_fit_notes(plan, summary),
        Table("effects", terms, "All fixed effects, with linear distance centred", folded=True),
        Table("formulas", fits, "The models that were fitted", folded=True),
        Table(
            "pruning",
            steps,
            f"Likelihood-ratio tests of random effects, kept at p up to {settings.prune_above:g}",
            folded=True,
        ),
    ]
    if settings.split_by:
        splits = pd.DataFrame(
            {"pair": name, settings.split_by: level}
            | fit.term("condition").test()
            | {"singular": fit.singular, "converged": fit.converged}
            for name, pair in pairs.items()
            for level, fit in pair.splits.items()
        )
        attribute = labels(settings.split_by).replace("_", " ")
        caption = f"The effect of condition, fitted apart for each {attribute}."
        blocks.append(Table("follow_up", splits.drop(columns="term", errors="ignore"), caption))
    return blocks


def _fit_notes(plan: Plan, summary: Summary) -> list[Block]:
    notes = []
    for name in plan.settings.pairs:
        if name not in summary.pairs:
            notes.append(f"Too few pairs are kept to fit the {plan.context.labels(name)}.")
        elif not summary.pairs[name].fit.converged:
            notes.append(f"The fit for the {plan.context.labels(name)} has not converged.")
    return [Text(" ".join(notes))] if notes else []


def published_blocks(plan: Plan, summary: Summary) -> list[Block]:
    published = {name: found for name, pair in summary.pairs.items() if (found := pair.published)}
    blocks = [
        *_agreements(
            "Under the published coding", {n: p.as_coded for n, p in published.items()}, plan
        ),
        *_agreements("As a main effect", {n: p.as_main_effect for n, p in published.items()}, plan),
    ]
    rows = []
    for theirs in (row for row in plan.settings.published if row.pair in published):
        ours = {row.term: row.test() for row in published[theirs.pair].fit.fixed}
        if theirs.term not in ours:
            blocks.append(
                Text(f"The published term {theirs.term!r} is not in our model of {theirs.pair}.")
            )
            continue
        own = {name: ours[theirs.term][name] for name in _COMPARED}
        given = {f"published_{name}": getattr(theirs, name) for name in _COMPARED}
        rows.append({"pair": theirs.pair, "term": theirs.term} | own | given)
    caption = (
        "For this comparison only, linear distance is not centred. Where it is a term, condition"
        " is then the effect at a distance of zero words, not the main effect."
    )
    return [
        *blocks,
        Table("published", pd.DataFrame(rows), caption),
        *_published_means(plan, summary),
    ]


def _agreements(topic: str, found: Mapping[str, Agreement | None], plan: Plan) -> list[Block]:
    sentences = [
        f"Our effect {kind} the published one for {pair_names(plan, names)}."
        for kind in Agreement
        if (names := [name for name in found if found[name] is kind])
    ]
    return [Text(" ".join(sentences), topic)] if sentences else []


def _published_means(plan: Plan, summary: Summary) -> list[Block]:
    if not plan.settings.published_means:
        return []
    keys = ["pair", "condition"]
    theirs = pd.DataFrame(row.model_dump() for row in plan.settings.published_means).set_index(keys)
    ours = summary.losses["condition"].set_index(keys)[theirs.columns]
    table = ours.join(theirs.add_prefix("published_")).reset_index()
    return [Table("published_means", table, "Shares kept and mean distances.")]
