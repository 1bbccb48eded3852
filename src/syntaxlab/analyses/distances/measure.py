"""Each model's distances between the words of every pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from syntaxlab.analyses.analysis import Provenance
from syntaxlab.analyses.distances.plan import Plan
from syntaxlab.analyses.distances.variants import Variant
from syntaxlab.arrays import Array
from syntaxlab.lm.model import Model
from syntaxlab.probes.apply import distance_drawing
from syntaxlab.probes.projection import predict_distances
from syntaxlab.probes.saved import Probe
from syntaxlab.trees.drawing import Drawing


@dataclass(frozen=True)
class Repetition:
    """The same pairs under another probe."""

    variant: Variant
    pairs: pd.DataFrame


@dataclass(frozen=True)
class InModel:
    probe: Probe
    pairs: pd.DataFrame
    repetitions: Sequence[Repetition]
    attachments: Sequence[pd.DataFrame]
    drawings: Mapping[int, Drawing]
    """Of the example sentences, by row."""
    facts: Mapping[str, str | None]


@dataclass(frozen=True)
class Measured:
    pairs: pd.DataFrame
    """A row for each model, pair and sentence. `kept` says if it passes the filter."""
    models: Mapping[str, InModel]
    provenance: Provenance


def measure(plan: Plan) -> Measured:
    models = plan.context.each_model(partial(_in_model, plan))
    checkpoints = {title: model.facts for title, model in models.items()}
    pairs = pd.concat([model.pairs for model in models.values()], ignore_index=True)
    pairs = pairs.astype(
        {name: pd.CategoricalDtype(pairs[name].unique()) for name in ("model", "pair")}
    )
    pairs["kept"] = pairs["distance"].notna() & (pairs["parsed"] | (not plan.settings.filter))
    probes = {
        title: model.probe.describe()
        | {"layers": len(model.probe.layers), "checksum": model.probe.key}
        for title, model in models.items()
    }
    files = plan.items.checksums()
    return Measured(pairs, models, {"models": checkpoints, "probes": probes, "stimuli": files})


def _in_model(plan: Plan, model: Model) -> InModel:
    checkpoint, title = model.checkpoint, model.settings.title
    design, device = plan.design, plan.context.device

    def pairs_in(distances: Array) -> pd.DataFrame:
        return design.measure(distances).assign(model=title)

    probe = plan.probes.main(checkpoint)
    variants = plan.probes.variants(checkpoint, probe)
    probes = [probe, *(variant.probe for variant in variants)]
    predicted = predict_distances(checkpoint, probes, design.passages, device)
    distances, *others = predicted.distances
    repetitions = list(map(Repetition, variants, map(pairs_in, others), strict=True))
    if plan.settings.robustness.untrained:
        random, variant = plan.probes.untrained(checkpoint, probe)
        [found] = predict_distances(random, [variant.probe], design.passages, device).distances
        repetitions.append(Repetition(variant, pairs_in(found)))
    pairs = pairs_in(distances)
    pairs["subwords"] = predicted.subwords[pairs["row"]]
    parents = design.trees(distances)
    attachments = [
        design.attachments(name, parents).assign(model=title) for name in plan.settings.outcomes
    ]
    drawings = _drawings(plan, parents, distances)
    return InModel(probe, pairs, repetitions, attachments, drawings, checkpoint.describe())


def _drawings(plan: Plan, parents: Array, distances: Array) -> dict[int, Drawing]:
    by_condition = plan.design.table.groupby(plan.settings.condition)
    drawings = {}
    for row in by_condition.sample(1, random_state=plan.context.seed).index:
        words = plan.design.passages[row].words
        drawings[row] = distance_drawing(words, parents[row, : len(words)], distances[row])
    return drawings
