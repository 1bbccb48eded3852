"""A template's sentences as items in conditions."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from syntaxlab.errors import InputError, suggest
from syntaxlab.items.agreement import form_column, lemma_column
from syntaxlab.items.items import (
    Items,
    Regions,
    joined_levels,
    repeats_an_item,
    unit_of_items,
)
from syntaxlab.items.template_settings import Template
from syntaxlab.items.templates import FRAME, Expansion
from syntaxlab.trees.sentence import Passage

# Two fillers leave one degree of freedom, and are mostly there for balance.
_FILLERS_FOR_A_SAMPLE = 3


def template_items(
    template: Template, expansion: Expansion, factors: Sequence[str], is_paired: bool
) -> Items:
    """An item is all that stays the same when only the factors and `condition` change. If it
    `is_paired`, each item must have several conditions."""
    table = expansion.table
    compared = list(dict.fromkeys([*factors, "condition"] if "condition" in table else factors))
    needed = [*compared, "condition"] if is_paired and not compared else compared
    if missing := [name for name in needed if name not in table]:
        raise InputError(
            f"Template: no slot or frame has the attribute {missing[0]!r}. "
            f"{suggest(missing[0], table)}"
        )
    identity = _identity(template, expansion, compared, is_paired)
    numbers = table.groupby(identity, sort=False).ngroup() + 1 if identity else 1
    table = table.assign(paradigm="template", item=numbers).astype({"item": "str"})
    table = table.astype(dict.fromkeys(compared, "str"))
    if "condition" not in table:
        table["condition"] = joined_levels(table, factors) if factors else "all"
    _check_items(table, compared, identity, is_paired)
    for slot in template.slots:
        is_absent = pd.Series([slot not in tree.regions for tree in expansion.trees])
        for column in {slot, unit_column(table, slot)} - set(compared):
            table[column] = table[column].mask(is_absent, "")
    regions = [
        Regions(list(tree.regions), Passage(tree.passage.text, tuple(tree.regions.values())))
        for tree in expansion.trees
    ]
    items = Items(table, regions, expansion.trees, factors=factors)
    items = items.only(~repeats_an_item(table))  # A frame that lacks a slot comes once a filler.
    return replace(items, units=_sampled_slots(items.table, expansion))


def _identity(
    template: Template, expansion: Expansion, compared: list[str], is_paired: bool
) -> list[str]:
    """The columns that name an item."""
    table = expansion.table
    varying = set(compared)
    identity = [name for name in template.factors if name not in varying]
    for name, attributes in expansion.attributes.items():
        if varying & {name, *attributes, *_governors(template, name)}:
            varying |= {name, form_column(name)}
        identity += [c for c in [name, *attributes] if c in table and c not in varying]
    for name, attributes in expansion.attributes.items():
        must_pair = is_paired and "condition" in attributes
        if name in varying and name in table and not must_pair:
            rivals = table.groupby(identity + compared)[name].nunique().max()
            if rivals > 1:  # Nothing pairs its fillers off, so they vary between items.
                identity.append(name)
    return identity


def _governors(template: Template, name: str) -> list[str | None]:
    if name == FRAME:
        return []
    slot = template.slots[name]
    return [slot.depends_on, *slot.controllers, *slot.except_when]


def _check_items(
    table: pd.DataFrame, compared: list[str], identity: list[str], is_paired: bool
) -> None:
    cell = ["item", *compared]
    if (repeated := table.duplicated(cell, keep=False)).any():
        first = table[repeated].sort_values(cell)["sentence"].iloc[:2]
        raise InputError(
            f"Template: {first.iloc[0]!r} and {first.iloc[1]!r} are the same item in the same "
            "condition. Give fillers that belong together an attribute, such as `lemma`."
        )
    if is_paired and not table.duplicated("item").any():
        raise InputError(
            "Template: no two sentences form an item, since each differs in one of"
            f" {', '.join(identity)}. An attribute of the fillers that are compared must be the"
            " same for those that belong together."
        )


def _sampled_slots(table: pd.DataFrame, expansion: Expansion) -> list[str]:
    slots = [name for name in expansion.attributes if name in table]
    sizes = {name: unit_of_items(table, unit_column(table, name)).nunique() for name in slots}
    return [name for name in slots if sizes[name] >= _FILLERS_FOR_A_SAMPLE]


def unit_column(table: pd.DataFrame, name: str) -> str:
    """All the forms of a filler are one unit."""
    has_forms = lemma_column(name) in table and form_column(name) in table
    return lemma_column(name) if has_forms else name
