"""The items, their design, and all that can be checked before any model is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.predictions.plan import Outline, named_columns
from syntaxlab.analyses.preferences.pair_sets import check_comparison, has_condition
from syntaxlab.analyses.preferences.regions import scored_regions
from syntaxlab.analyses.preferences.settings import Preferences
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.items import reordered
from syntaxlab.items.items import CELL, ITEM, Items, is_condition, item_numbers
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_items
from syntaxlab.items.reordered import Reordered, Reordering
from syntaxlab.items.sources import located
from syntaxlab.items.template_items import template_items
from syntaxlab.items.templates import expand
from syntaxlab.report.numbers import listing

MEASURES = ("logprob", "surprisal", "tokens")
PAIR_MEASURES = ("difference", "correct")
_SAMPLE_ITEMS = 3


@dataclass(frozen=True)
class Plan:
    context: Context
    settings: Preferences
    source: Items | Sequence[Reordering]
    """Matches become items only once the corpus is read."""
    compared: tuple[str, str] | None
    """The good and the bad condition, if there are pairs."""
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of each factor."""
    units: Sequence[str] = ()
    regions: Sequence[Sequence[str]] = ()
    """For each row, those that are scored; empty for whole sentences."""

    @property
    def reorders(self) -> bool:
        return not isinstance(self.source, Items)

    def reordered(self, reorderings: Sequence[Reordering]) -> Reordered:
        avoided = () if self.settings.compare_attested else self.compared or ()
        return reordered.reordered(reorderings, self.settings.max_items, self.context.seed, avoided)

    @property
    def outline(self) -> Outline:
        models = pd.DataFrame({"model": [model.title for model in self.context.models]})
        measures = MEASURES + PAIR_MEASURES if self.compared else MEASURES
        if isinstance(self.source, Items):
            return Outline([models, with_one_spelling(self.source.table, self.compared)], measures)
        assert self.context.structure
        cells = product([r.language.name for r in self.source], self.context.structure.cells)
        table = pd.DataFrame(cells, columns=["paradigm", "condition"])
        return Outline([models, with_order_names(table)], measures, reordered.COLUMNS)

    def preview(self) -> list[str]:
        if isinstance(self.source, Items):
            return self._preview_items(self.source.table)
        cap = self.settings.max_items
        lines = [f"Preferences: up to {cap} items in four orders for each language:"]
        for reordering in self.source:
            if reordering.language.settings.parser:
                lines.append(f"  {reordering.language.name}: known once the text is parsed")
                continue
            table = self.reordered([reordering]).items.table
            lines.append(f"  {reordering.language.name}: {counted(len(table) // 4, 'item')}")
            lines += [
                f"    {r.condition}: {r.sentence}" for r in shortest_items(table).itertuples()
            ]
        return lines

    def _preview_items(self, table: pd.DataFrame) -> list[str]:
        names = table.drop_duplicates(ITEM)[ITEM]
        chosen = names.sample(min(_SAMPLE_ITEMS, len(names)), random_state=self.context.seed)
        sample = table.merge(chosen)
        sizes = f"{counted(len(names), 'item')}, {counted(len(table), 'sentence')}"
        titles = cell_names(sample, self.source.crossed if isinstance(self.source, Items) else [])
        lines = [f"Preferences: {sizes} for each model, such as:"]
        lines += [
            f"  {title}: {text}" for title, text in zip(titles, sample["sentence"], strict=True)
        ]
        for name, levels in self.levels.items():
            where = "between" if is_between_items(table, name) else "within"
            lines.append(f"  {name} ({', '.join(levels)}) varies {where} items.")
        return [
            *lines,
            f"  Tests are over {listing(map(self.context.labels.plural, self.units or ['item']))}.",
        ]


def plan(context: Context, settings: Preferences) -> Plan | None:
    if not context.models:
        return None
    if not settings.stimuli and not context.template:
        return reordering_plan(context, settings)
    items = _items(context, settings)
    items.require_items()
    table = items.table
    factors = list(settings.factors) or list(items.factors)
    if unknown := [name for name in [*factors, *settings.units] if name not in table]:
        raise InputError(f"The stimuli have no column {unknown[0]!r}. {suggest(unknown[0], table)}")
    compared = None
    if items.formulas or _has_pairs(context, settings, table, factors):
        check_comparison(items, settings.good, settings.bad)
        compared = (settings.good, settings.bad)
    levels = {name: _levels(table, name, settings) for name in factors}
    _check_units(table, settings.units, factors)
    regions = scored_regions(items, settings.region) if settings.region else []
    if regions and items.formulas:
        raise InputError("A SyntaxGym suite's formulas name their own regions. Remove `region`.")
    return Plan(context, settings, items, compared, levels, settings.units or items.units, regions)


