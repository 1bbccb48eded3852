"""Scoring a set of minimal pairs, or a suite with regions and predictions."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.corpus.sources import Corpora, as_list
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath, write_bytes
from syntaxlab.lm.model import Model
from syntaxlab.runs.record import Findings
from syntaxlab.stats.proportions import exact_interval
from syntaxlab.stats.units import mean_estimate
from syntaxlab.stimuli.predictions import TIE
from syntaxlab.stimuli.suites import BAD, GOOD, ITEM, Suite, is_condition, read_suite

_SHOWN_PANELS = 12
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
        return _accuracy(self.items["outcome"]) | {"left_out": dict(left_out)} | noise | crossing

    @property
    def paradigms(self) -> pd.DataFrame:
        """Accuracy with its exact 95% interval. A tie is never correct."""
        groups = self.items.groupby("paradigm", sort=False)["outcome"]
        return pd.DataFrame({"paradigm": name} | _accuracy(outcomes) for name, outcomes in groups)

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
        overall = pd.DataFrame([{"paradigm": "overall"} | _accuracy(self.items["outcome"])])
        table = pd.concat(
            [self.paradigms, overall] if len(self.paradigms) > 1 else [self.paradigms]
        )
        summary = self.summary
        notes = [f"Left out, {reason}: {n}" for reason, n in summary["left_out"].items()]
        if self.noise:
            notes.append(
                f"Closer than twice the noise of {self.noise:.2g} nats: {summary['within_noise']}"
            )
        if summary.get("crossing_regions"):
            notes.append(f"Regions that share a token with another: {summary['crossing_regions']}")
        return "\n".join([table.to_string(index=False, float_format="{:.3f}".format), *notes])


def _accuracy(outcomes: pd.Series) -> dict[str, Any]:
    correct, wrong, ties = (int((outcomes == outcome).sum()) for outcome in _OUTCOMES)
    pairs = correct + wrong + ties
    low, high = exact_interval(correct, pairs) if pairs else (None, None)
    accuracy = correct / pairs if pairs else None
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
    for paradigm, conditions in suite.table.groupby("paradigm")["condition"].unique().items():
        for name in (good, bad) if paradigm not in suite.predictions else ():
            if not is_condition(pd.Series(conditions), name).any():
                raise InputError(
                    f"{paradigm} has no condition {name!r}. Name the two to compare as `good` and "
                    f"`bad`. {suggest(name, conditions)}"
                )


def score_pairs(
    sets: Corpora, model: Model, *, good: str = GOOD, bad: str = BAD, mean: bool = False
) -> PairScores:
    """Score files or folders of BLiMP, RuBLiMP, CLAMS or SyntaxGym, or a sheet of your own."""
    suite = read_suite([Path(name) for name in as_list(sets)])
    check_comparison(suite, good, bad)
    return score_suite(suite, model, good, bad, mean)


def score_suite(
    suite: Suite, model: Model, good: str, bad: str, mean: bool, region: str | None = None
) -> PairScores:
    table = suite.table.reset_index(drop=True)
    table = table.rename(
        columns={
            name: f"given_{name}"
            for name in ("logprob", "tokens", "outcome", "difference", "model")
        }
    )
    keys = [*ITEM, "condition"]
    regions = _region_scores(suite, model)
    if region or len(suite.regions) == len(table):
        chosen = regions[regions["region"] == region] if region else regions
        sums = chosen.groupby(keys, as_index=False)[["logprob", "tokens"]].sum(min_count=1)
        scores = table[keys].merge(sums, how="left", on=keys, validate="1:1")
    else:
        scores = model.score(table["sentence"].fillna(""))
    sentences = table.assign(
        logprob=scores["logprob"] / (scores["tokens"] if mean else 1), tokens=scores["tokens"]
    )
    predicted = sentences["paradigm"].isin(list(suite.predictions))
    parts = [_compare(sentences[~predicted], good, bad)] if not predicted.all() else []
    parts += [_evaluate(suite, regions, mean)] if predicted.any() else []
    items = pd.concat(parts, ignore_index=True)
    if noise := model.noise(table["sentence"], mean):
        items["within_noise"] = (items["difference"].abs() < 2 * noise) & items["outcome"].isin(
            _OUTCOMES
        )
    return PairScores(items, sentences, regions, noise)


def _region_scores(suite: Suite, model: Model) -> pd.DataFrame:
    scores = model.region_surprisal(passage for _, passage in suite.regions.values())
    names = [(*key, name) for key, (regions, _) in suite.regions.items() for name in regions]
    table = pd.DataFrame(names, columns=[*ITEM, "condition", "region"])
    return table.assign(
        text=scores["region"], **scores[["logprob", "surprisal", "tokens", "crossing"]]
    )


def _compare(sentences: pd.DataFrame, good: str, bad: str) -> pd.DataFrame:
    measured = ["sentence", "logprob", "tokens"]
    sides = {
        name: sentences[is_condition(sentences["condition"], c)].set_index(ITEM)
        for name, c in ((GOOD, good), (BAD, bad))
    }
    first = sentences.drop_duplicates(ITEM).set_index(ITEM).drop(columns=["condition", *measured])
    items = first.drop(columns=[GOOD, BAD], errors="ignore")
    for column in list(items):  # A column that differs between the members is kept for both.
        a, b = (side[column].reindex(items.index) for side in sides.values())
        if (a.notna() & b.notna() & (a != b)).any():
            items = items.drop(columns=column).assign(
                **{f"{column}_{GOOD}": a, f"{column}_{BAD}": b}
            )
    for column in measured:
        for name, side in sides.items():
            items[name if column == "sentence" else f"{column}_{name}"] = side[column]
    difference = items["difference"] = items[f"logprob_{GOOD}"] - items[f"logprob_{BAD}"]
    outcomes = {
        "lacks a condition": (items[GOOD].fillna("") == "") | (items[BAD].fillna("") == ""),
        "identical members": items[GOOD] == items[BAD],
        "no score": difference.isna(),
        "correct": difference > TIE,
        "wrong": difference < -TIE,
    }
    return items.assign(
        outcome=np.select(list(outcomes.values()), list(outcomes), "tie")
    ).reset_index()


def _evaluate(suite: Suite, regions: pd.DataFrame, mean: bool) -> pd.DataFrame:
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
        else:
            outcomes = [prediction.outcome(surprisals) for prediction in predictions]
            row |= {f"prediction_{n}": outcome for n, outcome in enumerate(outcomes, 1)}
            row["outcome"] = next((o for o in ("wrong", "tie") if o in outcomes), "correct")
            rows.append(
                row | {"difference": min(p.closest(surprisals) for p in predictions) * np.log(2)}
            )
    return pd.DataFrame(rows)


def plot_regions(findings: Findings, regions: pd.DataFrame) -> None:
    titles = regions["paradigm"] + (", " + regions["model"] if "model" in regions else "")
    keys = ["panel", "condition", "region"]
    by_item = regions.assign(panel=titles).dropna().groupby([*keys, "item"], sort=False)
    groups = by_item[["surprisal"]].sum().groupby(keys, sort=False)
    means = pd.DataFrame(
        {"panel": panel, "condition": condition, "region": region}
        | mean_estimate(values.to_numpy()).row()
        for (panel, condition, region), values in groups["surprisal"]
    )
    panels = titles.unique()
    more = f" The first {_SHOWN_PANELS} panels of {len(panels)} are shown." * (
        len(panels) > _SHOWN_PANELS
    )
    findings.figure(
        "regions",
        "lines",
        means[means["panel"].isin(panels[:_SHOWN_PANELS])],
        f"Mean surprisal by region and condition, with 95% t intervals.{more}",
        x="region",
        y="estimate",
        series="condition",
        panel="panel",
        label="surprisal (bits)",
    )
