"""Items from any source, as pairs that differ in their context and in their continuation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.edited.source import edited_items
from syntaxlab.analyses.interventions.settings import Interventions
from syntaxlab.analyses.predictions.evidence import plain_level
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.items import CELL, ITEM, Items, Regions
from syntaxlab.items.layouts import Layout
from syntaxlab.items.reading import read_items
from syntaxlab.items.sources import located
from syntaxlab.items.template_items import template_items
from syntaxlab.items.templates import expand
from syntaxlab.lm.interventions.frames import Frame, Twins
from syntaxlab.report.numbers import listing

LONE = "lacks a condition"
NO_CONTINUATION = "lacks the continuation"
SAME_CONTINUATION = "has one continuation in both conditions"
SAME_CONTEXT = "differs only in its continuation"
REPEAT = "repeats an earlier item"


@dataclass(frozen=True)
class Paired:
    rows: pd.DataFrame
    """Rows 2n and 2n + 1 are the sides of pair n."""
    twins: Sequence[Twins]
    groups: Sequence[str]
    """Each pair's value of `by`."""
    levels: tuple[str, str]
    factors: Sequence[str]
    """Other than the one that is exchanged."""
    left_out: Counter[tuple[str, str]]
    """Items, by group and reason."""
    checksums: dict[str, str]


def paired(context: Context, settings: Interventions) -> Paired:
    items = _chosen(_source(context, settings), settings)
    table = items.table
    levels = _levels(table, settings)
    factors = [name for name in items.factors if name not in (settings.condition, "condition")]
    sides = table[table[settings.condition].astype("str").isin(levels)]
    _check_once(sides, [*ITEM, *factors], settings)
    is_second = (table[settings.condition].astype("str") == levels[1]).to_numpy()
    members = [
        sorted(sides.index[places], key=is_second.__getitem__)
        for places in sides.groupby([*ITEM, *factors], sort=False, dropna=False).indices.values()
    ]
    members.sort(key=min)
    regions = [_regions(own) for own in items.regions]
    whole = [(regions[own[0]], regions[own[1]]) for own in members if len(own) == 2]
    continuation = _continuation(whole, settings)
    groups = table[settings.by].astype("str").fillna("").tolist()
    left_out = Counter[tuple[str, str]]()
    rows, twins, seen = [], [], set[tuple[str, ...]]()
    for own in members:
        frames = [regions[row]._replace(continuation=continuation) for row in own]
        key = (groups[own[0]], *(frame.text for frame in frames))
        if reason := _fault(frames) or (REPEAT if key in seen else None):
            left_out[key[0], reason] += 1
            continue
        seen.add(key)
        rows += own
        twins.append((frames[0], frames[1]))
    row_groups = [groups[row] for row in rows]
    _check_some(set(row_groups), left_out, continuation)
    _check_groups(row_groups, settings.by)
    chosen = table.loc[rows].reset_index(drop=True)
    return Paired(chosen, twins, row_groups[::2], levels, factors, left_out, items.checksums())


def _source(context: Context, settings: Interventions) -> Items:
    named = [settings.condition, *settings.factors, *settings.only]
    factors = [name for name in dict.fromkeys(named) if name not in CELL]
    if settings.stimuli:
        others = [*settings.unit, settings.by]
        layout = Layout(factors, settings.regions, settings.separator, others=others)
        items = read_items(located(settings.stimuli, context.find), layout)
        items.require_items()
        return items
    if edited := edited_items(context):
        return edited.items
    template = settings.template or context.template
    assert template
    crossed = dict.fromkeys([settings.condition, *template.factors])
    compared = [name for name in crossed if name != "condition"]
    return template_items(template, expand(template), compared, is_paired=True)


