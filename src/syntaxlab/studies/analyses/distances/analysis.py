"""The steps of the analysis, and the parts of its report that describe the data."""

from typing import Any

import pandas as pd

from syntaxlab.lm.checkpoint import locate
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.probes.apply import distance_drawing
from syntaxlab.probes.gold import Array
from syntaxlab.probes.projection import predict_distances
from syntaxlab.probes.saved import Probe
from syntaxlab.progress import progress
from syntaxlab.report.numbers import listing, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import mean_estimate, permutation_test
from syntaxlab.studies.analyses.distances import effects, robustness
from syntaxlab.studies.analyses.distances.design import Design
from syntaxlab.studies.analyses.distances.models import PairModel, is_testable
from syntaxlab.studies.analyses.distances.objections import Objections
from syntaxlab.studies.analyses.distances.variants import UNTRAINED, ProbeChoice, Variant
from syntaxlab.studies.context import Context
from syntaxlab.studies.schema import Distances
from syntaxlab.trees.drawing import Drawing

_SAVED_COLUMNS = [
    "model",
    "sentence",
    "condition",
    "unit",
    "pair",
    "distance",
    "kept",
    "linear_distance",
    "subwords",
]


class DistancesAnalysis:
    def __init__(self, context: Context, settings: Distances) -> None:
        assert context.study.template
        self.context, self.settings = context, settings
        self.design, self.choice = (
            Design(context.study.template, settings),
            ProbeChoice(context, settings),
        )
        self.probes: dict[str, Probe] = {}
        self.variants: list[dict[str, Any]] = []
        self.attachments: list[pd.DataFrame] = []
        by_condition = self.design.table.groupby(settings.condition)
        self.examples = by_condition.sample(1, random_state=context.study.seed).index
        self.drawings: dict[int, list[tuple[str, Drawing]]] = {row: [] for row in self.examples}

    def preview(self) -> list[str]:
        table, settings = self.design.table, self.settings
        sample = table.groupby(settings.condition).sample(2, random_state=self.context.study.seed)
        lines = [
            f"Distances: {len(table):,} sentences × {len(settings.pairs)} pairs for each model,"
            " such as:"
        ]
        lines += [f"  {row[settings.condition]}: {row['sentence']}" for _, row in sample.iterrows()]
        if unequal := self.design.unequal_pairs():
            lines.append(f"Warning: the conditions differ in gold distance for {listing(unequal)}.")
        return lines

    def run(self, findings: Findings) -> None:
        settings, design, study = self.settings, self.design, self.context.study
        measured = pd.concat(
            [self._measure(model, findings) for model in self.context.models], ignore_index=True
        )
        measured = measured.astype(
            {name: pd.CategoricalDtype(measured[name].unique()) for name in ("model", "pair")}
        )
        measured["kept"] = measured["distance"].notna() & (
            measured["parsed"] | (not settings.filter)
        )
        findings.tables["stimuli"] = design.table
        saved = measured.assign(
            sentence=design.column("sentence", measured),
            distance=measured["distance"].astype("float32"),
        )
        findings.tables["distances"] = saved[_SAVED_COLUMNS]
        models = {}
        with progress("Mixed models", len(settings.pairs), "pairs") as bar:
            for name, kept in measured[measured["kept"]].groupby("pair", observed=True):
                if is_testable(kept["condition"], kept["unit"]):
                    models[name] = PairModel(design, kept)
                bar.update()
        findings.section("Does a model encode it?")
        findings.headlines.append(effects.headline(settings, models, study.alpha))
        effects.report_effects(findings, settings, models, len(self.probes))
        self._show_distances(findings, measured[measured["kept"]])
        self._report_outcomes(findings)
        effects.compare_with_published(findings, settings, models, study.alpha)
        effects.compare_means(findings, settings, _losses(measured, ["pair", "condition"]))
        Objections(design, models, study.alpha, study.seed).report(findings)
        robustness.report(findings, design, measured, self.variants)
        self._report_probes(findings)
        self._report_losses(findings, measured)

    def _measure(self, model: ModelSettings, findings: Findings) -> pd.DataFrame:
        design, device, title = self.design, self.context.device, model.title
        checkpoint = locate(
            model.name,
            model.revision,
            trust_remote_code=self.context.trust_remote_code,
            start=model.start,
        )
        probe = self.probes[title] = self.choice.main(checkpoint)
        findings.made_with("models", title, checkpoint.describe())
        findings.made_with(
            "probes", title, probe.describe() | {"layers": len(probe.layers), "checksum": probe.key}
        )
        variants = self.choice.variants(checkpoint, probe)
        predicted = predict_distances(
            checkpoint, [probe, *(v.probe for v in variants)], design.passages, device
        )
        for variant, distances in zip(variants, predicted.distances[1:], strict=True):
            self._add_variant(title, variant, distances)
        if self.settings.robustness.untrained:
            random, variant = self.choice.untrained(checkpoint, probe)
            self._add_variant(
                title,
                variant,
                predict_distances(random, [variant.probe], design.passages, device).distances[0],
            )
        distances = predicted.distances[0]
        parents = design.trees(distances)
        for row, drawings in self.drawings.items():
            words = design.passages[row].words
            drawings.append(
                (title, distance_drawing(words, parents[row, : len(words)], distances[row]))
            )
        self.attachments += [
            design.attachments(name, parents).assign(model=title) for name in self.settings.outcomes
        ]
        measured = design.measure(distances)
        return measured.assign(model=title, subwords=predicted.subwords[measured["row"]])

    def _add_variant(self, title: str, variant: Variant, distances: Array) -> None:
        measured = self.design.measure(distances).assign(model=title)
        place = {
            "model": title,
            "variant": variant.kind,
            "setting": variant.setting,
            "uuas": variant.probe.scores["uuas"],
        }
        self.variants += robustness.effects(
            self.design, measured, self.settings.filter and variant.kind != UNTRAINED, **place
        )

    def _show_distances(self, findings: Findings, kept: pd.DataFrame) -> None:
        by_unit = kept.groupby(["pair", "condition", "unit", "model"], observed=True)[
            "distance"
        ].mean()
        by_model = pd.DataFrame(
            {"pair": pair, "condition": condition, "model": model}
            | mean_estimate(means.to_numpy()).row()
            for (pair, condition, model), means in by_unit.groupby(
                ["pair", "condition", "model"], observed=True
            )
        )
        roles = {"series": "condition", "panel": "pair", "label": "squared distance"}
        caption = (
            "Mean distance by condition and model, with 95% intervals over the fillers of"
            f" {self.settings.unit}."
        )
        findings.figure(
            "distances_by_model", "intervals", by_model, caption, x="estimate", y="model", **roles
        )
        units = by_unit.groupby(["pair", "condition", "unit"], observed=True).mean().reset_index()
        caption = f"Mean distance for each filler of {self.settings.unit}, over all models."
        findings.figure(
            "distances_by_unit", "intervals", units, caption, x="distance", y="unit", **roles
        )

    def _report_outcomes(self, findings: Findings) -> None:
        if not self.attachments:
            return
        table = pd.concat(self.attachments, ignore_index=True)
        for name, rows in table.groupby("word"):
            means = self.design.unit_means(rows, "is_gold")
            shares = listing(
                f"{means[level].mean():.1%} of {level} sentences" for level in self.settings.levels
            )
            p = permutation_test(means, self.context.study.seed).p
            findings.finding(
                f"The probe attaches {name} to its gold head in {shares} (permutation test over the"
                f" fillers of {self.settings.unit}, {p_equals(p)}). This is an outcome, so it plays"
                " no part in the filter.",
                "Attachment",
            )
        groups = table.groupby(["word", "model", "condition"], observed=True)["attached_to"]
        shares = groups.value_counts(normalize=True).unstack(fill_value=0.0).reset_index()
        findings.table(
            "attachments", shares, "Where the probe attaches each word: shares of sentences."
        )

    def _report_probes(self, findings: Findings) -> None:
        findings.section("The probes")
        chosen = pd.DataFrame(
            {"model": title, "treebank": probe.treebank["name"], "rank": probe.training.rank}
            | probe.scores
            | {f"chain_{name}": value for name, value in probe.baseline.items()}
            | {"sentences_left_out": sum(probe.left_out.values())}
            for title, probe in self.probes.items()
        )
        findings.table(
            "probes",
            chosen,
            "Dev UUAS and distance Spearman of each probe, beside a linear chain's.",
        )
        layers = pd.DataFrame(
            {"model": title} | row for title, probe in self.probes.items() for row in probe.layers
        )
        findings.tables["probe_layers"] = layers
        findings.figure(
            "uuas",
            "lines",
            layers,
            "Dev UUAS by layer. Layer 0 is the embeddings.",
            x="layer",
            y="uuas",
            series="model",
            label="UUAS",
        )
        for row, drawings in self.drawings.items():
            sentence = self.design.filled[row]
            gold = Drawing.from_heads(
                sentence.passage.words, sentence.heads, [""] * len(sentence.heads)
            )
            condition = self.design.table[self.settings.condition][row]
            caption = (
                f"A random {condition} sentence: its gold tree, and each probe's, with squared"
                " distances."
            )
            findings.trees(caption, [("gold", gold), *drawings])

    def _report_losses(self, findings: Findings, measured: pd.DataFrame) -> None:
        findings.section("Method, and what was dropped")
        settings, sizes = self.settings, self.design.table.nunique()
        slots = listing(
            f"{sizes[name]} fillers of {name}" for name in [settings.unit, *settings.random]
        )
        kept = (
            "only if the minimum spanning tree holds every gold edge on the path between its words"
            if settings.filter
            else "whatever the parse"
        )
        findings.text(
            f"The template makes {sizes['sentence']:,} sentences from {slots}. A word's state is"
            " the mean of its subwords' states, and a linear probe trained on dependency trees"
            f" turns the states into squared distances. A pair is kept {kept}. Condition is coded"
            f" {settings.levels[0]} −0.5, {settings.levels[1]} +0.5. The random effects of"
            f" {settings.unit} are always kept, and the others are pruned by likelihood ratio."
        )
        findings.table(
            "dropped", _losses(measured, ["pair", "condition"]), "Pairs kept and dropped."
        )
        by_model = _losses(measured, ["model", "pair", "condition"])
        findings.table("dropped_by_model", by_model, "The same for each model", folded=True)


def _losses(measured: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    unread, kept = measured["distance"].isna(), measured["kept"]
    flags = measured.assign(
        unread=unread, misparsed=~kept & ~unread, distance=measured["distance"].where(kept)
    )
    return flags.groupby(keys, observed=True, as_index=False).agg(
        pairs=("kept", "size"),
        too_long_or_unreadable=("unread", "sum"),
        misparsed=("misparsed", "sum"),
        kept=("kept", "sum"),
        share_kept=("kept", "mean"),
        mean_distance=("distance", "mean"),
    )
