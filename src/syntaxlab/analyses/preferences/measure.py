"""Each model's score for every sentence, and what is left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from syntaxlab.analyses.analysis import Provenance
from syntaxlab.analyses.preferences.pair_sets import OUTCOMES, PairScores, score_items
from syntaxlab.analyses.preferences.plan import Plan
from syntaxlab.errors import counted, warn
from syntaxlab.items.items import BAD, GOOD, ITEM, Items, repeats_an_item
from syntaxlab.lm.model import Model
from syntaxlab.sheets.written import making_room

REPEAT = "repeats an earlier item"


@dataclass(frozen=True)
class Scorer:
    """What the report says of a model."""

    method: str
    is_causal: bool
    noise: float


@dataclass(frozen=True)
class Measured:
    items: Items
    sentences: pd.DataFrame
    """For each model in turn, the items' rows. `left_out` is blank or a reason."""
    pairs: pd.DataFrame
    regions: pd.DataFrame
    scorers: Mapping[str, Scorer]
    dropped: pd.DataFrame | None
    """The matches that gave no item."""
    provenance: Provenance


def measure(plan: Plan) -> Measured:
    inputs: Provenance
    dropped = None
    if isinstance(plan.source, Items):
        items = plan.source
        inputs = {"stimuli": items.checksums()}
    else:
        found = plan.reordered(plan.source)
        items, dropped = found.items, found.dropped
        inputs = {"corpora": {r.language.name: r.language.describe().plain() for r in plan.source}}
    repeats = _repeats(items)
    scores, scorers, models = {}, {}, {}
    for title, scored in plan.context.each_model(partial(_scored, plan, items)).items():
        scores[title], scorers[title], models[title] = scored
    return Measured(
        items,
        _stacked({title: _sentences(found, repeats) for title, found in scores.items()}),
        _stacked({title: _pairs(found, repeats) for title, found in scores.items()}),
        _stacked({title: found.regions for title, found in scores.items()}),
        scorers,
        dropped,
        {**inputs, "models": models},
    )


def _scored(plan: Plan, items: Items, model: Model) -> tuple[PairScores, Scorer, dict[str, Any]]:
    good, bad = plan.compared or (GOOD, BAD)
    scores = score_items(items, model, good, bad, plan.settings.measure == "mean", plan.regions)
    scorer = Scorer(model.method, model.is_causal, scores.noise)
    return scores, scorer, model.describe() | {"method": scorer.method}


def _repeats(items: Items) -> dict[Sequence[str], str]:
    copies = items.table[repeats_an_item(items.table)][ITEM].drop_duplicates()
    if len(copies):
        warn(f"Left out, as copies of earlier ones: {counted(len(copies), 'item')}.")
    return dict.fromkeys(copies.itertuples(index=False, name=None), REPEAT)


def _reasons(table: pd.DataFrame, scores: PairScores, repeats: Mapping[Any, str]) -> pd.Series:
    reasons = {**scores.unseen, **repeats}
    keys = zip(table["paradigm"].tolist(), table["item"].tolist(), strict=True)
    return pd.Series([reasons.get(key, "") for key in keys], table.index, "str")


def _sentences(scores: PairScores, repeats: Mapping[Any, str]) -> pd.DataFrame:
    sentences = making_room(scores.sentences, ["left_out"])
    return sentences.assign(left_out=_reasons(sentences, scores, repeats))


def _pairs(scores: PairScores, repeats: Mapping[Any, str]) -> pd.DataFrame:
    pairs = scores.items
    reasons = _reasons(pairs, scores, repeats)
    is_lost = (reasons != "") & pairs["outcome"].isin(OUTCOMES)
    return pairs.assign(outcome=pairs["outcome"].mask(is_lost, reasons))


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)
