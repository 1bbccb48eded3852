"""The pairs, their parts, and all that can be checked before any model is loaded."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.interventions.pairing import Paired, paired, region_names
from syntaxlab.analyses.interventions.settings import (
    BEST,
    MAP,
    OF_THE_PROBE,
    TRANSFER,
    Interventions,
)
from syntaxlab.analyses.interventions.splitting import (
    HELD_OUT,
    KNOWN,
    Unit,
    sides_of,
    units_of,
    uses_any,
)
from syntaxlab.analyses.predictions.expectation import parse_expectation
from syntaxlab.analyses.predictions.plan import Outline, named_columns
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.files import read_json
from syntaxlab.lm.checkpoint import locate
from syntaxlab.lm.interventions.architectures import blocks_of
from syntaxlab.lm.interventions.frames import Twins
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.probes.directions import Directions, load_directions
from syntaxlab.probes.saved import Probe, load_probe
from syntaxlab.report.numbers import listing

MEASURES = ("effect", "flipped", "correct", "log_odds")
OF_THE_CONTROL = ("control", "selectivity")
OWN_COLUMNS = ("model", "method", "trained_on", "seed", "layer", "region", "site", "best", "pair")
MIXES = "has both training words and held-out words"
SPARE = "not in the sample"
SEEN = "has a word that the directions were trained on"
_FEWEST_KNOWN, _FEWEST_TESTED = 4, 2
_MOST_TRAINING, _MOST_CHOOSING = 200, 50


@dataclass(frozen=True)
class Group:
    """The numbers of its pairs, by their use."""

    name: str
    training: Array
    choosing: Array
    """Those that choose the best site."""
    testing: Array
    """Those that it is then tested on."""
    mapped: Array
    """Those whose effects are reported: the testing ones, or all if nothing is trained."""


@dataclass(frozen=True)
class Plan:
    context: Context
    settings: Interventions
    pairs: Paired
    units: Sequence[Unit]
    groups: Sequence[Group]
    regions: Sequence[str]
    """Those to patch, where a model can."""
    left_out: Counter[tuple[str, str]]
    probe: Probe | None
    saved: Directions | None

    def twins(self, numbers: Array) -> list[Twins]:
        return [self.pairs.twins[number] for number in numbers]

    @property
    def methods(self) -> list[str]:
        own = [OF_THE_PROBE if name == "probe" else [name] for name in self.settings.methods]
        saved = [label.method for label in self.saved.labels] if self.saved else []
        return list(dict.fromkeys([*(name for names in own for name in names), *saved]))

    @property
    def sources(self) -> list[str]:
        """What a direction may have been trained on."""
        saved = [label.trained_on for label in self.saved.labels] if self.saved else []
        return list(dict.fromkeys([*(group.name for group in self.groups), *saved]))

    @property
    def seeds(self) -> list[str]:
        saved = [label.seed for label in self.saved.labels] if self.saved else []
        return list(dict.fromkeys(["", *map(str, range(1, self.settings.seeds + 1)), *saved]))

    @property
    def has_control(self) -> bool:
        return bool(self.settings.control and "das" in self.settings.methods)

    @property
    def outline(self) -> Mapping[str, Outline]:
        columns: dict[str, Sequence[object]] = {
            "model": self.context.titles,
            "method": self.methods,
            "region": self.regions,
            "trained_on": self.sources,
        }
        if self.settings.layers and "probe" not in self.settings.methods:
            columns["layer"] = self.settings.layers
        tables = [pd.DataFrame({name: values}) for name, values in columns.items()]
        outline = Outline(
            [*tables, self.pairs.rows.drop(columns=[*OWN_COLUMNS, *MEASURES], errors="ignore")],
            MEASURES + OF_THE_CONTROL * self.has_control,
            unknown=["layer", "seed"],
            units=self.settings.unit,
            check=partial(_check_one_method, methods=self.methods),
        )
        transfer = replace(
            outline,
            measures=MEASURES,
            unknown=[*outline.unknown, "best"],
            check=partial(_check_one_method, methods=self.settings.trained),
        )
        return {MAP: outline, BEST: outline, TRANSFER: transfer}

    def preview(self) -> list[str]:
        lines = [f"Interventions: {listing(self.methods)}, at {listing(self.regions)}."]
        for group in self.groups:
            trained = f", {len(group.training):,} trained on" if len(group.training) else ""
            lines.append(f"  {group.name}: {counted(len(group.mapped), 'item')} tested{trained}")
            for level, frame in zip(self.pairs.levels, self.twins(group.mapped)[0], strict=True):
                before, after = frame.context
                lines.append(f"    {level}: {before} [{frame.answer.strip()}]{after}")
        return [*lines, f"  {self.design}"]

    @property
    def units_in_words(self) -> str:
        """The item, which comes last, is named only if there is no other unit."""
        named = self.units[:-1] or self.units
        return listing(self.context.labels.plural(unit.name) for unit in named)

    @property
    def design(self) -> str:
        units = self.units_in_words
        continuation = self.context.labels(self.pairs.twins[0][0].continuation)
        return f"“{continuation}” is predicted. The units, which are held out, are {units}."


def plan(
    context: Context,
    settings: Interventions,
    probe: Probe | None = None,
    saved: Directions | None = None,
) -> Plan | None:
    """`probe` and `saved` stand in for the files that the settings can name."""
    if not settings.methods and not (settings.directions or saved):
        return None
    if isinstance(settings.probe, str):
        probe = load_probe(context.find(settings.probe))
    if settings.directions:
        saved = load_directions(context.find(settings.directions))
    pairs = paired(context, settings)
    _check_names(context, settings, pairs)
    regions = _regions(pairs, settings)
    units = units_of(pairs, settings.unit)
    left_out = pairs.left_out.copy()
    groups = _groups(context, settings, pairs, units, set(saved.words if saved else ()), left_out)
    if settings.transfer and len(groups) < 2:
        raise InputError(f"`transfer` needs several values of {settings.by}. Set `by`.")
    for model in context.models:
        _check_model(model, model.title in context.loaded)
    return Plan(context, settings, pairs, units, groups, regions, left_out, probe, saved)


def _check_model(model: ModelSettings, is_loaded: bool) -> None:
    if model.endpoint or model.dtype != "float32":
        raise InputError(f"Interventions run {model.title} locally, and in float32.")
    if not is_loaded and (folder := locate(model.name, model.revision, weights=False).folder):
        blocks_of(read_json(folder / "config.json").get("model_type"), model.title)


def _check_names(context: Context, settings: Interventions, pairs: Paired) -> None:
    results = {*OWN_COLUMNS, *MEASURES, *OF_THE_CONTROL}
    named = [name for own in context.stated for name in named_columns(own) if name in pairs.rows]
    shown = [settings.by, settings.condition, *pairs.factors]
    taken = results.intersection(named) | (results | {"low", "high", "items"}).intersection(shown)
    if taken:
        raise InputError(
            f"The results have a column {min(taken)!r} of their own. Rename the items'."
        )


def _regions(pairs: Paired, settings: Interventions) -> list[str]:
    names = region_names(pairs.twins)
    if unknown := [name for name in settings.at if name not in names]:
        raise InputError(f"The items have no region {unknown[0]!r}. {suggest(unknown[0], names)}")
    return [name for name in names if name in settings.at or not settings.at]


def _groups(
    context: Context,
    settings: Interventions,
    pairs: Paired,
    units: Sequence[Unit],
    seen: set[str],
    left_out: Counter[tuple[str, str]],
) -> list[Group]:
    names = np.array(pairs.groups, object)
    rng = np.random.default_rng(context.seed)
    sides = sides_of(units, pairs.groups, rng)
    is_new = ~uses_any(pairs, units, seen)
    shuffled = rng.permutation(len(names))
    groups = []
    for name in dict.fromkeys(names):
        everything = shuffled[names[shuffled] == name]
        own = everything[is_new[everything]]
        if not len(own):
            raise InputError(f"Every item of {name} {SEEN}. Test them on other words.")
        group = (_with_training if settings.trained else _untrained)(name, own, sides, settings)
        usable = own[np.isin(sides[own], [KNOWN, HELD_OUT])] if settings.trained else own
        used = {*group.training, *group.choosing, *group.mapped}
        left_out[name, SEEN] += len(everything) - len(own)
        left_out[name, MIXES] += len(own) - len(usable)
        left_out[name, SPARE] += len(usable) - len(used)
        groups.append(group)
    return groups


def _untrained(name: str, shuffled: Array, sides: Array, settings: Interventions) -> Group:
    mapped = np.sort(shuffled[: settings.max_items])
    choosing, testing = (mapped[sides[mapped] == side] for side in (KNOWN, HELD_OUT))
    return Group(name, mapped[:0], choosing, testing, mapped)


def _with_training(name: str, shuffled: Array, sides: Array, settings: Interventions) -> Group:
    known, held_out = (shuffled[sides[shuffled] == side] for side in (KNOWN, HELD_OUT))
    if len(known) < _FEWEST_KNOWN or len(held_out) < _FEWEST_TESTED:
        raise InputError(
            f"With no word on both sides, {name} has {counted(len(known), 'item')} to train on and "
            f"{len(held_out)} to test, and needs {_FEWEST_KNOWN} and {_FEWEST_TESTED}. Add items "
            "with other words, or name fewer regions as `unit`."
        )
    choosing, rest = np.split(known, [min(len(known) // 4, _MOST_CHOOSING)])
    training = rest[: max(_MOST_TRAINING, settings.steps * settings.batch // 2)]
    testing = np.sort(held_out[: settings.max_items])
    return Group(name, training, np.sort(choosing), testing, testing)


def _check_one_method(prediction: Prediction, methods: Sequence[str]) -> None:
    picks = parse_expectation(prediction.expect).difference.weights
    is_named = all(any(test.column == "method" for test in pick) for pick in picks)
    if len(methods) > 1 and not is_named and "method" not in prediction.groups:
        raise InputError(
            f"it would average {listing(methods)}. Name a method in each bracket, or add "
            'by = "method".'
        )