def _chosen(items: Items, settings: Interventions) -> Items:
    if not items.regions or not all(items.regions):
        raise InputError(
            "Interventions need sentences in regions: a row for each item, condition and region; "
            "or a column for each region, named with --regions (in a study, `regions`)."
        )
    for name in [settings.condition, settings.by, *settings.only]:
        if name not in items.table:
            raise InputError(f"The items have no column {name!r}. {suggest(name, items.table)}")
    for name, value in settings.only.items():
        values = items.table[name].map(plain_level)
        if not (values == plain_level(value)).any():
            raise InputError(f"{name} is never {value!r}. {suggest(str(value), values.unique())}")
        items = items.only(values == plain_level(value))
    return replace(items, table=items.table.reset_index(drop=True))


def _levels(table: pd.DataFrame, settings: Interventions) -> tuple[str, str]:
    found = list(table[settings.condition].astype("str").dropna().unique())
    if unknown := [level for level in settings.levels or () if level not in found]:
        raise InputError(
            f"{settings.condition} is never {unknown[0]!r}. {suggest(unknown[0], found)}"
        )
    if not settings.levels and len(found) != 2:
        raise InputError(
            f"An intervention exchanges two conditions, and {settings.condition} has "
            f"{listing(found[:10])}. Name two as `levels`, or another column as `condition`."
        )
    return settings.levels or (found[0], found[1])


def _check_once(sides: pd.DataFrame, key: list[str], settings: Interventions) -> None:
    is_repeated = sides.duplicated([*key, settings.condition], keep=False)
    if is_repeated.any():
        rows = sides[is_repeated].sort_values([*key, settings.condition])
        raise InputError(
            f"{rows['sentence'].iloc[0]!r} and {rows['sentence'].iloc[1]!r} are one item with the "
            f"same {settings.condition}. Keep those with the right continuation, as in "
            'only = {condition = "good"}.'
        )


def _check_groups(row_groups: list[str], by: str) -> None:
    if "" in row_groups or row_groups[::2] != row_groups[1::2]:
        raise InputError(f"To measure items apart by {by}, each must have just one value of it.")


def _regions(regions: Regions | None) -> Frame:
    assert regions
    spans = dict(zip(regions.names, regions.passage.spans, strict=True))
    return Frame(regions.passage.text, spans, "")


def text_of(frame: Frame, region: str) -> str:
    return frame.text[slice(*frame.regions.get(region, (0, 0)))].strip()


def region_names(items: Sequence[Twins]) -> list[str]:
    """In an order that suits every sentence, if there is one."""
    names: list[str] = []
    for own in dict.fromkeys(tuple(frame.regions) for twins in items for frame in twins):
        place = 0
        for name in own:
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
    return names


def differing_regions(items: Sequence[Twins]) -> list[str]:
    """Between the conditions, in at least half of the items that have them."""

    def differs(name: str) -> bool:
        texts = [(text_of(one, name), text_of(other, name)) for one, other in items]
        filled = [one != other for one, other in texts if one or other]
        return any(filled) and 2 * sum(filled) >= len(filled)

    return list(filter(differs, region_names(items)))


def _continuation(items: Sequence[Twins], settings: Interventions) -> str:
    names = region_names(items)
    if settings.continuation:
        if settings.continuation not in names:
            advice = suggest(settings.continuation, names)
            raise InputError(f"The items have no region {settings.continuation!r}. {advice}")
        return settings.continuation
    differing = differing_regions(items)
    if not differing:
        raise InputError(
            "No region differs between the conditions of most items. Give both the same `item`, "
            "or name the `continuation`."
        )
    return differing[-1]


def _fault(frames: Sequence[Frame]) -> str | None:
    if len(frames) != 2:
        return LONE
    one, other = (text_of(frame, frame.continuation) for frame in frames)
    if not one or not other:
        return NO_CONTINUATION
    if one == other:
        return SAME_CONTINUATION
    return SAME_CONTEXT if frames[0].context == frames[1].context else None


def _check_some(groups: set[str], left_out: Counter[tuple[str, str]], region: str) -> None:
    for (group, reason), _ in left_out.most_common():
        if group not in groups:
            raise InputError(
                f"With {region} as the continuation, no item of {group} can be used: the typical "
                f"one {reason}. Each condition needs its own context and its own right "
                "continuation, as in “The key | is” and “The keys | are”."
            )
