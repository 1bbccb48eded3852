"""Does a model prefer it? Attested sentences, scored in all four orders."""

from typing import Any

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.lm.tables import total_table, unseen_difference
from syntaxlab.report.numbers import interval, listing, number, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import mean_estimate
from syntaxlab.studies.analyses import paired
from syntaxlab.studies.analyses.reordered import Reordering
from syntaxlab.studies.context import Context
from syntaxlab.studies.languages import LanguageCorpus
from syntaxlab.studies.schema import Preferences

_PAIR_COLUMNS = ["language", "item", "order", "text", "attested", "sentence", "origin", "head"]
_ITEM = ["language", "model", "item", "attested", "sentence", "head"]
_TOO_FEW = "too few items"


class OrderPreferences:
    def __init__(
        self, context: Context, settings: Preferences, languages: list[LanguageCorpus]
    ) -> None:
        assert context.study.structure
        if settings.factors or settings.region or settings.unit:
            raise InputError(
                "`factors`, `region` and `unit` are for stimuli or a template, not reordered pairs."
            )
        self.context, self.settings, self.structure = context, settings, context.study.structure
        self.seed, self.alpha = context.study.seed, context.study.alpha
        self.reorderings = {language.name: Reordering(language) for language in languages}

    def preview(self) -> list[str]:
        cap = self.settings.max_items
        lines = [f"Preferences: up to {cap} items in four orders for each language:"]
        for name, reordering in self.reorderings.items():
            if reordering.language.settings.parser:
                lines.append(f"  {name}: known once the text is parsed")
                continue
            rows, _ = reordering.items(cap, self.seed)
            lines.append(f"  {name}: {len(rows) // 4} items")
            shortest = _shortest_items(pd.DataFrame(rows, columns=_PAIR_COLUMNS))
            lines += [f"    {row.order}: {row.text}" for row in shortest.itertuples()]
        return lines

    def pairs(self) -> tuple[pd.DataFrame, list[tuple[str, str, str, int]]]:
        """The items; and how many matches gave none, by language, reason and attested order."""
        rows, dropped = [], []
        for name, reordering in self.reorderings.items():
            made, left_out = reordering.items(self.settings.max_items, self.seed)
            rows += made
            dropped += [(name, reason, order, n) for (reason, order), n in left_out.items()]
        return pd.DataFrame(rows, columns=_PAIR_COLUMNS), dropped

    def run(self, findings: Findings) -> None:
        pairs, dropped = self.pairs()
        findings.tables["pairs"] = pairs
        for name, reordering in self.reorderings.items():
            findings.made_with("corpora", name, reordering.language.describe())
        findings.section("Does a model prefer it?")
        findings.text(self._definition())
        items = self._score(findings, pairs, dropped)
        penalties = findings.tables["penalties"] = self._penalties(items)
        findings.headlines.append(self._headline(penalties))
        caption = (
            "The penalty in nats: its mean over sentences, 95% bootstrap interval, share of items"
            " above zero, and one-tailed t-test. Items from one sentence are averaged first."
        )
        findings.table("penalties", penalties, caption)
        self._describe_languages(findings, penalties, items)
        self._show_orders(findings, items)
        tested = penalties[penalties["verdict"] != _TOO_FEW]
        by_group = items.merge(tested[["language", "model"]]).groupby(
            ["language", "model"], sort=False
        )
        checks = [
            {"language": n, "model": m} | paired.checks(g, "penalty", "head")
            for (n, m), g in by_group
        ]
        paired.report_checks(findings, checks, "language", f"{self.structure.nodes[0]} lemma")
        paired.plot_against_attributes(findings, self.context, tested, "language")
        findings.section("The reordered pairs")
        shown = _shortest_items(pairs)[["language", "order", "text", "attested"]]
        findings.table(
            "sample_pairs", shown, "The shortest item of each language; all are in pairs.csv."
        )
        losses = pd.DataFrame(dropped, columns=["language", "reason", "order", "count"])
        losses = losses.pivot_table(
            "count", ["language", "reason"], "order", "sum", 0
        ).reset_index()
        findings.table("pairs_dropped", losses, "Matches that gave no item, by attested order.")

    def _definition(self) -> str:
        structure = self.structure
        upper, lower, complement = structure.nodes
        per_token = ", per token" if self.settings.measure == "mean" else ""
        return (
            f"The penalty is log P({structure.rival}) − log P({structure.gap}){per_token}. It is"
            f" the sum of two main effects, one of the order of {upper} and one of the order of"
            f" {lower} and {complement}, so a model with plain word-order preferences shows it"
            " without any constraint on their combination. Read it beside all four orders."
        )

    def _score(self, findings: Findings, pairs: pd.DataFrame, dropped: list[Any]) -> pd.DataFrame:
        """A row for each item and model, with each order's log-probability and the contrasts."""
        structure, scores, noises = self.structure, [], {}
        mean = self.settings.measure == "mean"
        for title, model in paired.each_model(self.context, findings):
            totals = model.totals(pairs["text"])
            scored = pairs.assign(model=title).join(total_table(pairs["text"], totals))
            if mean:
                scored["logprob"] /= scored["tokens"]
            lost = []
            for (language, _), item in scored.groupby(["language", "item"]):
                unseen = unseen_difference(item["text"], totals)
                if reason := "too long" if item["logprob"].isna().any() else unseen:
                    dropped.append((language, f"{reason} for {title}", item["attested"].iloc[0], 1))
                    lost += list(item.index)
            scores.append(scored.drop(lost))
            noises[title] = model.noise(pairs["text"], mean) if len(pairs) else 0.0
        long = pd.concat(scores, ignore_index=True)
        items = long[long["order"] == structure.gap][_ITEM].reset_index(drop=True)
        for order in structure.cells:
            items[order] = long[long["order"] == order]["logprob"].to_numpy(float)
        rival, gap = (
            long[long["order"] == o]["tokens"].to_numpy(int)
            for o in (structure.rival, structure.gap)
        )
        items["token_difference"], items["penalty"] = (
            rival - gap,
            items[structure.rival] - items[structure.gap],
        )
        for name, weights in self._contrasts().items():
            items[name] = sum(weight * items[order] for order, weight in weights.items())
        if any(noises.values()):
            items["within_noise"] = items["penalty"].abs() < 2 * items["model"].map(noises)
        for title, noise in noises.items():
            paired.report_noise(findings, title, noise, items["penalty"][items["model"] == title])
        findings.tables["scores"] = items
        return items

    def _contrasts(self) -> dict[str, dict[str, float]]:
        """Weights on the four orders. The two main effects point from the gap to its rival."""
        structure = self.structure
        upper, lower, complement = structure.nodes
        upper_first, lower_first = structure.cells[structure.rival]
        cells = structure.cells.items()
        return {
            f"{upper} {'first' if upper_first else 'last'}": {
                o: (u == upper_first) - 0.5 for o, (u, _) in cells
            },
            f"{lower if lower_first else complement} first": {
                o: (v == lower_first) - 0.5 for o, (_, v) in cells
            },
            "interaction (harmony)": {o: 1.0 if u == v else -1.0 for o, (u, v) in cells},
        }

    def _penalties(self, items: pd.DataFrame) -> pd.DataFrame:
        rows = []
        for name in self.reorderings:
            for model in self.context.models:
                group = items[(items["language"] == name) & (items["model"] == model.title)]
                sizes = {"n": len(group), "sentences": group["sentence"].nunique()}
                found = paired.summarise(group, "penalty", self.seed)
                found["above_zero"] = (group["penalty"] > 0).mean()
                if sizes["sentences"] < self.settings.min_items:
                    found |= {"low": None, "high": None, "p": None, "verdict": _TOO_FEW}
                else:
                    sides = {"penalty": found["p"], "reverse": 1 - found["p"]}
                    found["verdict"] = next(
                        (s for s, p in sides.items() if p < self.alpha), "unclear"
                    )
                rows.append({"language": name, "model": model.title} | sizes | found)
        return pd.DataFrame(rows)

    def _headline(self, penalties: pd.DataFrame) -> str:
        gap, rival = self.structure.gap, self.structure.rival
        phrases = {
            "penalty": f"prefers {rival} to {gap} in",
            "reverse": f"prefers {gap} to {rival} in",
            "unclear": "has no reliable preference between the two in",
            _TOO_FEW: "has too few items to test in",
        }
        sentences = []
        for title, rows in penalties.groupby("model", sort=False):
            found = (
                (phrase, rows["language"][rows["verdict"] == v]) for v, phrase in phrases.items()
            )
            parts = [f"{phrase} {listing(names)}" for phrase, names in found if len(names)]
            sentences.append(f"{title} {'; '.join(parts)}.")
        return " ".join(sentences)

    def _describe_languages(
        self, findings: Findings, penalties: pd.DataFrame, items: pd.DataFrame
    ) -> None:
        for name, rows in penalties.groupby("language", sort=False):
            sentences = []
            for row in rows.itertuples():
                if row.verdict == _TOO_FEW:
                    sentences.append(
                        f"Too few items to test {row.model}: {row.sentences} sentences, of the "
                        f"{self.settings.min_items} needed."
                    )
                    continue
                group = items[(items["language"] == name) & (items["model"] == row.model)]
                means = group.groupby("sentence")[list(self.structure.cells)].mean().mean()
                sentences.append(
                    f"{row.model} ranks the orders"
                    f" {' > '.join(means.sort_values(ascending=False).index)}, with a penalty of"
                    f" {number(row.mean)} ({interval(row.low, row.high)}, {p_equals(row.p)})."
                )
                if name in self.settings.published:
                    agrees = self.settings.published[name] == (row.verdict == "penalty")
                    reported = (
                        "a penalty" if self.settings.published[name] else "no reliable penalty"
                    )
                    sentences.append(
                        f"This {'agrees with' if agrees else 'differs from'} the published result,"
                        f" {reported}."
                    )
            if loosened := self.reorderings[name].language.settings.loosen:
                changes = (
                    f"{part} is {f'`{text}`' if text else 'left out'}"
                    for part, text in loosened.items()
                )
                sentences.append(
                    "To get enough items, the pattern is looser than for the counts:"
                    f" {listing(changes)}."
                )
            findings.finding(" ".join(sentences), name)

    def _show_orders(self, findings: Findings, items: pd.DataFrame) -> None:
        orders, effects, by_attested = [], [], []
        for (name, title), group in items.groupby(["language", "model"], sort=False):
            place = {"language": name, "model": title}
            means = group.groupby("sentence")[[*self.structure.cells, *self._contrasts()]].mean()
            centre = means[list(self.structure.cells)].mean(axis=1)
            for order in self.structure.cells:
                relative = mean_estimate((means[order] - centre).to_numpy()).row()
                orders.append(place | {"order": order, "logprob": means[order].mean()} | relative)
            effects += [
                place | {"effect": e} | mean_estimate(means[e].to_numpy()).row()
                for e in self._contrasts()
            ]
            for order, part in group.groupby("attested"):
                found = mean_estimate(part.groupby("sentence")["penalty"].mean().to_numpy())
                by_attested.append(place | {"attested": order, "n": len(part)} | found.row())
        facets = {"series": "model", "panel": "language", "zero": True}
        findings.figure(
            "penalties",
            "histograms",
            items[["language", "model", "penalty"]],
            "Shares of items by penalty. The solid line is the mean.",
            x="penalty",
            label="penalty (nats)",
            **facets,
        )
        findings.figure(
            "orders",
            "intervals",
            pd.DataFrame(orders),
            "All four orders, with 95% t intervals.",
            x="estimate",
            y="order",
            label="log-probability, relative to the item's mean (nats)",
            **facets,
        )
        findings.table(
            "order_scores", pd.DataFrame(orders), "Mean log-probability of each order", folded=True
        )
        caption = (
            "The two main effects, which add up to the penalty, and their interaction, with 95% t"
            " intervals."
        )
        findings.table("order_effects", pd.DataFrame(effects), caption)
        findings.table(
            "penalty_by_attested",
            pd.DataFrame(by_attested),
            "The penalty by the order that the sentence was found in.",
        )


def _shortest_items(pairs: pd.DataFrame) -> pd.DataFrame:
    by_length = pairs.sort_values("sentence", key=lambda texts: texts.map(len), kind="stable")
    return pairs.merge(by_length.drop_duplicates("language")[["language", "item"]])
