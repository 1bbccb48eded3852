"""A template's sentences as items in conditions."""

from collections.abc import Sequence

from syntaxlab.errors import InputError
from syntaxlab.items.suites import Suite, joined_levels, repeats_an_item
from syntaxlab.items.templates import FRAME, Stimuli, Template
from syntaxlab.trees.sentence import Passage


def template_suite(template: Template, stimuli: Stimuli, factors: Sequence[str]) -> Suite:
    """An item is all that stays the same when only the factors change."""
    table, varying, identity = stimuli.table.copy(), set(factors), []
    for name, attributes in stimuli.attributes.items():
        depends_on = template.slots[name].depends_on if name != FRAME else None
        if varying & {name, depends_on, *attributes}:
            varying.add(name)
        identity += [c for c in [name, *attributes] if c in table and c not in varying]
    if missing := [factor for factor in factors if factor not in table]:
        raise InputError(f"Template: no slot or frame has the attribute {missing[0]!r}.")
    numbers = table.groupby(identity, sort=False).ngroup() + 1 if identity else 1
    condition = joined_levels(table, factors)
    table = table.assign(paradigm="template", item=numbers, condition=condition).astype(
        {"item": "str"}
    )
    if (repeated := table.duplicated(["item", "condition"], keep=False)).any():
        first = table[repeated].sort_values(["item", "condition"])["sentence"].iloc[:2]
        raise InputError(
            f"Template: {first.iloc[0]!r} and {first.iloc[1]!r} are the same item in the same "
            "condition. Give fillers that belong together an attribute, such as `lemma`."
        )
    if not table.duplicated("item").any():
        raise InputError(
            "Template: no two sentences form an item, since each differs in one of"
            f" {', '.join(identity)}. An attribute of the fillers that are compared must be the"
            " same for those that belong together."
        )
    table = table[~repeats_an_item(table)]  # A frame that lacks a slot comes once for each filler.
    keys = zip(table["paradigm"], table["item"], table["condition"], strict=True)
    filled = (stimuli.filled[row] for row in table.index)
    regions = [
        (list(f.regions), Passage(f.passage.text, tuple(f.regions.values()))) for f in filled
    ]
    return Suite(table.reset_index(drop=True), dict(zip(keys, regions, strict=True)))
