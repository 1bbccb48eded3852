"""Does a model prefer it? Minimal pairs and factorial designs, from files or a template."""

from pathlib import Path
from typing import Any

import pandas as pd

from syntaxlab.errors import InputError, suggest
from syntaxlab.files import checksum
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_suite
from syntaxlab.items.suites import ITEM, Suite
from syntaxlab.items.template_items import template_suite
from syntaxlab.items.templates import expand
from syntaxlab.report.numbers import listing
from syntaxlab.report.record import Findings
from syntaxlab.studies.analyses import paired
from syntaxlab.studies.analyses.factorial import Factorial
from syntaxlab.studies.context import Context
from syntaxlab.studies.fits import (
    MODELS_FOR_RANDOM_EFFECT,
    cached_fit,
    formula,
    readable_terms,
    with_models,
)
from syntaxlab.studies.pair_sets import PairScores, check_comparison, score_suite
from syntaxlab.studies.region_plot import plot_regions
from syntaxlab.studies.schema import Preferences


class SetPreferences:
    def __init__(self, context: Context, settings: Preferences) -> None:
        self.context, self.settings = context, settings
        self.suite = self._read()
        self.suite.require_items()
        table = self.suite.table
        for name in [*settings.factors, *filter(None, [settings.unit])]:
            if name not in table:
                raise InputError(f"The stimuli have no column {name!r}. {suggest(name, table)}")
        for name, levels in settings.factors.items():
            if set(table[name].astype("str")) != set(levels):
                raise InputError(
                    f"Factor {name} has the levels {listing(table[name].unique())}, not"
                    f" {listing(levels)}."
                )
        for (_, _, condition), (names, _) in self.suite.regions.items() if settings.region else ():
            if settings.region not in names:
                raise InputError(
                    f"Condition {condition!r} has no region {settings.region!r}. "
                    f"{suggest(str(settings.region), names)}"
                )
        if settings.region and len(self.suite.regions) < len(table):
            raise InputError("`region` needs stimuli that all have regions.")
        named = bool({"good", "bad"} & settings.model_fields_set)
        self.compares = named or not settings.factors or bool(self.suite.predictions)
        if self.compares:
            check_comparison(self.suite, settings.good, settings.bad)

    def _read(self) -> Suite:
        template, factors = self.context.study.template, list(self.settings.factors)
        if self.settings.stimuli or not template:
            paths = [Path(self.context.file.find(name)) for name in self.settings.stimuli]
            return read_suite(
                paths, Layout(factors, self.settings.regions, self.settings.separator)
            )
        return template_suite(template, expand(template), factors or ["condition"])

    def preview(self) -> list[str]:
        table = self.suite.table
        items = table.drop_duplicates(ITEM)[ITEM]
        sample = table.merge(items.sample(min(3, len(items)), random_state=self.context.study.seed))
        lines = [f"  {row.condition}: {row.sentence}" for row in sample.itertuples()]
        return [
            f"Preferences: {len(items):,} items, {len(table):,} sentences for each model, such as:",
            *lines,
        ]

    def run(self, findings: Findings) -> None:
        settings = self.settings
        for path in self.suite.files:
            findings.made_with("stimuli", f"{path.parent.name}/{path.name}", checksum(path))
        mean = settings.measure == "mean"
        scores = {
            title: score_suite(
                self.suite, model, settings.good, settings.bad, mean, settings.region
            )
            for title, model in paired.each_model(self.context, findings)
        }
        sentences = findings.tables["scores"] = _stacked(scores, "sentences")
        findings.section("Does a model prefer it?")
        scope = f"the region {settings.region}" if settings.region else "whole sentences"
        findings.text(
            f"Log-probabilities are in nats, {'averaged' if mean else 'summed'} over the tokens of"
            f" {scope}."
        )
        for title, found in scores.items():
            if unknown := found.summary["unknown"]:
                findings.text(f"{title} met {unknown:,} unknown tokens in them; see scores.csv.")
        if self.compares:
            self._accuracy(findings, scores)
        if settings.factors:
            sentences["unseen"] = _unseen(findings, sentences, scores)
            factorial = Factorial(sentences, settings.factors)
            factorial.report(findings, self.context.study.alpha)
            if not self.compares:
                paired.plot_against_attributes(
                    findings, self.context, factorial.effects(), "effect"
                )
        self._regions(findings, _stacked(scores, "regions"))

    def _accuracy(self, findings: Findings, scores: dict[str, PairScores]) -> None:
        items = findings.tables["items"] = _stacked(scores, "items")
        overall = pd.DataFrame(
            {"model": title, "paradigm": "overall"} | s.summary for title, s in scores.items()
        )
        table = _stacked(scores, "paradigms")
        table = (
            pd.concat([table, overall[table.columns]]) if table["paradigm"].nunique() > 1 else table
        )
        findings.headlines.append(
            " ".join(
                f"{row.model} agrees with the prediction on {row.correct:,} of {row.pairs:,} items"
                + (
                    f" ({row.accuracy:.1%}, 95% interval {row.low:.1%} to {row.high:.1%})."
                    if row.pairs
                    else "."
                )
                + (f" On {row.ties:,} it scores what is compared the same." if row.ties else "")
                for row in overall.itertuples()
            )
        )
        findings.table(
            "accuracy", table, "Accuracy, with exact 95% intervals. A tie is never correct."
        )
        findings.figure(
            "accuracy",
            "intervals",
            table,
            "Accuracy by paradigm.",
            x="accuracy",
            y="paradigm",
            series="model",
            label="accuracy",
        )
        is_counted = items["outcome"].isin(["correct", "wrong", "tie"])
        left_out = items[~is_counted].value_counts(["model", "paradigm", "outcome"]).reset_index()
        findings.table("items_left_out", left_out, "Items left out.")
        items = items[is_counted]
        for title, found in scores.items():
            paired.report_noise(
                findings, title, found.noise, items["difference"][items["model"] == title]
            )
        self._binomial_model(findings, items)
        if "good" in items:
            self._differences(findings, items.dropna(subset="good"))

    def _differences(self, findings: Findings, items: pd.DataFrame) -> None:
        items = items.assign(
            sentence=items["good"], token_difference=items["tokens_good"] - items["tokens_bad"]
        )
        unit = self.settings.unit or "sentence"
        items = items.assign(**{unit: items[f"{unit}_good"]}) if unit not in items else items
        rows, checks = [], []
        for (paradigm, title), group in items.groupby(["paradigm", "model"], sort=False):
            place = {"paradigm": paradigm, "model": title}
            rows.append(
                place
                | {"n": len(group)}
                | paired.summarise(group, "difference", self.context.study.seed)
            )
            if group["sentence"].nunique() > 2:
                checks.append(place | paired.checks(group, "difference", unit))
        caption = (
            f"log P({self.settings.good}) − log P({self.settings.bad}): mean, 95% bootstrap"
            " interval and one-tailed t-test. Items that share their first sentence are averaged"
            " first."
        )
        findings.table("differences", pd.DataFrame(rows), caption)
        paired.report_checks(findings, checks, "paradigm", unit)
        if rows:
            paired.plot_against_attributes(findings, self.context, pd.DataFrame(rows), "paradigm")

    def _binomial_model(self, findings: Findings, items: pd.DataFrame) -> None:
        """With one model, an item has one outcome and no variance of its own to estimate."""
        data = paired.grouping_columns(items).assign(
            correct=(items["outcome"] == "correct").astype(float)
        )
        random = {"item": "1"} if data["model"].nunique() > 1 else {}
        random |= (
            {"paradigm": "1"} if data["paradigm"].nunique() >= MODELS_FOR_RANDOM_EFFECT else {}
        )
        if self.settings.unit in items and items[self.settings.unit].nunique() > 1:
            data["unit"], random["unit"] = items[self.settings.unit].astype("str"), "1"
        if not random or data["correct"].nunique() < 2:
            return
        fixed, names = with_models("1", data, random)
        fit = cached_fit(formula(f"correct ~ {fixed}", random), data, binomial=True)
        caption = (
            f"Accuracy in log-odds, by the binomial mixed model {fit.formula}."
            f" {' '.join(fit.notes)}"
        )
        findings.table("accuracy_model", pd.DataFrame(readable_terms(fit, names)), caption)

    def _regions(self, findings: Findings, regions: pd.DataFrame) -> None:
        if regions.empty:
            return
        findings.tables["regions"] = regions
        if crossing := int(regions["crossing"].sum()):
            findings.text(
                f"{crossing:,} regions share a token with another; it counts for the first."
            )
        plot_regions(findings, regions)


def _unseen(findings: Findings, sentences: pd.DataFrame, scores: dict[str, PairScores]) -> Any:
    """Marks the items whose conditions a model cannot tell apart."""
    keys = ["model", *ITEM]
    rows = [(title, *item, why) for title in scores for item, why in scores[title].unseen.items()]
    unseen = pd.DataFrame(rows, columns=[*keys, "reason"])
    findings.table(
        "items_unseen",
        unseen.value_counts(["model", "paradigm", "reason"]).reset_index(),
        "Items left out of the factorial test, since the model cannot see how they differ.",
    )
    return sentences.set_index(keys).index.isin(unseen.set_index(keys).index)


def _stacked(scores: dict[str, PairScores], part: str) -> pd.DataFrame:
    tables = {title: getattr(found, part) for title, found in scores.items()}
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)
