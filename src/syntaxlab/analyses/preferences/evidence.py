"""The table that predictions are about: a row for each item, condition and model."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.evidence import MODEL, Evidence, Measure
from syntaxlab.analyses.preferences.measure import Measured
from syntaxlab.analyses.preferences.pair_sets import IDENTICAL, OUTCOMES
from syntaxlab.analyses.preferences.plan import (
    MEASURES,
    PAIR_MEASURES,
    Plan,
    with_levels,
    with_one_spelling,
    with_order_names,
)
from syntaxlab.analyses.preferences.regions import spans_of
from syntaxlab.items.items import ITEM, Items, Regions, is_condition, item_numbers, unit_columns
from syntaxlab.items.syntaxgym import TIE
from syntaxlab.items.template_items import unit_column
from syntaxlab.report.numbers import listing
from syntaxlab.sheets.written import making_room
from syntaxlab.stats.contrasts import linked


def evidence_of(plan: Plan, measured: Measured) -> Evidence:
    """Its index is that of `measured.sentences`."""
    items = measured.items
    rows = np.tile(np.arange(len(items.table)), len(measured.scorers))

    def for_each_model(values: pd.Series) -> pd.Series:
        return values.iloc[rows].reset_index(drop=True)

    units = _units(plan, items.table)
    name, independent = _independent(plan, measured)
    return Evidence(
        _table(plan, measured),
        _measures(plan, measured),
        factors=_factors(plan, items.table),
        units={name: for_each_model(values) for name, values in units.items()},
        independent=(name, for_each_model(independent)),
        item=for_each_model(item_numbers(items.table)),
        attested=for_each_model(pd.Series(items.attested)) if items.attested else None,
        min_units=plan.settings.min_items if plan.reorders else 2,
    )


def _factors(plan: Plan, table: pd.DataFrame) -> list[str]:
    if plan.reorders:
        return ["order"]
    factors = list(plan.levels)
    is_settled = bool(factors) and table.groupby(factors)["condition"].nunique().max() == 1
    return factors if is_settled else [*factors, "condition"]


def _units(plan: Plan, table: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        f"{condition} {name}".lstrip(): values
        for name in plan.units
        for condition, values in unit_columns(table, unit_column(table, name)).items()
    }


def _table(plan: Plan, measured: Measured) -> pd.DataFrame:
    table = making_room(measured.sentences, ["surprisal", *PAIR_MEASURES])
    table = with_one_spelling(table, plan.compared)
    table["surprisal"] = -table["logprob"] / math.log(2)
    is_kept = table["left_out"] == ""
    if plan.compared:
        pair = [MODEL, *ITEM, *measured.items.crossed]
        own = measured.pairs.reindex(columns=[*pair, "outcome", "difference"])
        found = table[pair].merge(own, "left", pair)
        has_formulas = table["paradigm"].isin(list(measured.items.formulas))
        is_first = ~table.duplicated(pair) & has_formulas
        is_good = is_condition(table["condition"], plan.compared[0]) & ~has_formulas
        is_scored = found["outcome"].isin(OUTCOMES)
        table["difference"] = found["difference"].where(is_scored & is_good)
        is_correct = (found["outcome"] == "correct").astype("boolean")
        table["correct"] = is_correct.where(is_scored & (is_good | is_first))
        is_kept &= found["outcome"] != IDENTICAL
    categories = {MODEL: list(measured.scorers), **plan.levels}
    if not isinstance(plan.source, Items):
        table = with_order_names(table)
        names = [reordering.language.name for reordering in plan.source]
        categories |= {"language": names, "paradigm": names}
    return with_levels(table, categories)[is_kept]


def _measures(plan: Plan, measured: Measured) -> dict[str, Measure]:
    kinds = {scorer.is_causal for scorer in measured.scorers.values()}
    names = [
        ("log-probability" if is_causal else "pseudo-log-likelihood")
        for is_causal in sorted(kinds, reverse=True)
    ]
    score = " or ".join(names)
    place = _place(plan)
    per_token = " a token" if plan.settings.measure == "mean" else ""
    found = [
        Measure(score + place, f"nats{per_token}", TIE),
        Measure(f"surprisal{place}", f"bits{per_token}", TIE),
        Measure(f"length{place}", "tokens"),
    ]
    measures = dict(zip(MEASURES, found, strict=True))
    if plan.compared:
        good, bad = map(plan.context.labels, plan.compared)
        lead = Measure(f"lead of {good} over {bad} in {score}{place}", f"nats{per_token}", TIE)
        measures |= zip(PAIR_MEASURES, [lead, Measure("accuracy, from 0 to 1")], strict=True)
    return measures


def _place(plan: Plan) -> str:
    chosen = set(map(tuple, plan.regions))
    if len(chosen) > 1:
        return " of the critical region"
    return "".join(f" of the {listing(map(plan.context.labels, names))}" for names in chosen)


def _independent(plan: Plan, measured: Measured) -> tuple[str, pd.Series]:
    """Items that share a sentence, or all of it that a score depends on, count as one."""
    items = measured.items
    if plan.reorders:
        return "sentence", items.table["source"]
    texts = items.table["sentence"]
    if plan.regions and any(scorer.is_causal for scorer in measured.scorers.values()):
        texts = pd.Series(list(map(_up_to_last_region, items.regions, plan.regions, strict=True)))
    numbers = item_numbers(items.table)
    keys = pd.factorize(texts.mask(texts == "", "\t" + numbers.astype("str")))[0]
    sets = pd.Series(linked(numbers.to_numpy(), keys) + 1)
    if "given_item" in items.table:  # A sheet of pairs gave several the same name.
        given = items.table["given_item"].fillna("")
        names = (
            items.table["paradigm"] + "\t" + given.mask(given == "", "\t" + numbers.astype("str"))
        )
        sets = pd.Series(linked(pd.factorize(sets)[0], pd.factorize(names)[0]) + 1)
    return "item" if sets.nunique() == numbers.nunique() else "independent item", sets


def _up_to_last_region(regions: Regions | None, names: Sequence[str]) -> str:
    assert regions
    return regions.passage.text[: max((end for (_, end), _ in spans_of(regions, names)), default=0)]
