"""A designed contrast, in people and in each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syntaxlab.analyses.humans.gain import PARTICIPANT
from syntaxlab.analyses.humans.measure import Rows
from syntaxlab.analyses.humans.observed import EFFECT
from syntaxlab.analyses.humans.plan import TablePlan, lagged
from syntaxlab.analyses.predictions.evidence import MODEL, plain_level
from syntaxlab.errors import warn
from syntaxlab.regression.fit import lmer
from syntaxlab.stats.agreeing import correlation
from syntaxlab.stats.units import Estimate, mean_estimate

_FEWEST_FOR_A_GROUP = 3


@dataclass(frozen=True)
class Effects:
    by_item: pd.DataFrame
    """`model`, the columns of `by`, `item`, `people`, `bits`, and with costs `predicted`."""
    by_cell: pd.DataFrame


def contrast_codes(table: TablePlan) -> pd.Series:
    """For each of people's rows: +0.5 for the first level, and −0.5 for the second."""
    settings = table.settings
    assert settings.condition and settings.levels
    levels = table.observed.given.text(settings.condition).reset_index(drop=True)
    first = plain_level(settings.levels[0])
    return levels.map({own: 0.5 if plain_level(own) == first else -0.5 for own in levels.unique()})


def differences(rows: pd.DataFrame, keys: Sequence[str], values: Sequence[str]) -> pd.DataFrame:
    """By `keys`: the mean of the first level's rows, less the second's."""
    first, second = (
        rows[rows["contrast"] == code].groupby(list(keys), sort=False)[list(values)].mean()
        for code in (0.5, -0.5)
    )
    return (first - second.reindex(first.index)).dropna()


def effects(
    table: TablePlan, rows: Rows, costs: Mapping[str, Sequence[float]], level: float
) -> Effects:
    settings, given = table.settings, table.observed.given
    assert settings.item
    by = [f"by{number}" for number in range(len(settings.by))]
    by_names = dict(zip(by, settings.by, strict=True))
    named = by_names | {"item": settings.item}
    labels = {key: given.filled(name).reset_index(drop=True) for key, name in named.items()}
    shared = rows.shared.assign(**labels, contrast=contrast_codes(table), cell=0)
    keys = ["cell", *named]
    people = _people(table, shared, keys, named).sort_index()
    # How many people have a time for a word must not change its weight in a model's effect.
    words = shared.drop_duplicates([*keys, "contrast", "text", "position"])
    overall = {cell: _overall(own, people, cell) for cell, own in shared.groupby(["cell", *by])}
    items, cells = [], []
    for title, own in rows.by_model.items():
        values = {"bits": own["surprisal"]}
        if title in costs:
            values["predicted"] = own[lagged("surprisal", table.lags)] @ np.array(costs[title])
        found = people.join(differences(words.assign(**values), keys, list(values))).reset_index()
        items.append(found.assign(**{MODEL: title})[[MODEL, *named, "people", *values]])
        for cell, part in found.groupby(["cell", *by]):
            place = {MODEL: title} | dict(zip(by, cell[1:], strict=True))
            cells.append(place | _cell(part, overall[cell], list(values), level))
    by_item, by_cell = pd.concat(items, ignore_index=True), pd.DataFrame(cells)
    if isinstance(settings.cost, str):  # Such an interval would take the fitted costs for exact.
        by_cell = by_cell.drop(columns=["predicted_low", "predicted_high"])
    return Effects(by_item.rename(columns=by_names), by_cell.rename(columns=by_names))


def _people(
    table: TablePlan, shared: pd.DataFrame, keys: list[str], named: Mapping[str, str]
) -> pd.DataFrame:
    measured = differences(shared, keys, ["time"]).rename(columns={"time": "people"})
    given = table.observed.effects
    if given is None:
        return measured
    own = {key: given[name] for key, name in named.items()}
    stated = pd.DataFrame({"cell": 0, **own, "people": given[EFFECT]}).set_index(keys)
    return stated.reindex(measured.index)


def _overall(rows: pd.DataFrame, people: pd.DataFrame, cell: tuple[object, ...]) -> Estimate:
    if PARTICIPANT not in rows:
        return mean_estimate(people.loc[cell, "people"].to_numpy())
    fit = lmer(formula_for(rows), rows)
    effect = fit.term("contrast")
    if not fit.converged:
        warn(f"{fit.formula} has not converged, so people's effect has no interval.")
    return Estimate(effect.estimate, effect.se if fit.converged else np.nan, effect.df or np.nan)


def formula_for(rows: pd.DataFrame) -> str:
    """With a slope for participants, unless each saw only one condition."""
    terms = ["time ~ contrast"]
    for group in (PARTICIPANT, "item"):
        by_group = rows.groupby(group)["contrast"]
        is_within = by_group.nunique().max() > 1 and len(rows) > 2 * by_group.ngroups
        if _FEWEST_FOR_A_GROUP <= by_group.ngroups < len(rows):
            terms.append(f"({'1 + contrast' if is_within else '1'} | {group})")
    return " + ".join(terms)


def _cell(
    items: pd.DataFrame, people: Estimate, values: Sequence[str], level: float
) -> dict[str, float]:
    row: dict[str, float] = {"items": len(items)}
    estimates = {"people": people} | {name: mean_estimate(items[name]) for name in values}
    for name, own in estimates.items():
        low, high = own.interval(level)
        row |= {name: own.estimate, f"{name}_low": low, f"{name}_high": high}
    x, y = items[values[-1]].to_numpy(), items["people"].to_numpy()
    r, low, high = correlation(x, y, np.arange(len(items)), level)
    return row | {"r": r, "r_low": low, "r_high": high}
