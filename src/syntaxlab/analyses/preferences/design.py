"""A study's items, with their factors and units, checked."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.edited.source import edited_items
from syntaxlab.analyses.predictions.evidence import plain_level
from syntaxlab.analyses.predictions.expectation import parse_expectation
from syntaxlab.analyses.predictions.plan import named_columns, picking_columns
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.analyses.preferences.pair_sets import has_condition
from syntaxlab.analyses.preferences.settings import Preferences
from syntaxlab.errors import InputError, suggest, warn
from syntaxlab.items.items import CELL, ITEM, Items, item_numbers, unit_of_items
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_items
from syntaxlab.items.sources import located
from syntaxlab.items.template_items import template_items, unit_column
from syntaxlab.items.templates import expand
from syntaxlab.report.numbers import listing
from syntaxlab.sheets.cells import find_lookalike

_IN_EVIDENCE = {
    "model",
    "logprob",
    "surprisal",
    "tokens",
    "unknown",
    "difference",
    "correct",
    "left_out",
}
# A factor is a column of the tables of pairs, regions, accuracies and means.
_IN_RESULTS = {
    *_IN_EVIDENCE,
    *("good", "bad", "outcome", "unseen", "tested_over", "region", "text", "crossing"),
    *("pairs", "ties", "accuracy", "estimate", "low", "high", "unit", "sentence", *ITEM),
}


def study_items(context: Context, settings: Preferences) -> Items:
    """Their factors are the study's, or else the template's own; or else those columns that the
    predictions pick by and that tell an item's sentences apart."""
    if settings.stimuli:
        layout = Layout(
            list(settings.factors),
            settings.regions,
            settings.separator,
            _picked_by(context),
            settings.units,
        )
        items = read_items(located(settings.stimuli, context.find), layout)
        items.require_items()
        _check_lists(items)
    elif edited := edited_items(context):
        factors = dict.fromkeys([*settings.factors, *edited.items.factors])
        items = replace(edited.items, factors=list(factors))
    else:
        items = _from_template(context, settings)
    named = [*settings.factors, *settings.units, *settings.by]
    if unknown := [name for name in named if name not in items.table]:
        choices = suggest(unknown[0], items.table)
        raise InputError(f"The stimuli have no column {unknown[0]!r}. {choices}")
    _check_names(context, settings, items)
    return items


def _picked_by(context: Context) -> list[str]:
    named = [name for prediction in context.stated for name in picking_columns(prediction)]
    return [name for name in dict.fromkeys(named) if name not in ("model", "sentence", *CELL)]


def _from_template(context: Context, settings: Preferences) -> Items:
    template = context.template
    assert template
    expansion = expand(template)

    def with_factors(factors: list[str]) -> Items:
        is_paired = has_pairs(context, settings, expansion.table, factors)
        return template_items(template, expansion, factors, is_paired)

    factors = list(settings.factors) or [name for name in template.factors if name != "condition"]
    if factors or "condition" in expansion.table:
        return with_factors(factors)
    # Picking some of a slot's many fillers does not make the slot a factor.
    sampled = [name for name in template.slots if expansion.table[name].nunique() > 2]
    named = [name for name in _picked_by(context) if name in expansion.table]
    items = with_factors([name for name in named if name not in sampled])
    return with_factors([name for name in items.factors if not is_between_items(items.table, name)])


def has_pairs(
    context: Context, settings: Preferences, table: pd.DataFrame, factors: Sequence[str]
) -> bool:
    if settings.changed(["good", "bad"]) or not (factors or context.stated):
        return True
    conditions = table["condition"].astype("str") if "condition" in table else []
    return has_condition(conditions, settings.good) and has_condition(conditions, settings.bad)


def is_between_items(table: pd.DataFrame, column: str) -> bool:
    return bool(table.groupby(ITEM, observed=True)[column].nunique().max() == 1)


