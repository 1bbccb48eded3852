"""Scores of sentences against people's ratings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from syntaxlab.analyses.humans.effects import contrast_codes, differences
from syntaxlab.analyses.humans.gain import FOLDS
from syntaxlab.analyses.humans.measure import Rows
from syntaxlab.analyses.humans.plan import SCORES, TablePlan
from syntaxlab.analyses.predictions.evidence import MODEL
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.agreeing import correlation, folds_of, reliability

_FEWEST_FOR_MORCELA = 20


@dataclass(frozen=True)
class Acceptability:
    scores: Mapping[str, pd.DataFrame]
    """By model."""
    units: pd.Series
    correlations: pd.DataFrame
    weights: pd.DataFrame
    """MORCELA's, from all the sentences."""
    ceiling: float
    """The highest correlation that the noise in the mean ratings leaves room for."""
    pairs: pd.DataFrame
    pair_correlations: pd.DataFrame


def acceptability(table: TablePlan, rows: Rows, seed: int, level: float) -> Acceptability:
    shared, settings = rows.shared, table.settings
    names = table.observed.given.filled(settings.item or settings.sentence)
    units = names.reset_index(drop=True)[shared.index]
    codes = pd.factorize(units)[0]
    folds = folds_of(codes, FOLDS, np.random.default_rng(seed))
    scores, weights = {}, []
    for title, own in rows.by_model.items():
        scores[title], fitted = _scores(shared, own, folds)
        weights.append({MODEL: title, **fitted})
    sentences = {title: own.assign(people=shared["rating"]) for title, own in scores.items()}
    pairs = _pairs(table, sentences, units) if settings.condition else {}
    singles = [table.observed.singles[row] for row in shared.index]
    variances = np.array([own.var(ddof=1) if len(own) > 1 else np.nan for own in singles])
    counts = np.array(list(map(len, singles)))
    return Acceptability(
        scores,
        units,
        _correlations(sentences, codes, level),
        pd.DataFrame(weights).dropna(),
        math.sqrt(reliability(shared["rating"].to_numpy(), variances, counts)),
        pd.concat(pairs, names=[MODEL]).reset_index() if pairs else pd.DataFrame(),
        _correlations(pairs, None, level),
    )


def _scores(
    shared: pd.DataFrame, own: pd.DataFrame, folds: Array
) -> tuple[pd.DataFrame, dict[str, float]]:
    """MORCELA is (log p − β unigram + γ) / length. Any line through it is a regression on the
    three terms, so that is what is fitted, and its value is on the ratings' scale."""
    length, ratings = shared["words"], shared["rating"].to_numpy()
    terms = np.column_stack([own["logprob"], shared["unigram"], np.ones(len(own)), length])
    terms = terms / length.to_numpy()[:, None]
    predicted = np.full(len(own), np.nan)
    weights = np.full(4, np.nan)
    if len(own) >= _FEWEST_FOR_MORCELA and folds.any():
        weights = np.linalg.lstsq(terms, ratings)[0]
        for held in (folds == fold for fold in np.unique(folds)):
            predicted[held] = terms[held] @ np.linalg.lstsq(terms[~held], ratings[~held])[0]
    scores = own[["logprob"]].assign(
        mean_logprob=own["logprob"] / own["tokens"],
        slor=(own["logprob"] - shared["unigram"]) / length,
        morcela=predicted,
    )
    has_lengths = length.nunique() > 1
    gamma = weights[2] / weights[0] if has_lengths else 0
    return scores, {"beta": -weights[1] / weights[0], "gamma": gamma}


def _pairs(
    table: TablePlan, sentences: Mapping[str, pd.DataFrame], items: pd.Series
) -> dict[str, pd.DataFrame]:
    codes = contrast_codes(table)
    pairs = {}
    for title, own in sentences.items():
        measures = list(own.dropna(axis=1))
        pairs[title] = differences(own.assign(item=items, contrast=codes), ["item"], measures)
        if pairs[title].empty:
            raise InputError(f"In {table.name}, no {table.settings.item} has both of the `levels`.")
    return pairs


def _correlations(
    tables: Mapping[str, pd.DataFrame], units: Array | None, level: float
) -> pd.DataFrame:
    """Without `units`, the rows are pairs."""
    rows = []
    for title, table in tables.items():
        people = table["people"]
        for name in (name for name in SCORES if name in table.dropna(axis=1)):
            own = np.arange(len(table)) if units is None else units
            found = correlation(table[name].to_numpy(), people.to_numpy(), own, level)
            row = {MODEL: title, "score": SCORES[name], "n": len(table), **found._asdict()}
            row["spearman"] = table[name].rank().corr(people.rank())
            if units is None:
                row["same_sign"] = (np.sign(table[name]) == np.sign(people))[people != 0].mean()
            rows.append(row)
    return pd.DataFrame(rows)