def reordering_plan(context: Context, settings: Preferences) -> Plan:
    assert context.structure
    reorderings = [Reordering(language) for language in context.languages]
    return Plan(context, settings, reorderings, (context.structure.rival, context.structure.gap))


def _items(context: Context, settings: Preferences) -> Items:
    """Without `factors`, they are the template's own; or for want of a `condition`, the columns
    that the predictions name."""
    factors = list(settings.factors)
    named = [name for prediction in context.stated for name in named_columns(prediction)]
    implied = [name for name in dict.fromkeys(named) if name not in ("model", "sentence", *CELL)]
    if settings.stimuli:
        sources = located(settings.stimuli, context.find)
        return read_items(sources, Layout(factors, settings.regions, settings.separator, implied))
    assert context.template
    expansion = expand(context.template)
    factors = factors or [name for name in context.template.factors if name != "condition"]
    if not factors and "condition" not in expansion.table:
        factors = [name for name in implied if name in expansion.table]
    is_paired = _has_pairs(context, settings, expansion.table, factors)
    return template_items(context.template, expansion, factors, is_paired)


def _has_pairs(
    context: Context, settings: Preferences, table: pd.DataFrame, factors: Sequence[str]
) -> bool:
    if settings.changed(["good", "bad"]) or not (factors or context.stated):
        return True
    conditions = table["condition"].astype("str") if "condition" in table else []
    return has_condition(conditions, settings.good) and has_condition(conditions, settings.bad)


def _levels(table: pd.DataFrame, name: str, settings: Preferences) -> list[str]:
    found = list(table[name].astype("str").fillna("").unique())
    given = found
    if isinstance(settings.factors, dict) and name in settings.factors:
        given = list(map(str, settings.factors[name]))
    if sorted(given) != sorted(found):
        raise InputError(f"Factor {name} has the levels {listing(found)}, not {listing(given)}.")
    if "" in found:
        raise InputError(f"Some sentences have no {name}, which is a factor. Fill it in.")
    if len(found) < 2:
        raise InputError(f"Factor {name} is always {found[0]!r}, so it compares nothing.")
    return given


def _check_units(table: pd.DataFrame, units: Sequence[str], factors: Sequence[str]) -> None:
    for name in units:
        if name in (*factors, "condition"):
            raise InputError(f"{name} is compared, so it cannot also be the `unit`.")
        is_given = table[name].astype("str").fillna("") != ""
        if not (has_one := is_given.groupby(item_numbers(table)).transform("any")).all():
            raise InputError(f"Item {table['item'][has_one.idxmin()]} has no {name}, its unit.")


def is_between_items(table: pd.DataFrame, factor: str) -> bool:
    return bool(table.groupby(ITEM, observed=True)[factor].nunique().max() == 1)


def with_one_spelling(table: pd.DataFrame, compared: tuple[str, str] | None) -> pd.DataFrame:
    """One file's "grammatical" is another's "good"."""
    conditions = table["condition"]
    for name in compared or ():
        is_named = is_condition(conditions, name)
        if conditions[is_named].nunique() > 1:
            conditions = conditions.mask(is_named, name)
    return table.assign(condition=conditions)


def with_order_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(language=table["paradigm"], order=table["condition"])


def cell_names(table: pd.DataFrame, crossed: Sequence[str]) -> list[str]:
    return [", ".join(levels) for levels in table[[*crossed, "condition"]].astype("str").to_numpy()]


def shortest_items(table: pd.DataFrame) -> pd.DataFrame:
    """One of each paradigm, under the table's own index."""
    by_length = table.sort_values("source", key=lambda texts: texts.map(len), kind="stable")
    numbers = item_numbers(table)
    return table[numbers.isin(numbers[by_length.drop_duplicates("paradigm").index])]
