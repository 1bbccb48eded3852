"""Which regions of each sentence are scored, and surprisal by region."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from syntaxlab.analyses.preferences.settings import as_names
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.items import CELL, Items, Regions
from syntaxlab.report.blocks import Figure
from syntaxlab.stats.units import mean_estimate
from syntaxlab.trees.sentence import Span

_SHOWN_PANELS = 12


def scored_regions(items: Items, region: Any) -> list[list[str]]:
    """For each row, the names that a study's `region` gives it."""
    if not items.regions or not all(items.regions):
        raise InputError("`region` needs stimuli that all have regions.")
    if isinstance(region, dict):
        chosen = _by_level(items.table, region)
    else:
        chosen = [as_names(region)] * len(items.table)
    for row, (names, regions) in enumerate(zip(chosen, items.regions, strict=True)):
        assert regions
        if unknown := [name for name in names if name not in regions.names]:
            raise InputError(
                f"Condition {items.table['condition'][row]!r} has no region {unknown[0]!r}. "
                f"{suggest(unknown[0], regions.names)}"
            )
        if regions.passage.text and not spans_of(regions, names):
            raise InputError(
                f"There is nothing to score in {regions.passage.text!r}, where "
                f"{' and '.join(names) or '`region`'} is empty. Add the region after it, or give "
                "`region` by condition."
            )
    return chosen


def _by_level(table: pd.DataFrame, region: Mapping[str, Any]) -> list[list[str]]:
    column, by_level = "condition", region
    if any(isinstance(value, dict) for value in region.values()):
        if len(region) > 1:
            raise InputError("`region` can depend on one column only. Use `condition`.")
        [(column, by_level)] = region.items()
    if column not in table:
        raise InputError(f"`region` depends on an unknown {column!r}. {suggest(column, table)}")
    levels = table[column].astype("str")
    if unknown := by_level.keys() - set(levels):
        name = min(unknown)
        raise InputError(f"In `region`, {column} is never {name!r}. {suggest(name, levels)}")
    if lacking := set(levels) - by_level.keys():
        raise InputError(f"`region` says nothing of {column} {min(lacking)!r}.")
    return [as_names(by_level[level]) for level in levels]


def spans_of(regions: Regions, names: Sequence[str]) -> list[tuple[Span, str]]:
    """Those of these regions that are not empty."""
    named = zip(regions.passage.spans, regions.names, strict=True)
    return [((start, end), name) for (start, end), name in named if name in names and start < end]


def region_means(regions: pd.DataFrame) -> pd.DataFrame:
    """By panel, condition and region, with regions in their order. The interval is over any
    `tested_over`, or else over items."""
    titles = regions["model"] if "model" in regions else regions["paradigm"]
    if "model" in regions and regions["paradigm"].nunique() > 1:
        titles = regions["paradigm"] + ", " + titles
    # An empty region has no surprisal, which is not a surprisal of zero.
    filled = regions.assign(panel=titles)[regions["tokens"] > 0]
    if "tested_over" not in filled:
        filled = filled.assign(tested_over=filled["item"])
    rows = []
    for panel, part in filled.groupby("panel", sort=False):
        # As one text for each sentence, since grouping into tuples is slow.
        texts = (part["region"] + "\0").groupby([part[key] for key in CELL], sort=False).sum()
        order = merged_order(text.split("\0")[:-1] for text in texts.unique())
        keys = ["condition", "region", "tested_over"]
        by_item = part.groupby([*keys, "item"], sort=False)["surprisal"].sum()
        by_unit = by_item.groupby(keys, sort=False).mean()
        for (condition, region), values in by_unit.groupby(keys[:2], sort=False):
            place = {"panel": panel, "condition": condition, "region": region}
            rows.append(place | {"place": order.index(region)} | mean_estimate(values).row())
    columns = ["panel", "condition", "region", "place", "estimate", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def region_figure(means: pd.DataFrame) -> Figure:
    panels = means["panel"].unique()
    shown = means[means["panel"].isin(panels[:_SHOWN_PANELS])]
    orders = shown.sort_values("place").groupby("panel")["region"].unique()
    caption = "Mean surprisal by region and condition, with 95% t intervals."
    if len(panels) > _SHOWN_PANELS:
        caption += f" The first {_SHOWN_PANELS} panels of {len(panels)} are shown."
    return Figure(
        "regions",
        "lines",
        shown.drop(columns="place"),
        caption,
        label="surprisal (bits)",
        x="region",
        y="estimate",
        series="condition",
        panel="panel",
        orders={panel: list(order) for panel, order in orders.items()},
    )


def merged_order(sentences: Iterable[Sequence[str]]) -> list[str]:
    """All regions, in an order that agrees with each sentence's. Where conditions reorder their
    regions, the first sentence decides."""
    waiting = [list(dict.fromkeys(regions)) for regions in sentences]
    order = []
    while waiting := [regions for regions in waiting if regions]:
        later = {region for regions in waiting for region in regions[1:]}
        ready = [regions[0] for regions in waiting if regions[0] not in later]
        order.append(ready[0] if ready else waiting[0][0])
        waiting = [[region for region in regions if region != order[-1]] for regions in waiting]
    return order