def _check_lists(items: Items) -> None:
    """A Latin square's lists, read as paradigms, would count each item once for every list."""
    table = items.table
    is_shared = table.groupby("item")["paradigm"].transform("nunique") > 1
    is_repeated = table.duplicated(["item", "condition", *items.factors])
    has_same_conditions = table.groupby("paradigm")["condition"].agg(frozenset).nunique() == 1
    if is_shared.any() and has_same_conditions and not is_repeated.any():
        raise InputError(
            f"Item {table['item'][is_shared.idxmax()]} has some of its conditions in one paradigm "
            "and some in another. If these are the lists of one experiment, put them in one sheet, "
            "or give them all the same value in a column `paradigm`."
        )


def _check_names(context: Context, settings: Preferences, items: Items) -> None:
    named = [name for prediction in context.stated for name in named_columns(prediction)]
    taken = [name for name in named if name in _IN_EVIDENCE and name in items.table]
    taken += [name for name in [*items.factors, *settings.by] if name in _IN_RESULTS]
    if taken:
        raise InputError(f"The results have a column {taken[0]!r} of their own. Rename the items'.")


def levels_of(table: pd.DataFrame, name: str, settings: Preferences) -> list[str]:
    """As the items spell them, in the study's order."""
    found = list(table[name].astype("str").fillna("").unique())
    if "" in found:
        raise InputError(f"Some sentences have no {name}, which is a factor. Fill it in.")
    spelt = {plain_level(level): level for level in found}
    given = list(spelt)
    if isinstance(settings.factors, dict) and name in settings.factors:
        given = list(map(plain_level, settings.factors[name]))
    if sorted(given) != sorted(map(plain_level, found)):
        raise InputError(f"Factor {name} has the levels {listing(found)}, not {listing(given)}.")
    if len(found) < 2:
        raise InputError(f"Factor {name} is always {found[0]!r}, so it compares nothing.")
    return [spelt[level] for level in given]


def units_of(context: Context, settings: Preferences, items: Items) -> list[str]:
    """Those that the study names, and any slot whose fillers are all that replicates something
    compared between items."""
    if not settings.units:
        return list(items.units)
    table = items.table
    for name in settings.units:
        _check_unit(table, name, items.factors)
    compared = [
        name for name in [*items.factors, "condition", *_picked_by(context)] if name in table
    ]
    between = [
        name for name in compared if table[name].nunique() > 1 and is_between_items(table, name)
    ]

    def replicates(slot: str, column: str) -> bool:
        units = unit_of_items(table, unit_column(table, slot))
        return bool(slot != column and table[column].groupby(units).nunique().max() == 1)

    lacking = [c for c in between if not any(replicates(unit, c) for unit in settings.units)]
    carriers = [slot for slot in items.units if any(replicates(slot, c) for c in lacking)]
    return list(dict.fromkeys([*settings.units, *carriers]))


def _check_unit(table: pd.DataFrame, name: str, factors: Sequence[str]) -> None:
    if name in (*factors, "condition"):
        raise InputError(f"{name} is compared, so it cannot also be the `unit`.")
    values = table[name].astype("str").fillna("")
    if (slip := find_lookalike(values)) and slip.is_rarer:
        warn(f"The unit {name} has values that differ only in spelling, and count as two.")
    is_given = values != ""
    has_one = is_given.groupby(item_numbers(table)).transform("any")
    if not has_one.all():
        raise InputError(f"Item {table['item'][has_one.idxmin()]} has no {name}, its unit.")


def check_on_pairs(prediction: Prediction, compared: tuple[str, str]) -> None:
    """A sentence has a score, and a pair has a difference and an outcome."""
    if prediction.formula or (
        prediction.value and prediction.value not in ("difference", "correct")
    ):
        return
    tests = parse_expectation(prediction.expect).difference.tests
    named = [
        value for test in tests if test.column in ("condition", "order") for value in test.values
    ]
    if not prediction.value and not named and not {"condition", "order"} & set(prediction.groups):
        warn(
            f"{' '.join(prediction.expect.split())} averages the scores of good and bad sentences. "
            'To compare pairs, add value = "difference" or "correct"; if it is meant, "logprob".'
        )
    if prediction.value and has_condition(named, compared[1]):
        raise InputError(
            f"{prediction.value} belongs to a whole pair, so leave the condition out of the "
            'brackets. For accuracy above chance, write "[] > 0.5".'
        )
