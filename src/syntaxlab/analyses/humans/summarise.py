"""Each table's comparison with people, and its rows for predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from syntaxlab.analyses.humans.acceptability import Acceptability, acceptability
from syntaxlab.analyses.humans.effects import Effects, effects
from syntaxlab.analyses.humans.gain import FEWEST_TEXTS, PARTICIPANT, Gain, folds, gains
from syntaxlab.analyses.humans.measure import Measured, Rows
from syntaxlab.analyses.humans.plan import OBSERVATION, Plan, TablePlan
from syntaxlab.analyses.humans.settings import Kind
from syntaxlab.analyses.predictions.contrasts import contrast
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence, Measure
from syntaxlab.analyses.predictions.expectation import mean_of
from syntaxlab.analyses.predictions.plan import Claim
from syntaxlab.stats.units import Estimate

_MEASURES = {
    "gain": Measure("held-out gain in log-likelihood", "nats a row"),
    "time": Measure("reading time"),
    "surprisal": Measure("surprisal", "bits"),
    "entropy": Measure("entropy", "bits"),
    "logprob": Measure("log-probability", "nats"),
}


@dataclass(frozen=True)
class Reading:
    gains: Mapping[str, Gain]
    held_out: Mapping[str, Estimate]
    """The mean gain of a row."""
    by_texts: bool
    """Whether whole texts were held out."""


@dataclass(frozen=True)
class Summary:
    evidence: Mapping[str, Evidence]
    found: Mapping[str, Reading | Effects | Acceptability]
    claims: Sequence[Claim] = ()


def summarise(plan: Plan, measured: Measured) -> Summary:
    evidence = {}
    found: dict[str, Reading | Effects | Acceptability] = {}
    level, seed = 1 - plan.context.alpha, plan.context.seed
    # A design may take its costs from reading times.
    for table in sorted(plan.tables, key=lambda table: table.settings.kind is Kind.DESIGN):
        name, rows = table.name, _with_participants(table, measured.tables[table.name])
        if table.settings.kind is Kind.READING:
            evidence[name], found[name] = _reading(table, rows, seed)
        elif table.settings.kind is Kind.DESIGN:
            found[name] = effects(table, rows, _costs(table, rows, found), level)
            evidence[name] = _evidence(table, rows, {})
        else:
            found[name] = rated = acceptability(table, rows, seed, level)
            units = {} if table.settings.item else {"sentence": rated.units}
            evidence[name] = _evidence(table, replace(rows, by_model=rated.scores), units)
    return Summary(evidence, found)


def _with_participants(table: TablePlan, rows: Rows) -> Rows:
    if not table.settings.participant:
        return rows
    codes = pd.factorize(table.observed.given.filled(table.settings.participant))[0]
    if not codes.any():
        return rows
    return replace(rows, shared=rows.shared.assign(**{PARTICIPANT: codes[rows.shared.index]}))


def _reading(table: TablePlan, rows: Rows, seed: int) -> tuple[Evidence, Reading]:
    shared = rows.shared.assign(fold=folds(rows.shared, np.random.default_rng(seed)))
    found = gains(shared, rows.by_model, table.lags, seed)
    by_model = {t: own.assign(gain=found[t].held_out) for t, own in rows.by_model.items()}
    by_texts = shared["family"].nunique() >= FEWEST_TEXTS
    units = {"text": shared["family"]} if by_texts else {"stretch": shared["fold"]}
    evidence = _evidence(table, replace(rows, shared=shared, by_model=by_model), units)
    mean = mean_of({})
    held_out = {
        title: contrast(evidence.only(evidence.table[MODEL] == title), mean).test for title in found
    }
    return evidence, Reading(found, held_out, by_texts)


def _costs(
    table: TablePlan, rows: Rows, found: Mapping[str, object]
) -> Mapping[str, Sequence[float]]:
    cost = table.settings.cost
    if not isinstance(cost, str):
        return dict.fromkeys(rows.by_model, cost) if cost else {}
    reading = found[cost]
    assert isinstance(reading, Reading)
    return {title: [c.estimate for c in own.costs[:-1]] for title, own in reading.gains.items()}


def _evidence(table: TablePlan, rows: Rows, units: Mapping[str, pd.Series]) -> Evidence:
    settings, places = table.settings, rows.shared.index
    shared = rows.shared[[name for name in [*table.measures, "fold"] if name in rows.shared]]
    own = table.own_columns.loc[places].join(shared)
    whole = pd.concat(
        {t: own.join(part) for t, part in rows.by_model.items()}, names=[MODEL, OBSERVATION]
    )
    whole = whole.reset_index().astype({MODEL: pd.CategoricalDtype(list(rows.by_model))})
    item = None if settings.kind is Kind.READING else settings.item
    named = {
        name: table.observed.given.filled(name).reset_index(drop=True)
        for name in filter(None, [item, settings.participant])
    }
    return Evidence(
        whole,
        {name: _MEASURES.get(name, Measure(name)) for name in table.measures},
        factors=[name for name in [settings.condition, *settings.by] if name and name in whole],
        units={
            name: values[whole[OBSERVATION]].reset_index(drop=True)
            for name, values in {**units, **named}.items()
        },
        weighs_rows=settings.kind is Kind.READING,
    )
