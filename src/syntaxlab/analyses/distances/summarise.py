"""From distances to estimates, and the predictions that the pairs make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from syntaxlab.analyses.distances.checks import Checks, checks, unit_means
from syntaxlab.analyses.distances.measure import Measured
from syntaxlab.analyses.distances.models import PairModel, effect_in, is_testable
from syntaxlab.analyses.distances.plan import FACTORS, MEASURES, Plan
from syntaxlab.analyses.distances.robustness import robustness
from syntaxlab.analyses.distances.settings import Pair
from syntaxlab.analyses.fits import Pruning, readable_terms
from syntaxlab.analyses.predictions.evidence import Evidence, Measure
from syntaxlab.analyses.predictions.expectation import bracket
from syntaxlab.analyses.predictions.plan import Claim
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.analyses.published import Agreement, agreement
from syntaxlab.analyses.terms import model_rows, terms_of
from syntaxlab.progress import Progress
from syntaxlab.stats.mixed.summary import Summary as Fit
from syntaxlab.stats.units import mean_estimate, permutation_test

NAME = "distances"
_LOSS_KEYS = {
    "condition": ["pair", "condition"],
    "model": ["model", "pair", "condition"],
    "unit": ["model", "pair", "condition", "unit"],
}
_MEASURES = [
    Measure("squared probe distance", "edges"),
    Measure("linear distance", "words"),
    Measure("sentence length", "subwords"),
]


@dataclass(frozen=True)
class Published:
    fit: Fit
    """Ours, with linear distance not centred."""
    as_coded: Agreement | None
    as_main_effect: Agreement | None


@dataclass(frozen=True)
class PairSummary:
    fit: Fit
    terms: pd.DataFrame
    pruning: Sequence[Pruning]
    splits: Mapping[str, Fit]
    checks: Checks
    published: Published | None


@dataclass(frozen=True)
class Attachment:
    word: str
    gold_shares: Mapping[str, float]
    """By condition."""
    p: float


@dataclass(frozen=True)
class Summary:
    evidence: Evidence
    claims: Sequence[Claim]
    pairs: Mapping[str, PairSummary]
    """Those of which enough is kept to fit."""
    by_model: pd.DataFrame
    by_unit: pd.DataFrame
    attachments: Sequence[Attachment]
    attached_to: pd.DataFrame
    robustness: pd.DataFrame
    losses: Mapping[str, pd.DataFrame]
    """By `condition`, by `model` and by `unit`."""
    misparsed: Mapping[str, float]
    """By condition: the share of pairs that the filter takes, or would take."""
    unequal: Sequence[str]
    """The pairs whose gold distance differs by condition."""


def summarise(plan: Plan, measured: Measured) -> Summary:
    evidence = evidence_of(plan, measured.pairs)
    read = measured.pairs.dropna(subset="distance")
    return Summary(
        evidence,
        [
            _claim(plan, name, pair)
            for name, pair in plan.settings.pairs.items()
            if pair.longer or pair.margin
        ],
        pair_summaries(plan, evidence),
        *_means(evidence.table),
        *_attachments(plan, measured),
        robustness(measured, plan.settings),
        {name: _losses(measured.pairs, columns) for name, columns in _LOSS_KEYS.items()},
        (~read["parsed"]).groupby(read["condition"], observed=True).mean().to_dict(),
        plan.design.unequal_pairs(),
    )


def evidence_of(plan: Plan, pairs: pd.DataFrame) -> Evidence:
    kept = pairs[pairs["kept"]].drop(columns=["kept", "parsed"]).reset_index(drop=True)
    own = [name for name in plan.design.table if name not in kept]
    table = kept.assign(**{name: plan.design.column(name, kept) for name in own})
    units = {
        name: plan.design.column(name, kept) for name in [plan.settings.unit, *plan.settings.random]
    }
    table["condition"] = table["condition"].cat.set_categories(plan.settings.levels)
    measures = dict(zip(MEASURES, _MEASURES, strict=True))
    return Evidence(table, measures, factors=FACTORS, units=units, item=table["unit"])


def _claim(plan: Plan, name: str, pair: Pair) -> Claim:
    labels = plan.context.labels
    first, second = plan.settings.levels
    if pair.longer == second:
        first, second = second, first
    left, right = (bracket({"pair": name, "condition": level}) for level in (first, second))
    if pair.margin:
        says = (
            f"The {labels(name)} are equally far apart under {labels(first)} and {labels(second)}."
        )
        return Claim(
            name, NAME, Prediction(says=says, expect=f"{left} = {right}", margin=pair.margin)
        )
    says = (
        f"The {labels(name)} are further apart under {labels(first)} than under {labels(second)}."
    )
    return Claim(name, NAME, Prediction(says=says, expect=f"{left} > {right}"))


def pair_summaries(plan: Plan, evidence: Evidence) -> dict[str, PairSummary]:
    models = {}
    summaries = {}
    parts = {name: rows for (name,), rows in evidence.groups(["pair"]).items()}
    with Progress("Mixed models", 2 * len(parts), "steps") as bar:
        for name, rows in parts.items():
            if is_testable(rows.table["condition"], rows.table["unit"]):
                models[name] = PairModel(rows.table, plan.settings)
            bar.update()
        # A follow-up is for the pairs that the attribute's words can lengthen, if there are any.
        any_linear = any(model.has_linear for model in models.values())
        for name, model in models.items():
            split_by = plan.settings.split_by if model.has_linear or not any_linear else None
            summaries[name] = PairSummary(
                model.fit,
                _terms(model, parts[name]),
                model.pruning,
                model.split(split_by) if split_by else {},
                checks(model, plan.context.alpha, plan.context.seed),
                _published(plan, name, model),
            )
            bar.update()
    return summaries


def _terms(model: PairModel, evidence: Evidence) -> pd.DataFrame:
    """The mixed model does not let models differ by subject, object and so on. So the terms that
    compare models are contrasts, which do."""
    terms = terms_of({"condition": model.settings.levels})
    by_contrast = {row["term"]: row for row in model_rows(evidence, terms)}
    rows = readable_terms(model.fit, model.coded.names)
    return pd.DataFrame(by_contrast.get(row["term"], row) for row in rows)


def _published(plan: Plan, name: str, model: PairModel) -> Published | None:
    theirs = {row.term: row for row in plan.settings.published if row.pair == name}
    if not theirs:
        return None
    fit = model.uncentred()
    if not (effect := theirs.get("condition")):
        return Published(fit, None, None)
    alpha = plan.context.alpha
    sign = 0 if effect.p >= alpha else 1 if effect.estimate > 0 else -1
    margin = plan.settings.pairs[name].margin
    as_coded = agreement(effect_in(fit), sign, margin, alpha)
    return Published(fit, as_coded, agreement(model.effect, sign, margin, alpha))


def _means(kept: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By model, with intervals over the units; and by unit, over all models."""
    cells = kept.groupby(["pair", "condition", "unit", "model"], observed=True)["distance"].mean()
    groups = cells.groupby(["pair", "condition", "model"], observed=True)
    by_model = pd.DataFrame(
        {"pair": pair, "condition": condition, "model": model} | mean_estimate(means).row()
        for (pair, condition, model), means in groups
    )
    by_unit = cells.groupby(["pair", "condition", "unit"], observed=True).mean()
    return by_model, by_unit.reset_index()


def _attachments(plan: Plan, measured: Measured) -> tuple[list[Attachment], pd.DataFrame]:
    tables = [table for model in measured.models.values() for table in model.attachments]
    if not tables:
        return [], pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    found = []
    for word, rows in table.groupby("word"):
        means = unit_means(rows, plan.settings.levels, "is_gold")
        p = permutation_test(means, plan.context.seed).p
        found.append(Attachment(word, means.mean().to_dict(), p))
    groups = table.groupby(["word", "model", "condition"], observed=True)["attached_to"]
    return found, groups.value_counts(normalize=True).unstack(fill_value=0.0).reset_index()


def _losses(pairs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    unread, kept = pairs["distance"].isna(), pairs["kept"]
    flags = pairs.assign(
        unread=unread, misparsed=~kept & ~unread, distance=pairs["distance"].where(kept)
    )
    return flags.groupby(keys, observed=True, as_index=False).agg(
        pairs=("kept", "size"),
        too_long_or_unreadable=("unread", "sum"),
        misparsed=("misparsed", "sum"),
        kept=("kept", "sum"),
        share_kept=("kept", "mean"),
        mean_distance=("distance", "mean"),
    )
