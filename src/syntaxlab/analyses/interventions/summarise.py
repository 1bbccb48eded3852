"""Mean effects with their intervals, the best sites, and the tables that predictions are about."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from syntaxlab.analyses.interventions.measure import CHOOSING, MAPPED, TRANSFERRED, Measured
from syntaxlab.analyses.interventions.plan import MEASURES, OF_THE_CONTROL, Plan
from syntaxlab.analyses.interventions.settings import BEST, MAP, TRANSFER
from syntaxlab.analyses.predictions.contrasts import contrast
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence, Measure
from syntaxlab.analyses.predictions.expectation import mean_of
from syntaxlab.analyses.predictions.plan import Claim, named_columns
from syntaxlab.items.items import ITEM
from syntaxlab.items.syntaxgym import TIE

_SITE = ["layer", "region"]
_MEASURES = {
    "effect": Measure("effect on the log-odds", "nats", TIE),
    "flipped": Measure("share of items that flip, from 0 to 1"),
    "correct": Measure("accuracy untouched, from 0 to 1"),
    "log_odds": Measure("log-odds untouched", "nats", TIE),
    "control": Measure("effect in the control task", "nats", TIE),
    "selectivity": Measure("selectivity", "nats", TIE),
}


@dataclass(frozen=True)
class Summary:
    evidence: Mapping[str, Evidence]
    sites: pd.DataFrame
    """Every site's mean effect."""
    best: pd.DataFrame
    by_seed: pd.DataFrame
    """At the best sites."""
    transfer: pd.DataFrame
    """At every site; `best` marks the one that was chosen in training."""
    claims: Sequence[Claim] = ()


def summarise(plan: Plan, measured: Measured) -> Summary:
    by = plan.settings.by
    run = [MODEL, by, "trained_on", "method"]
    mapped, choosing, transferred = (
        _rows(plan, measured, use) for use in (MAPPED, CHOOSING, TRANSFERRED)
    )
    means = choosing.groupby([*run, *_SITE], observed=True)["effect"].mean().reset_index()
    chosen = means.loc[means.groupby(run, observed=True)["effect"].idxmax(), [*run, *_SITE]]
    is_tested = np.isin(mapped["pair"], np.concatenate([group.testing for group in plan.groups]))
    best = mapped[_is_among(mapped, chosen) & is_tested]
    transferred["best"] = _is_among(transferred, chosen.drop(columns=by))
    evidence = {
        MAP: _evidence(plan, mapped, ["site"]),
        BEST: _evidence(plan, best, []),
        TRANSFER: _evidence(plan, transferred, ["trained_on"]),
    }
    seeded = best[best["seed"] != ""].groupby([*run, "seed"], observed=True)
    return Summary(
        evidence,
        _means(plan, evidence[MAP], [*run, *_SITE], plan.has_control),
        _means(plan, evidence[BEST], [*run, *_SITE], plan.has_control),
        seeded[["effect", *OF_THE_CONTROL * plan.has_control]].mean().reset_index(),
        _means(plan, evidence[TRANSFER], [*run, *_SITE, "best"], has_control=False),
    )


def _rows(plan: Plan, measured: Measured, use: str) -> pd.DataFrame:
    """With those of the base's columns that anything speaks of."""
    tables = {
        title: found.effects.get(use, found.effects[MAPPED][:0])
        for title, found in measured.models.items()
    }
    table = pd.concat(tables.values(), ignore_index=True)
    codes = np.repeat(np.arange(len(tables)), list(map(len, tables.values())))
    table.insert(0, MODEL, pd.Categorical.from_codes(codes, list(tables)))
    rows, groups = table.pop("row").to_numpy(), table.pop("group")
    numbers = table[["log_odds", "effect", "control"]].astype(float)
    is_correct = numbers["log_odds"] > 0
    table = table.assign(
        **numbers,
        flipped=is_correct & (numbers["log_odds"] < numbers["effect"]),
        correct=is_correct,
        selectivity=numbers["effect"] - numbers["control"],
        site=table["layer"] * np.int32(len(plan.regions)) + table["region"].cat.codes,
        pair=rows // 2,
    )
    named = [name for prediction in plan.context.stated for name in named_columns(prediction)]
    wanted = dict.fromkeys([*ITEM, *plan.pairs.factors, plan.settings.condition, *named])
    own = plan.pairs.rows[
        [name for name in wanted if name in plan.pairs.rows and name not in table]
    ]
    compact = own.astype(dict.fromkeys(own.select_dtypes(["str", "object"]), "category"))
    return table.join(compact.iloc[rows].reset_index(drop=True)).assign(
        **{plan.settings.by: groups}
    )


def _is_among(table: pd.DataFrame, chosen: pd.DataFrame) -> np.ndarray:
    keys = pd.MultiIndex.from_frame(table[list(chosen.columns)])
    return np.asarray(keys.isin(pd.MultiIndex.from_frame(chosen)))


def _evidence(plan: Plan, table: pd.DataFrame, factors: Sequence[str]) -> Evidence:
    pairs = table["pair"].to_numpy()
    units = {
        unit.name: pd.Series(pd.Categorical(unit.values)[pairs], table.index) for unit in plan.units
    }
    if len(set(table["seed"].unique()) - {""}) > 1:
        units["seed"] = table["seed"]
    return Evidence(
        table,
        {name: _MEASURES[name] for name in MEASURES + OF_THE_CONTROL * plan.has_control},
        factors=["method", plan.settings.by, *factors],
        units=units,
        item=table["pair"],
        weighs_rows=True,
        open_columns=["layer", "seed", "trained_on"],
    )


def _means(plan: Plan, evidence: Evidence, keys: list[str], has_control: bool) -> pd.DataFrame:
    rows = []
    for key, own in evidence.table.groupby(keys, observed=True):
        cell = replace(evidence, table=own)
        shares = [own["flipped"].mean(), own["correct"].mean(), own["pair"].nunique()]
        control = [own["control"].mean(), *_mean(plan, cell, "selectivity")] if has_control else []
        rows.append([*key, *_mean(plan, cell, "effect"), *shares, *control])
    of_control = ["control", "selectivity", "selectivity_low", "selectivity_high"] * has_control
    columns = [*keys, "effect", "low", "high", "flipped", "accuracy", "items", *of_control]
    return pd.DataFrame(rows, columns=columns)


def _mean(plan: Plan, evidence: Evidence, value: str) -> tuple[float, float, float]:
    if evidence.table[value].isna().all():
        return math.nan, math.nan, math.nan
    if not evidence.table[value].any():  # The patch could change nothing.
        return 0, 0, 0
    test = contrast(evidence, mean_of({}), value).test
    return test.estimate, *test.interval(1 - plan.context.alpha)
