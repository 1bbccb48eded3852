"""Scoring a set of minimal pairs, or a suite with regions and predictions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath, write_bytes
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_suite
from syntaxlab.items.suites import BAD, CELL, GOOD, ITEM, Suite, is_condition, item_copies
from syntaxlab.items.syntaxgym import TIE
from syntaxlab.lm.model import Model
from syntaxlab.lm.tables import (
    SAME_TOKENS,
    UNKNOWN_TOKENS,
    Total,
    span_table,
    total_table,
    unseen_difference,
)
from syntaxlab.report.record import Findings
from syntaxlab.sheets.written import making_room
from syntaxlab.stats.proportions import exact_interval
from syntaxlab.studies.region_plot import plot_regions

_OUR_COLUMNS = ("logprob", "tokens", "unknown", "unseen", "outcome", "difference", "model")
_OUTCOMES = ("correct", "wrong", "tie")
"""Any other outcome says why an item is left out."""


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
        left_out = Counter(outcome for outcome in self.items["outcome"] if outcome not in _OUTCOMES)
        counts = {"left_out": dict(left_out), "unknown": int(self.sentences["unknown"].sum())}
        return _accuracy(self._outcomes) | counts | noise | crossing

    @property
    def paradigms(self) -> pd.DataFrame:
        """Accuracy with its exact 95% interval. A tie is never correct."""
        groups = self._outcomes.groupby("paradigm", sort=False)
        return pd.DataFrame({"paradigm": name} | _accuracy(outcomes) for name, outcomes in groups)

    @property
    def _outcomes(self) -> pd.DataFrame:
        copies = self.sentences[ITEM].assign(copies=item_copies(self.sentences))
        return self.items[[*ITEM, "outcome"]].merge(copies.drop_duplicates(ITEM), "left", ITEM)

    def plot(self, pdf: StrPath, *, overwrite: bool = False) -> None:
        """Save a plot of surprisal by region and condition."""
        from syntaxlab.report.figures import draw_figure

        if self.regions.empty:
            raise InputError("This set has no regions to plot.")
        findings = Findings()
        findings.section("Regions")
        plot_regions(findings, self.regions)
        write_bytes(
            Path(pdf), draw_figure(findings.sections[0]["blocks"][0]).pdf, overwrite=overwrite
        )

    def __repr__(self) -> str:
        overall = pd.DataFrame([{"paradigm": "overall"} | _accuracy(self._outcomes)])
        table = pd.concat(
            [self.paradigms, overall] if len(self.paradigms) > 1 else [self.paradigms]
        )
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
        return "\n".join([table.to_string(index=False, float_format="{:.3f}".format), *notes])


def _accuracy(outcomes: pd.DataFrame) -> dict[str, Any]:
    scored = outcomes[outcomes["outcome"].isin(_OUTCOMES)]
    correct, _, ties = (int((scored["outcome"] == outcome).sum()) for outcome in _OUTCOMES)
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


def check_comparison(suite: Suite, good: str, bad: str) -> None:
    """Every paradigm must have predictions, or else both conditions."""
    suite.require_items()
    for paradigm, conditions in suite.table.groupby("paradigm")["condition"].unique().items():
        for name in (good, bad) if paradigm not in suite.predictions else ():
            if not is_condition(pd.Series(conditions), name).any():
                raise InputError(
                    f"{paradigm} has no condition {name!r}. Name the two to compare as `good` and "
                    f"`bad`. {suggest(name, conditions)}"
                )


def score_pairs(
    sets: Corpora,
    model: Model,
    *,
    good: str = GOOD,
    bad: str = BAD,
    mean: bool = False,
    regions: Sequence[str] = (),
    separator: str | None = None,
) -> PairScores:
    """Score files or folders of BLiMP, RuBLiMP, CLAMS or SyntaxGym, or a sheet of your own.

    `regions` names a sheet's columns of regions, and `separator` is what goes between regions.
    """
    layout = Layout(regions=regions, separator=separator)
    suite = read_suite([Path(name) for name in as_list(sets)], layout)
    check_comparison(suite, good, bad)
    return score_suite(suite, model, good, bad, mean)


def score_suite(
    suite: Suite, model: Model, good: str, bad: str, mean: bool, region: str | None = None
) -> PairScores:
    table = suite.table.reset_index(drop=True)
    table = making_room(table, _OUR_COLUMNS)
    totals, regions = _measure(suite, model)
    scores = total_table(table["sentence"], totals)
    if region:
        chosen = regions[regions["region"] == region]
        sums = chosen.groupby(CELL, as_index=False)[list(scores)].sum(min_count=1)
        scores = table[CELL].merge(sums, how="left", on=CELL, validate="1:1")[list(scores)]
    if mean:
        scores["logprob"] /= scores["tokens"]
    sentences = table.join(scores)
    unseen = _unseen(sentences, totals)
    predicted = sentences["paradigm"].isin(list(suite.predictions))
    parts = [_compare(sentences[~predicted], good, bad, totals)] if not predicted.all() else []
    parts += [_evaluate(suite, regions, unseen, mean)] if predicted.any() else []
    items = pd.concat(parts, ignore_index=True)
    if noise := model.noise(table["sentence"], mean):
        is_close = items["difference"].abs() < 2 * noise
        items["within_noise"] = is_close & items["outcome"].isin(_OUTCOMES)
    return PairScores(items, sentences, regions, noise, unseen)


def _measure(suite: Suite, model: Model) -> tuple[dict[str, Total], pd.DataFrame]:
    """Each text's score, and a row for each region."""
    passages = [passage for _, passage in suite.regions.values()]
    with_regions = {passage.text for passage in passages}
    totals, by_token = {}, {}
    for text, found in model.token_scores(suite.table["sentence"]):
        totals[text] = Total.of(text, found)
        if text in with_regions:
            by_token[text] = found
    scores = span_table(passages, by_token, "text")
    names = [(*key, name) for key, (regions, _) in suite.regions.items() for name in regions]
    measured = scores[["text", "logprob", "surprisal", "tokens", "crossing", "unknown"]]
    return totals, pd.DataFrame(names, columns=[*CELL, "region"]).join(measured)


