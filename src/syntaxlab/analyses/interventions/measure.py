"""Each model's log-odds, untouched and under every patch."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.analyses.analysis import Provenance
from syntaxlab.analyses.interventions.methods import Edit, Methods, with_words
from syntaxlab.analyses.interventions.plan import Group, Plan
from syntaxlab.analyses.interventions.preparing import prepared
from syntaxlab.analyses.interventions.settings import TRAINED
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.lm.model import Model
from syntaxlab.probes.directions import Directions, Label
from syntaxlab.probes.saved import Probe

MAPPED, CHOOSING, TRANSFERRED = "mapped", "choosing", "transferred"
_TRAINING = {"rank", "seeds", "steps", "batch", "rate", "condition"}


@dataclass(frozen=True)
class InModel:
    effects: Mapping[str, pd.DataFrame]
    """By use. Each has a label's columns, and `group`, the base's `row`, `log_odds`, `effect` and
    `control`."""
    lost: Counter[tuple[str, str]]
    directions: Directions | None
    probes: Sequence[Probe]
    controls: Sequence[Sequence[str]]
    is_causal: bool
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Measured:
    models: Mapping[str, InModel]
    provenance: Provenance


def measure(plan: Plan) -> Measured:
    models = plan.context.each_model(partial(_in_model, plan))
    probes: dict[str, Any] = {
        f"{title}, layer {probe.layer}": probe.describe()
        for title, found in models.items()
        for probe in found.probes
    }
    inputs: Provenance = {
        "stimuli": plan.pairs.checksums,
        "models": {title: found.facts for title, found in models.items()},
        "intervened_probes": probes,
    }
    return Measured(models, {kind: own for kind, own in inputs.items() if own})


def _in_model(plan: Plan, model: Model) -> InModel:
    groups, lost = prepared(plan, model)
    parts: dict[str, list[pd.DataFrame]] = {MAPPED: [], CHOOSING: [], TRANSFERRED: []}
    trained: list[Edit] = []
    for methods in groups:
        edits = methods.edits()
        if not edits:
            raise InputError(
                f"{model.settings.title} has no site to patch in {methods.group.name}."
            )
        own = [edit for edit in edits if edit.label.method in plan.settings.trained]
        for use, table in _tables(methods, edits, own):
            parts[use].append(table)
        trained += own
    first = groups[0]
    return InModel(
        {use: pd.concat(tables, ignore_index=True) for use, tables in parts.items() if tables},
        lost,
        _directions(plan, model, trained) if trained else None,
        first.probes,
        first.controls,
        model.is_causal,
        model.describe() | {"method": model.method},
    )


def _tables(
    methods: Methods, edits: Sequence[Edit], trained: Sequence[Edit]
) -> Iterator[tuple[str, pd.DataFrame]]:
    plan, group = methods.plan, methods.group
    mapped = _effects(methods, group, group.mapped, edits, with_control=True)
    yield MAPPED, mapped
    if plan.settings.trained:
        yield CHOOSING, _effects(methods, group, group.choosing, edits)
    else:
        yield CHOOSING, mapped[np.isin(mapped["row"] // 2, group.choosing)]
    for other in plan.groups if plan.settings.transfer else ():
        if other is group:
            yield TRANSFERRED, mapped[mapped["method"].isin(TRAINED)]
        else:
            yield TRANSFERRED, _effects(methods, other, other.testing, trained)


def _effects(
    methods: Methods, group: Group, pairs: Array, edits: Sequence[Edit], with_control: bool = False
) -> pd.DataFrame:
    items = methods.plan.twins(pairs)
    patches = [edit.patch for edit in edits]
    odds = methods.intervener.log_odds(items, patches, f"Patching {group.name}")
    effects = odds[..., -1:] - odds[..., :-1]
    controls = np.full_like(effects, np.nan)
    for seed, words in enumerate(methods.controls if with_control else ()):
        name = str(seed + 1)
        own = {n: e.control for n, e in enumerate(edits) if e.control and e.label.seed == name}
        if own:
            swapped = with_words(items, words)
            found = methods.intervener.log_odds(swapped, list(own.values()), "Patching the control")
            controls[..., list(own)] = found[..., -1:] - found[..., :-1]
    pair, side, edit = np.nonzero(~np.isnan(effects))
    labels = pd.DataFrame([own.label for own in edits], columns=Label._fields)
    names = {
        "method": methods.plan.methods,
        "trained_on": methods.plan.sources,
        "seed": methods.plan.seeds,
        "region": methods.plan.regions,
        "group": [own.name for own in methods.plan.groups],
    }
    coded = labels.assign(group=group.name).astype(
        {name: pd.CategoricalDtype(levels) for name, levels in names.items()} | {"layer": "int16"}
    )
    return coded.iloc[edit].assign(
        row=2 * pairs[pair] + side,
        log_odds=odds[pair, side, -1],
        effect=effects[pair, side, edit],
        control=controls[pair, side, edit],
    )


def _directions(plan: Plan, model: Model, edits: Sequence[Edit]) -> Directions:
    known = [n for group in plan.groups for n in (*group.training, *group.choosing)]
    return Directions(
        np.stack([edit.patch.basis for edit in edits]),
        [edit.label for edit in edits],
        sorted({word for unit in plan.units for number in known for word in unit.words[number]}),
        model.checkpoint.describe(),
        plan.settings.model_dump(mode="json", include=_TRAINING) | {"seed": plan.context.seed},
    )
