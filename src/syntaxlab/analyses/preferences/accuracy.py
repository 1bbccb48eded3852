"""How often a model gives the good member of a pair the higher score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from syntaxlab.analyses.fits import cached_fit, formula, readable_terms, with_models
from syntaxlab.analyses.predictions.contrasts import contrast, unit_groupings
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import mean_of
from syntaxlab.stats.contrasts import LEVELS_FOR_A_SAMPLE
from syntaxlab.stats.proportions import clustered_interval
from syntaxlab.stats.units import Estimate

OVERALL = "overall"


@dataclass(frozen=True)
class AccuracyModel:
    terms: pd.DataFrame
    formula: str
    notes: list[str]


def accuracy_table(evidence: Evidence, ties: pd.Series, crossed: Sequence[str]) -> pd.DataFrame:
    """By paradigm and by the cells of the `crossed` factors; and where there are several, over
    them all. `ties` marks the rows of pairs that tie."""
    rows, totals = [], []
    for (model,), own in evidence.groups([MODEL]).items():
        cells = own.groups(["paradigm", *crossed])
        ordered = (
            sorted(cells, key=lambda key: _place(evidence, crossed, key)) if crossed else cells
        )
        for key in ordered:
            place = dict(zip([MODEL, "paradigm", *crossed], [model, *key], strict=True))
            rows.append(place | _accuracy(cells[key], ties))
        if len(cells) != 1:
            totals.append({MODEL: model, "paradigm": OVERALL} | _accuracy(own, ties))
    return pd.DataFrame(rows + totals)


def accuracy_by(evidence: Evidence, ties: pd.Series, column: str) -> pd.DataFrame:
    scored = evidence.having("correct")
    ordered = replace(scored, table=scored.table.sort_values(column, kind="stable"))
    return pd.DataFrame(
        {MODEL: model, column: level} | _accuracy(rows, ties)
        for (model,), own in ordered.groups([MODEL]).items()
        for (level,), rows in own.groups([column]).items()
    )


def _place(evidence: Evidence, crossed: Sequence[str], key: tuple[str, ...]) -> tuple[Any, ...]:
    levels = [list(evidence.table[name].cat.categories) for name in crossed]
    return key[0], *(own.index(level) for own, level in zip(levels, key[1:], strict=True))


def _accuracy(evidence: Evidence, ties: pd.Series) -> dict[str, Any]:
    scored = evidence.having("correct")
    pairs = len(scored.table)
    correct = int(scored.table["correct"].sum())
    counts: dict[str, Any] = {
        "pairs": pairs,
        "correct": correct,
        "ties": int(ties[scored.table.index].sum()),
    }
    if not pairs:
        return counts | dict.fromkeys(["accuracy", "low", "high"], float("nan"))
    # Every pair weighs the same here, and the interval needs only the variance that units add.
    plain = Evidence(
        scored.table[[]].assign(correct=scored.table["correct"].astype(float)),
        {"correct": scored.measures["correct"]},
        units=scored.units,
        independent=scored.independent,
        weighs_rows=True,
    )
    found = contrast(plain, mean_of({}))
    is_clustered = min(found.units.values()) < pairs
    low, high = clustered_interval(correct, pairs, found.test if is_clustered else None)
    return {**counts, "accuracy": correct / pairs, "low": low, "high": high}


def accuracy_model(evidence: Evidence) -> AccuracyModel | None:
    """None if there is nothing to group the pairs by, or every outcome is the same."""
    scored = evidence.having("correct")
    if scored.table["correct"].nunique() < 2:
        return None
    data = scored.table[[MODEL, "paradigm"]].astype("str")
    data["correct"] = scored.table["correct"].astype(float)
    random = {}
    for number, codes in enumerate(unit_groupings(scored).values(), 1):
        group = ("unit" if number == 1 else f"unit{number}") if scored.units else "item"
        if 0 < codes.max() < len(codes) - 1:
            data[group] = codes.astype(str)
            random[group] = "1"
    if data["paradigm"].nunique() >= LEVELS_FOR_A_SAMPLE:
        random["paradigm"] = "1"
    if not random:
        return None
    if len(scored.models) > 1:
        repeated = [group for group in random if data.duplicated([group, MODEL]).any()]
        random |= {f"{group}:{MODEL}": "1" for group in repeated}
    coded = with_models("1", data, random)
    fit = cached_fit(formula(f"correct ~ {coded.fixed}", coded.random), coded.data, binomial=True)
    terms = pd.DataFrame(readable_terms(fit, coded.names))
    # A z test takes the variances as known, which a few units cannot bear out.
    df = min(fit.groups.values()) - 1
    terms.insert(terms.columns.get_loc("p"), "df", df)
    terms["p"] = [Estimate(row.estimate, row.se, df).p for row in terms.itertuples()]
    return AccuracyModel(terms, fit.formula, [coded.readable(note) for note in fit.notes])
