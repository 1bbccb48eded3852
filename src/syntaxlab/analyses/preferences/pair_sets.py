"""Scoring a set of minimal pairs, or a suite with regions and predictions."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.analyses.preferences.regions import region_figure, region_means
from syntaxlab.analyses.preferences.word_ends import closing_tokens
from syntaxlab.arguments import checked
from syntaxlab.errors import InputError, counted, suggest, warn
from syntaxlab.files import StrPath, write_bytes
from syntaxlab.items.items import (
    BAD,
    CELL,
    GOOD,
    ITEM,
    Items,
    is_condition,
    item_copies,
    repeats_an_item,
)
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_items
from syntaxlab.items.sources import as_sources, located
from syntaxlab.items.syntaxgym import TIE
from syntaxlab.lm.model import Model
from syntaxlab.lm.tables import (
    SAME_TOKENS,
    UNKNOWN_TOKENS,
    Total,
    beside,
    span_table,
    total_table,
    unseen_difference,
)
from syntaxlab.lm.tokens import TokenScores
from syntaxlab.outputs import check_output
from syntaxlab.report.labels import Labels
from syntaxlab.sheets.written import making_room
from syntaxlab.stats.proportions import exact_interval
lazy from syntaxlab.report.figures import draw_figure

_OUR_COLUMNS = ("logprob", "tokens", "unknown", "unseen", "outcome", "difference", "model")
OUTCOMES = ("correct", "wrong", "tie")
"""Any other outcome says why an item is left out."""
IDENTICAL = "identical members"


@dataclass(frozen=True, repr=False)
class PairScores:
    items: pd.DataFrame
    """A row for each item, with its `outcome`."""
    sentences: pd.DataFrame
    """A row for each item and condition, with its `logprob`."""
    regions: pd.DataFrame
    """A row for each region, where the set has any."""
    noise: float
    unseen: dict[tuple[str, str], str]
    """By paradigm and item: why the model cannot see how some of its sentences differ."""

    @property
    def summary(self) -> dict[str, Any]:
        noise = (
            {"noise": self.noise, "within_noise": int(self.items["within_noise"].sum())}
            if self.noise
            else {}
        )
        crossing = (
            {"crossing_regions": int(self.regions["crossing"].sum())} if len(self.regions) else {}
        )
        left_out = Counter(outcome for outcome in self.items["outcome"] if outcome not in OUTCOMES)
        counts = {"left_out": dict(left_out), "unknown": int(self.sentences["unknown"].sum())}
        return _accuracy(self._outcomes) | counts | noise | crossing

    @property
    def paradigms(self) -> pd.DataFrame:
        """Accuracy with its exact 95% interval. A tie is never correct."""
        groups = self._outcomes.groupby("paradigm", sort=False)
        return pd.DataFrame({"paradigm": name} | _accuracy(outcomes) for name, outcomes in groups)

    @cached_property
    def _outcomes(self) -> pd.DataFrame:
        copies = self.sentences[ITEM].assign(copies=item_copies(self.sentences))
        return self.items[[*ITEM, "outcome"]].merge(copies.drop_duplicates(ITEM), "left", ITEM)

    @checked
    def plot(self, pdf: StrPath, *, overwrite: bool = False) -> None:
        """Save a plot of surprisal by region and condition."""
        check_output(Path(pdf), overwrite, suffixes=(".pdf",))
        if self.regions.empty:
            raise InputError("This set has no regions to plot.")
        figure = region_figure(region_means(self.regions))
        write_bytes(Path(pdf), draw_figure(figure.plain(Labels())).pdf, overwrite=overwrite)

    def __repr__(self) -> str:
        table = self._shown().to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([table, *self._notes()])

    def _repr_html_(self) -> str:
        table = self._shown().to_html(index=False, float_format="{:.3f}".format)
        return "".join([table, *(f"<p>{html.escape(note)}</p>" for note in self._notes())])

    def _shown(self) -> pd.DataFrame:
        paradigms = self.paradigms
        overall = pd.DataFrame([{"paradigm": "overall"} | _accuracy(self._outcomes)])
        return pd.concat([paradigms, overall]) if len(paradigms) > 1 else paradigms

    def _notes(self) -> list[str]:
        summary = self.summary
        notes = [f"Left out, {reason}: {n}" for reason, n in summary["left_out"].items()]
        if summary["unknown"]:
            notes.append(f"Unknown tokens: {summary['unknown']}")
        if self.noise:
            notes.append(
                f"Closer than twice the noise of {self.noise:.2g} nats: {summary['within_noise']}"
            )
        if summary.get("crossing_regions"):
            notes.append(f"Regions that share a token with another: {summary['crossing_regions']}")
        return notes


def _accuracy(outcomes: pd.DataFrame) -> dict[str, Any]:
    scored = outcomes[outcomes["outcome"].isin(OUTCOMES)]
    correct, _, ties = (int((scored["outcome"] == outcome).sum()) for outcome in OUTCOMES)
    pairs = len(scored)
    accuracy = low = high = None
    if pairs:
        accuracy = correct / pairs
        # Kish's effective size: a copy of an item is no new evidence.
        independent = max(1, round(pairs / scored["copies"].mean()))
        low, high = exact_interval(round(accuracy * independent), independent)
    return {
        "pairs": pairs,
        "correct": correct,
        "ties": ties,
        "accuracy": accuracy,
        "low": low,
        "high": high,
    }


def check_comparison(items: Items, good: str, bad: str) -> None:
    """Every paradigm must have formulas of its own, or else both conditions."""
    items.require_items()
    for paradigm, conditions in items.table.groupby("paradigm")["condition"].unique().items():
        lacking = [name for name in (good, bad) if not has_condition(conditions, name)]
        if lacking and paradigm not in items.formulas:
            raise InputError(
                f"{paradigm} has no condition {lacking[0]!r}. Name the two to compare as `good` "
                f"and `bad`. {suggest(lacking[0], conditions)}"
            )


def has_condition(conditions: Iterable[str], name: str) -> bool:
    return bool(is_condition(pd.Series(list(set(conditions)), dtype="str"), name).any())


@checked
def score_pairs(
    sets: StrPath | pd.DataFrame | Sequence[StrPath | pd.DataFrame],
    model: Model,
    *,
    good: str = GOOD,
    bad: str = BAD,
    mean: bool = False,
    regions: Sequence[str] = (),
    separator: str | None = None,
) -> PairScores:
    """Score files or folders of BLiMP, RuBLiMP, CLAMS or SyntaxGym, or a sheet or DataFrame.

    `regions` names a sheet's columns of regions, and `separator` is what goes between regions.
    """
    items = read_items(located(as_sources(sets), str), Layout(regions=regions, separator=separator))
    check_comparison(items, good, bad)
    warn_of_repeats(items)
    return score_items(items, model, good, bad, mean)


def warn_of_repeats(items: Items) -> None:
    if copies := len(items.table[repeats_an_item(items.table)].drop_duplicates(ITEM)):
        repeat = "repeats" if copies == 1 else "repeat"
        warn(f"{counted(copies, 'item')} {repeat} an earlier one. Each counts toward the accuracy.")


def score_items(
    items: Items,
    model: Model,
    good: str,
    bad: str,
    mean: bool,
    scored_regions: Sequence[Sequence[str]] = (),
) -> PairScores:
    """`scored_regions` has names for each row, unless whole sentences are scored."""
    table = making_room(items.table, _OUR_COLUMNS)
    totals, regions, by_token = _measure(items, model)
    scores = total_table(table["sentence"], totals)
    if scored_regions:
        named = zip(regions.index, regions["region"], strict=True)
        chosen = regions[[name in scored_regions[row] for row, name in named]]
        scores = chosen[list(scores)].groupby(level=0).sum(min_count=1).reindex(table.index)
        if model.is_causal:
            closing = closing_tokens(items, scored_regions, by_token)
            scores.loc[closing.index, closing.columns] += closing
    if mean:
        scores["logprob"] /= scores["tokens"]
    sentences = table.join(scores)
    regions = regions.reset_index(drop=True)
    unseen = _unseen(sentences, totals)
    has_formulas = sentences["paradigm"].isin(list(items.formulas))
    parts = []
    if not has_formulas.all():
        parts.append(_compare(sentences[~has_formulas], ITEM + items.crossed, good, bad, totals))
    if has_formulas.any():
        parts.append(_evaluate(items, regions, unseen, mean))
    pairs = pd.concat(parts, ignore_index=True)
    if noise := model.noise(table["sentence"], mean):
        is_close = pairs["difference"].abs() < 2 * noise
        pairs["within_noise"] = is_close & pairs["outcome"].isin(OUTCOMES)
    return PairScores(pairs, sentences, regions, noise, unseen)


def _measure(
    items: Items, model: Model
) -> tuple[dict[str, Total], pd.DataFrame, dict[str, TokenScores]]:
    """Each text's score; a row for each region, indexed by its sentence's row; and the tokens of
    the texts that have regions."""
    regions = {row: found for row, found in enumerate(items.regions) if found}
    with_regions = {found.passage.text for found in regions.values()}
    totals, by_token = {}, {}
    for text, scores in model.token_scores(items.table["sentence"]):
        totals[text] = Total.of(text, scores)
        if text in with_regions:
            by_token[text] = scores
    spans = span_table([found.passage for found in regions.values()], by_token, "text")
    rows = [row for row, found in regions.items() for _ in found.names]
    names = [name for found in regions.values() for name in found.names]
    places = items.table[CELL + items.crossed].iloc[rows].assign(region=names)
    measures = spans[["text", "logprob", "surprisal", "tokens", "crossing", "unknown"]]
    return totals, beside(places, measures), by_token


def _unseen(sentences: pd.DataFrame, totals: Mapping[str, Total]) -> dict[tuple[str, str], str]:
    texts = defaultdict(list)
    for paradigm, item, text in sentences[[*ITEM, "sentence"]].to_numpy().tolist():
        texts[paradigm, item].append(text)
    reasons = {item: unseen_difference(texts[item], totals) for item in texts}
    return {item: reason for item, reason in reasons.items() if reason}


def _compare(
    sentences: pd.DataFrame, pair: list[str], good: str, bad: str, totals: Mapping[str, Total]
) -> pd.DataFrame:
    """`pair` has the columns that name one."""
    measured = ["sentence", "logprob", "tokens", "unknown"]
    sides = {
        role: sentences[is_condition(sentences["condition"], name)].set_index(pair)
        for role, name in ((GOOD, good), (BAD, bad))
    }
    first = sentences.drop_duplicates(pair).set_index(pair).drop(columns=["condition", *measured])
    pairs = making_room(first, sides)
    for column, name in zip(first, list(pairs), strict=True):
        a, b = (side[column].reindex(pairs.index) for side in sides.values())
        if (a.notna() & b.notna() & (a != b)).any():  # It is kept for both members.
            pairs = pairs.drop(columns=name).assign(**{f"{name}_{GOOD}": a, f"{name}_{BAD}": b})
    for column in measured:
        for role, side in sides.items():
            pairs[role if column == "sentence" else f"{column}_{role}"] = side[column]
    difference = pairs["difference"] = pairs[f"logprob_{GOOD}"] - pairs[f"logprob_{BAD}"]
    texts = pairs[[GOOD, BAD]].fillna("")
    unseen = np.array([unseen_difference(both, totals) for both in texts.to_numpy().tolist()])
    outcomes = {
        "lacks a condition": (texts == "").any(axis=1),
        IDENTICAL: pairs[GOOD] == pairs[BAD],
        "no score": difference.isna(),
        UNKNOWN_TOKENS: unseen == UNKNOWN_TOKENS,
        SAME_TOKENS: unseen == SAME_TOKENS,
        "correct": difference > TIE,
        "wrong": difference < -TIE,
    }
    pairs["outcome"] = np.select(list(outcomes.values()), list(outcomes), "tie")
    return pairs.reset_index()


def _evaluate(
    items: Items, regions: pd.DataFrame, unseen: Mapping[tuple[str, str], str], mean: bool
) -> pd.DataFrame:
    """An item is correct if all its suite's predictions hold."""
    if mean:
        raise InputError(
            "SyntaxGym's predictions are about summed surprisals, not per-token means."
        )
    rows = []
    for (paradigm, item), part in regions[regions["paradigm"].isin(list(items.formulas))].groupby(
        ITEM, sort=False
    ):
        surprisals = {name: list(values) for name, values in part.groupby("condition")["surprisal"]}
        predictions = items.formulas[paradigm]
        row = {"paradigm": paradigm, "item": item}
        if any(prediction.conditions - surprisals.keys() for prediction in predictions):
            rows.append(row | {"outcome": "lacks a condition"})
        elif part["surprisal"].isna().any():
            rows.append(row | {"outcome": "no score"})
        elif (paradigm, item) in unseen:
            rows.append(row | {"outcome": unseen[paradigm, item]})
        else:
            outcomes = [prediction.outcome(surprisals) for prediction in predictions]
            row |= {f"prediction_{n}": outcome for n, outcome in enumerate(outcomes, 1)}
            row["outcome"] = next((o for o in ("wrong", "tie") if o in outcomes), "correct")
            rows.append(
                row | {"difference": min(p.closest(surprisals) for p in predictions) * np.log(2)}
            )
    return pd.DataFrame(rows)
