"""What the four orders of a [structure] add to the preference for the gap's rival."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from syntaxlab.analyses.predictions.contrasts import contrast
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import Sum, mean_of
from syntaxlab.analyses.preferences.differences import Difference, differences_table
from syntaxlab.analyses.preferences.measure import Measured
from syntaxlab.analyses.preferences.plan import Plan
from syntaxlab.analyses.published import Agreement, agreement
from syntaxlab.items.structure import Structure

_ITEM = ["language", MODEL, "item", "attested", "sentence", "head"]


@dataclass(frozen=True)
class Orders:
    scores: pd.DataFrame
    """A row for each item and model, with a column for each order and contrast."""
    penalties: pd.DataFrame
    by_attested: pd.DataFrame
    means: pd.DataFrame
    effects: pd.DataFrame
    """These two are empty unless the study asks for all four orders."""
    published: Mapping[tuple[str, str], Agreement]
    """By language and model."""


def orders(plan: Plan, measured: Measured, evidence: Evidence, found: list[Difference]) -> Orders:
    structure, settings, alpha = plan.context.structure, plan.settings, plan.context.alpha
    assert structure
    described = replace(evidence, min_units=2)
    means, effects = pd.DataFrame(), pd.DataFrame()
    if settings.four_orders:
        means = _means(described, structure)
        effects = _effects(described, structure)
    published = {
        (d.paradigm, d.model): agreement(
            d.test, settings.published[d.paradigm], settings.margin, alpha
        )
        for d in found
        if d.paradigm in settings.published and d.test.se > 0
    }
    scores = _scores(measured, evidence, structure)
    return Orders(
        scores, _penalties(found, alpha), _by_attested(described), means, effects, published
    )


def _weights(structure: Structure) -> dict[str, dict[str, float]]:
    """On the four orders. The two main effects point from the gap to its rival."""
    upper, lower, complement = structure.nodes
    upper_first, lower_first = structure.cells[structure.rival]
    upper_name = f"{upper} {'first' if upper_first else 'last'}"
    lower_name = f"{lower if lower_first else complement} first"
    cells = structure.cells.items()
    return {
        upper_name: {order: (u == upper_first) - 0.5 for order, (u, _) in cells},
        lower_name: {order: (v == lower_first) - 0.5 for order, (_, v) in cells},
        "interaction (harmony)": {order: 1.0 if u == v else -1.0 for order, (u, v) in cells},
    }


def _scores(measured: Measured, evidence: Evidence, structure: Structure) -> pd.DataFrame:
    long = evidence.table.assign(sentence=evidence.table["source"])
    by_order = {
        order: long[long["order"] == order].reset_index(drop=True) for order in structure.cells
    }
    rival, gap = by_order[structure.rival], by_order[structure.gap]
    scores = gap[_ITEM].assign(**{order: rows["logprob"] for order, rows in by_order.items()})
    scores["token_difference"] = rival["tokens"] - gap["tokens"]
    scores["penalty"] = rival["difference"]
    for name, weights in _weights(structure).items():
        scores[name] = sum(weight * scores[order] for order, weight in weights.items())
    noises = {title: scorer.noise for title, scorer in measured.scorers.items()}
    if any(noises.values()):
        scores["within_noise"] = scores["penalty"].abs() < 2 * scores[MODEL].astype("str").map(
            noises
        )
    return scores.dropna(subset="penalty")


def _penalties(found: list[Difference], alpha: float) -> pd.DataFrame:
    def verdict(difference: Difference) -> str:
        test = difference.test
        if not test.se > 0:
            return "too few items"
        if test.p >= alpha:
            return "unclear"
        return "penalty" if test.estimate > 0 else "reverse"

    table = differences_table(found).rename(columns={"paradigm": "language", "units": "sentences"})
    return table.assign(above_zero=[d.above_zero for d in found], verdict=list(map(verdict, found)))


def _places(evidence: Evidence) -> list[tuple[dict[str, str], Evidence]]:
    groups = evidence.groups(["language", MODEL]).items()
    return [({"language": language, MODEL: model}, own) for (language, model), own in groups]


def _means(evidence: Evidence, structure: Structure) -> pd.DataFrame:
    rows = []
    for place, own in _places(evidence):
        for order in structure.cells:
            mean = mean_of({"order": order})
            found = contrast(own, mean.minus(mean_of({})), compare_attested=True)
            rows.append(
                place | {"order": order, "logprob": found.value_of(mean)} | found.test.row()
            )
    return pd.DataFrame(rows)


def _effects(evidence: Evidence, structure: Structure) -> pd.DataFrame:
    rows = []
    for place, own in _places(evidence):
        for name, weights in _weights(structure).items():
            total = Sum({})
            for order, weight in weights.items():
                total = total.plus(mean_of({"order": order}).times(weight))
            rows.append(
                place | {"effect": name} | contrast(own, total, compare_attested=True).test.row()
            )
    return pd.DataFrame(rows)


def _by_attested(evidence: Evidence) -> pd.DataFrame:
    rows = []
    for place, own in _places(evidence.having("difference")):
        for (order,), part in sorted(own.groups(["attested"]).items()):
            found = contrast(part, mean_of({}), "difference", compare_attested=True)
            rows.append(place | {"attested": order, "n": len(part.table)} | found.test.row())
    return pd.DataFrame(rows)