def _unseen(sentences: pd.DataFrame, totals: Mapping[str, Total]) -> dict[tuple[str, str], str]:
    texts = defaultdict(list)
    for paradigm, item, text in sentences[[*ITEM, "sentence"]].to_numpy().tolist():
        texts[paradigm, item].append(text)
    reasons = {item: unseen_difference(texts[item], totals) for item in texts}
    return {item: reason for item, reason in reasons.items() if reason}


def _compare(
    sentences: pd.DataFrame, good: str, bad: str, totals: Mapping[str, Total]
) -> pd.DataFrame:
    measured = ["sentence", "logprob", "tokens", "unknown"]
    sides = {
        name: sentences[is_condition(sentences["condition"], c)].set_index(ITEM)
        for name, c in ((GOOD, good), (BAD, bad))
    }
    first = sentences.drop_duplicates(ITEM).set_index(ITEM).drop(columns=["condition", *measured])
    items = making_room(first, sides)
    for column, name in zip(first, list(items), strict=True):
        a, b = (side[column].reindex(items.index) for side in sides.values())
        if (a.notna() & b.notna() & (a != b)).any():  # It is kept for both members.
            items = items.drop(columns=name).assign(**{f"{name}_{GOOD}": a, f"{name}_{BAD}": b})
    for column in measured:
        for name, side in sides.items():
            items[name if column == "sentence" else f"{column}_{name}"] = side[column]
    difference = items["difference"] = items[f"logprob_{GOOD}"] - items[f"logprob_{BAD}"]
    pairs = items[[GOOD, BAD]].fillna("")
    unseen = np.array([unseen_difference(pair, totals) for pair in pairs.to_numpy().tolist()])
    outcomes = {
        "lacks a condition": (pairs == "").any(axis=1),
        "identical members": items[GOOD] == items[BAD],
        "no score": difference.isna(),
        UNKNOWN_TOKENS: unseen == UNKNOWN_TOKENS,
        SAME_TOKENS: unseen == SAME_TOKENS,
        "correct": difference > TIE,
        "wrong": difference < -TIE,
    }
    items["outcome"] = np.select(list(outcomes.values()), list(outcomes), "tie")
    return items.reset_index()


def _evaluate(
    suite: Suite, regions: pd.DataFrame, unseen: Mapping[tuple[str, str], str], mean: bool
) -> pd.DataFrame:
    """An item is correct if all its suite's predictions hold."""
    if mean:
        raise InputError(
            "SyntaxGym's predictions are about summed surprisals, not per-token means."
        )
    rows = []
    for (paradigm, item), part in regions[
        regions["paradigm"].isin(list(suite.predictions))
    ].groupby(ITEM, sort=False):
        surprisals = {name: list(values) for name, values in part.groupby("condition")["surprisal"]}
        predictions, row = suite.predictions[paradigm], {"paradigm": paradigm, "item": item}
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
