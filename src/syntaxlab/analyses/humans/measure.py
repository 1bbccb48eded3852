"""Each model's surprisals or scores, beside people's rows. Every model has the same rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.analyses.analysis import Provenance
from syntaxlab.analyses.humans.observed import Exclusions
from syntaxlab.analyses.humans.plan import Plan, TablePlan, lagged
from syntaxlab.analyses.humans.settings import Kind
from syntaxlab.arrays import Array
from syntaxlab.files import checksum
from syntaxlab.items.words.frequencies import Frequencies, zipf
from syntaxlab.lm.documents import DocumentScorer
from syntaxlab.lm.model import Model
from syntaxlab.stats.contrasts import linked


@dataclass(frozen=True)
class Rows:
    shared: pd.DataFrame
    """What is the same for every model, indexed by the place of people's row."""
    by_model: Mapping[str, pd.DataFrame]
    left_out: Counter[str]
    windows: Mapping[str, int]


@dataclass(frozen=True)
class Measured:
    tables: Mapping[str, Rows]
    provenance: Provenance


def measure(plan: Plan) -> Measured:
    scores: dict[str, dict[str, pd.DataFrame]] = {table.name: {} for table in plan.tables}
    windows: dict[str, dict[str, int]] = {table.name: {} for table in plan.tables}
    models = {}
    for title, (by_table, facts) in plan.context.each_model(partial(_in_model, plan)).items():
        models[title] = facts
        for name, scored in by_table.items():
            scores[name][title], windows[name][title] = scored
    tables = {
        own.name: _rows(own, scores[own.name], windows[own.name], plan.frequencies)
        for own in plan.tables
    }
    files = {
        f"{table.name}: {Path(source).name}": checksum(Path(plan.context.find(source)))
        for table in plan.tables
        for source in table.settings.sources.values()
        if isinstance(source, str)
    }
    inputs = {"frequencies": plan.frequencies.provenance} if plan.frequencies else {}
    return Measured(tables, {"humans": files, **inputs, "models": models})


def _in_model(plan: Plan, model: Model) -> tuple[dict[str, tuple[pd.DataFrame, int]], Any]:
    by_table = {table.name: _scored(table, model) for table in plan.tables}
    return by_table, model.describe() | {"method": model.method}


def _scored(table: TablePlan, model: Model) -> tuple[pd.DataFrame, int]:
    """A row for each word of the texts, or for each sentence; and the window."""
    settings, texts = table.settings, table.observed.texts
    if texts is None:
        return model.score(table.observed.given.filled(settings.sentence).tolist()), 0
    scorer = DocumentScorer(model, settings.window, settings.correct)
    return scorer.words(texts.passages), scorer.window


def _rows(
    table: TablePlan,
    scores: Mapping[str, pd.DataFrame],
    windows: Mapping[str, int],
    frequencies: Frequencies | None,
) -> Rows:
    exclusions = Exclusions(len(table.observed.values))
    if table.settings.kind is Kind.RATINGS:
        assert frequencies
        shared, by_model = _sentences(table, scores, frequencies, exclusions)
    else:
        shared, by_model = _words(table, scores, frequencies, exclusions)
    if table.settings.kind is Kind.DESIGN:
        exclusions.drop("its item lacks a condition", _is_lone(table, exclusions.kept))
    exclusions.require_some(table.name)
    kept = {title: own[exclusions.kept] for title, own in by_model.items()}
    return Rows(shared[exclusions.kept], kept, table.observed.left_out + exclusions.counts, windows)


def _is_lone(table: TablePlan, kept: Array) -> pd.Series:
    settings, given = table.settings, table.observed.given
    assert settings.item and settings.condition
    conditions = given.filled(settings.condition).where(kept)
    return conditions.groupby(given.keys([*settings.by, settings.item])).transform("nunique") < 2


def _sentences(
    table: TablePlan,
    scores: Mapping[str, pd.DataFrame],
    frequencies: Frequencies,
    exclusions: Exclusions,
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    shares = list(map(frequencies.shares, table.observed.given.filled(table.settings.sentence)))
    shared = pd.DataFrame(
        {
            "rating": table.observed.values,
            "words": list(map(len, shares)),
            "unigram": [np.log(own).sum() for own in shares],
        }
    )
    exclusions.drop("no words", shared["words"] == 0)
    for title, own in scores.items():
        exclusions.drop(f"too long for {title}", own["logprob"].isna())
        exclusions.drop(f"unknown tokens in {title}", own["unknown"] > 0)
    return shared, {title: own[["logprob", "tokens"]] for title, own in scores.items()}


def _families(table: TablePlan, texts: Array) -> Array:
    """The versions of an item share most of their words, and so are not separate texts."""
    given = table.observed.given
    item = table.settings.item or ("item" if "item" in given.table else None)
    if item is None or (given.text(item) == "").any():
        return texts
    return linked(pd.factorize(texts)[0], pd.factorize(given.text(item))[0])


def _words(
    table: TablePlan,
    scores: Mapping[str, pd.DataFrame],
    frequencies: Frequencies | None,
    exclusions: Exclusions,
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    texts = table.observed.texts
    assert texts
    words = texts.words

    def of_rows(columns: pd.DataFrame) -> pd.DataFrame:
        return columns.iloc[texts.word_of_row].reset_index(drop=True)

    def with_lags(values: pd.Series, name: str) -> pd.DataFrame:
        by_text = values.groupby(words["text"])
        names = enumerate(lagged(name, table.lags))
        return of_rows(pd.DataFrame({column: by_text.shift(lag) for lag, column in names}))

    shared = of_rows(words[["text", "position"]]).assign(time=table.observed.values)
    shared["family"] = _families(table, shared["text"].to_numpy())
    near = "it or a word just before" if table.lags else "it"
    exclusions.drop("too near the start of its text", shared["position"] <= table.lags)
    if table.settings.kind is Kind.READING:
        assert frequencies
        known = {word: zipf(frequencies, word) for word in words["word"].unique()}
        frequency = with_lags(words["word"].map(known), "frequency")
        exclusions.drop(f"{near} is only punctuation", frequency.isna().any(axis=1))
        shared = shared.join([with_lags(words["word"].str.len(), "length"), frequency])
    by_model = {}
    for title, own in scores.items():
        faults = {"unknown tokens": own["unknown"] > 0, "a token across its edge": own["crossing"]}
        for fault, is_faulty in faults.items():
            is_near = with_lags(is_faulty.astype(float), "fault").sum(axis=1) > 0
            exclusions.drop(f"{near} has {fault} in {title}", is_near)
        by_model[title] = with_lags(own["surprisal"], "surprisal").join(of_rows(own[["entropy"]]))
    return shared, by_model
