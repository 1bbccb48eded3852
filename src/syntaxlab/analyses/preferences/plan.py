"""The items, their design, and all that can be checked before any model is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.predictions.plan import Outline
from syntaxlab.analyses.preferences.design import (
    check_on_pairs,
    has_pairs,
    is_between_items,
    levels_of,
    study_items,
    units_of,
)
from syntaxlab.analyses.preferences.pair_sets import check_comparison
from syntaxlab.analyses.preferences.regions import scored_regions
from syntaxlab.analyses.preferences.settings import Preferences
from syntaxlab.errors import InputError, counted
from syntaxlab.items import reordered
from syntaxlab.items.items import ITEM, Items, is_condition, item_numbers
from syntaxlab.items.reordered import Reordered, Reordering
from syntaxlab.report.numbers import listing

MEASURES = ("logprob", "surprisal", "tokens")
PAIR_MEASURES = ("difference", "correct")
_SAMPLE_ITEMS = 3
_MOST_SENTENCES = 36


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
        models = pd.DataFrame({"model": self.context.titles})
        measures = MEASURES + PAIR_MEASURES if self.compared else MEASURES
        outline = Outline([], measures, units=self.settings.units, factors=list(self.levels))
        if self.compared:
            outline = replace(outline, check=partial(check_on_pairs, compared=self.compared))
        if isinstance(self.source, Items):
            table = with_levels(with_one_spelling(self.source.table, self.compared), self.levels)
            return replace(outline, tables=[models, table])
        assert self.context.structure
        cells = product([r.language.name for r in self.source], self.context.structure.cells)
        table = with_order_names(pd.DataFrame(cells, columns=["paradigm", "condition"]))
        return replace(
            outline, tables=[models, table], unknown=reordered.COLUMNS, has_attested=True
        )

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
        sample = table.merge(chosen).head(_MOST_SENTENCES)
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
    if not (settings.stimuli or context.edited or context.template):
        return reordering_plan(context, settings)
    items = study_items(context, settings)
    compared = None
    if items.formulas or has_pairs(context, settings, items.table, items.factors):
        check_comparison(items, settings.good, settings.bad)
        compared = (settings.good, settings.bad)
    elif settings.by:
        raise InputError("`by` gives accuracy, which needs a good and a bad condition.")
    levels = {name: levels_of(items.table, name, settings) for name in items.factors}
    units = units_of(context, settings, items)
    regions = scored_regions(items, settings.region) if settings.region else []
    if regions and items.formulas:
        raise InputError("A SyntaxGym suite's formulas name their own regions. Remove `region`.")
    return Plan(context, settings, items, compared, levels, units, regions)


def reordering_plan(context: Context, settings: Preferences) -> Plan:
    assert context.structure
    reorderings = [Reordering(language) for language in context.languages]
    return Plan(context, settings, reorderings, (context.structure.rival, context.structure.gap))


def with_one_spelling(table: pd.DataFrame, compared: tuple[str, str] | None) -> pd.DataFrame:
    """One file's "grammatical" is another's "good"."""
    conditions = table["condition"]
    for name in compared or ():
        is_named = is_condition(conditions, name)
        if conditions[is_named].nunique() > 1:
            conditions = conditions.mask(is_named, name)
    return table.assign(condition=conditions)


def with_levels(table: pd.DataFrame, levels: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    ordered = {name: pd.Categorical(table[name].astype("str"), own) for name, own in levels.items()}
    return table.assign(**ordered)


def with_order_names(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(language=table["paradigm"], order=table["condition"])


def cell_names(table: pd.DataFrame, crossed: Sequence[str]) -> list[str]:
    return [", ".join(levels) for levels in table[[*crossed, "condition"]].astype("str").to_numpy()]


def shortest_items(table: pd.DataFrame) -> pd.DataFrame:
    """One of each paradigm, under the table's own index."""
    by_length = table.sort_values("source", key=lambda texts: texts.map(len), kind="stable")
    numbers = item_numbers(table)
    return table[numbers.isin(numbers[by_length.drop_duplicates("paradigm").index])]
