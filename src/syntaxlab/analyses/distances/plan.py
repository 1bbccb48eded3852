"""The sentences, and all that can be checked before any model is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.distances.design import Design
from syntaxlab.analyses.distances.settings import Distances
from syntaxlab.analyses.distances.variants import ProbeChoice
from syntaxlab.analyses.edited.source import edited_items
from syntaxlab.analyses.predictions.evidence import as_numbers
from syntaxlab.analyses.predictions.plan import Outline
from syntaxlab.errors import InputError, counted, suggest, warn
from syntaxlab.items.filling import tree_of_regions
from syntaxlab.items.items import Items, Tree, item_numbers
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_items
from syntaxlab.items.sources import located
from syntaxlab.items.templates import expand
from syntaxlab.items.words.frequencies import frequencies_from
from syntaxlab.report.numbers import listing
from syntaxlab.sheets.written import making_room
from syntaxlab.trees.sentence import is_punctuation

MEASURES = ("distance", "linear_distance", "subwords")
FREQUENCY = "frequency"
FACTORS = ("pair", "condition")


@dataclass(frozen=True)
class Plan:
    context: Context
    settings: Distances
    items: Items
    design: Design
    probes: ProbeChoice

    @property
    def outline(self) -> Outline:
        table, settings = self.design.table, self.settings
        models = pd.DataFrame({"model": self.context.titles})
        sentences = table.assign(condition=table[settings.condition], unit=table[settings.unit])
        sentences["condition"] = pd.Categorical(sentences["condition"], settings.levels)
        pairs = pd.DataFrame({"pair": pd.Categorical(list(settings.pairs), list(settings.pairs))})
        return Outline([models, pairs, sentences], MEASURES, units=[settings.unit], factors=FACTORS)

    def preview(self) -> list[str]:
        table, settings = self.design.table, self.settings
        sample = table.groupby(settings.condition).sample(2, random_state=self.context.seed)
        pairs = counted(len(settings.pairs), "pair")
        lines = [f"Distances: {len(table):,} sentences × {pairs} for each model, such as:"]
        lines += [f"  {row[settings.condition]}: {row['sentence']}" for _, row in sample.iterrows()]
        if unequal := self.design.unequal_pairs():
            lines.append(f"Warning: the conditions differ in gold distance for {listing(unequal)}.")
        return lines


def plan(context: Context, settings: Distances) -> Plan:
    if not context.stated and not any(p.longer or p.margin for p in settings.pairs.values()):
        raise InputError("Give a pair `longer` for a prediction, or `margin` for a baseline.")
    if edited := edited_items(context):
        items = _usable(edited.items)
    else:
        items = _sheet_items(context, settings) if settings.stimuli else _template_items(context)
    table = _checked_columns(items.table, settings)
    if context.frequencies:
        table = making_room(table, {FREQUENCY} - set(settings.covariates))
        table = table.assign(**{FREQUENCY: _frequencies(context, items, settings)})
        settings = settings.model_copy(update={"covariates": [*settings.covariates, FREQUENCY]})
    _check_replication(table, settings)
    design = Design(table, items.trees, settings)
    return Plan(
        context, settings, items, design, ProbeChoice(context, settings.probe, settings.robustness)
    )


def _frequencies(context: Context, items: Items, settings: Distances) -> list[float]:
    """Of the unit's words, or if it is no region the mean of the sentence's."""
    if FREQUENCY in settings.covariates:
        raise InputError(f"`frequencies` gives the covariate {FREQUENCY}, so rename the items'.")
    source = frequencies_from(list(map(context.find, context.frequencies)))

    @cache
    def mean_of(text: str) -> float:
        if not (shares := source.shares(text)):
            raise InputError(f"{text!r} has no word, and so no frequency.")
        return float(np.log10(shares).mean()) + 9

    spans = (tree.regions.get(settings.unit, (0, None)) for tree in items.trees)
    return [mean_of(t.passage.text[slice(*s)]) for t, s in zip(items.trees, spans, strict=True)]


def _usable(items: Items) -> Items:
    """A sentence counts once, and its words must make one tree without its punctuation."""

    def has_one_root(tree: Tree) -> bool:
        words = tree.passage.words
        roots = [word for word, head in zip(words, tree.heads, strict=True) if head < 0]
        named = [words[number] for number in tree.words.values()]
        return len(roots) == 1 and not any(map(is_punctuation, [*roots, *named]))

    faults = {
        "share a sentence with an earlier one": items.table["sentence"].duplicated(),
        "have several roots, or a mark for a root or a matched word": ~pd.Series(
            map(has_one_root, items.trees)
        ),
    }
    numbers = item_numbers(items.table)
    is_kept = pd.Series(True, numbers.index)
    for reason, rows in faults.items():
        if lost := set(numbers[rows & is_kept]):
            warn(f"[distances] leaves out the items that {reason}: {len(lost):,}.")
            is_kept &= ~numbers.isin(lost)
    return items.only(is_kept)


def _template_items(context: Context) -> Items:
    assert context.template
    expansion = expand(context.template)
    _check_head_names(context.template.heads, expansion.trees)
    return Items(expansion.table, trees=expansion.trees)


def _sheet_items(context: Context, settings: Distances) -> Items:
    layout = Layout(
        [settings.condition],
        settings.regions,
        others=[settings.unit, *settings.random, *settings.covariates],
    )
    items = read_items(located(settings.stimuli, context.find), layout)
    if not items.regions or not all(items.regions):
        raise InputError("[distances] needs stimuli that all have regions, to name words by.")
    trees = [tree_of_regions(regions, settings.heads) for regions in items.regions if regions]
    _check_head_names(settings.heads, trees)
    return Items(items.table, trees=trees, files=items.files)


def _check_head_names(heads: Mapping[str, str], trees: Sequence[Tree]) -> None:
    names = {name for tree in trees for name in tree.regions}
    if unknown := {*heads, *heads.values()} - names:
        name = min(unknown)
        raise InputError(
            f"`heads` names {name!r}, which is not in the sentence. {suggest(name, names)}"
        )


def _checked_columns(table: pd.DataFrame, settings: Distances) -> pd.DataFrame:
    """With the condition as text, and the covariates as numbers."""
    named = [settings.condition, settings.unit, *settings.random, *settings.covariates]
    if unknown := [name for name in [*named, settings.split_by] if name and name not in table]:
        raise InputError(
            f"The sentences have no slot, attribute or column {unknown[0]!r}. "
            f"{suggest(unknown[0], table)}"
        )
    if len(set(named)) < len(named):
        raise InputError(
            "`condition`, `unit`, `random` and `covariates` must all name different things."
        )
    table = table.astype({settings.condition: "str"})
    for name in settings.covariates:
        numbers = as_numbers(table[name])
        if numbers is None or numbers.isna().any():
            raise InputError(f"The covariate {name!r} must be a number in every sentence.")
        table[name] = numbers
    return table


def _check_replication(table: pd.DataFrame, settings: Distances) -> None:
    if set(table[settings.condition]) != set(settings.levels):
        found = ", ".join(map(repr, table[settings.condition].unique()))
        raise InputError(
            f"`levels` must be the two values of {settings.condition}, which has {found}."
        )
    if table.groupby(settings.condition)[settings.unit].nunique().min() < 2:
        raise InputError(
            f"Each condition needs two values of {settings.unit} or more, to replicate it."
        )
    conditions = table.groupby(settings.unit)[settings.condition].nunique()
    if conditions.nunique() > 1:
        raise InputError(
            f"{conditions.idxmax()!r} is in both conditions and {conditions.idxmin()!r} in one."
            f" Put every value of {settings.unit} in both, or each in one."
        )
    if (repeated := table["sentence"].duplicated()).any():
        raise InputError(f"{table['sentence'][repeated].iloc[0]!r} comes twice. Remove one.")
