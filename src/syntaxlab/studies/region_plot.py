"""Surprisal by region and condition, as a figure."""

from collections.abc import Iterable, Sequence

import pandas as pd

from syntaxlab.items.suites import CELL
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import mean_estimate

_SHOWN_PANELS = 12


def plot_regions(findings: Findings, regions: pd.DataFrame) -> None:
    titles = regions["paradigm"] + (", " + regions["model"] if "model" in regions else "")
    # An empty region has no surprisal, which is not a surprisal of zero.
    filled = regions.assign(panel=titles)[regions["tokens"] > 0]
    panels = titles.unique()
    rows, orders = [], {}
    for panel in panels[:_SHOWN_PANELS]:
        part = filled[filled["panel"] == panel]
        sentences = part.groupby(CELL, sort=False)["region"].agg(tuple)
        orders[panel] = merged_order(sentences.unique())
        by_item = part.groupby(["condition", "region", "item"], sort=False)["surprisal"].sum()
        for (condition, region), values in by_item.groupby(["condition", "region"], sort=False):
            place = {"panel": panel, "condition": condition, "region": region}
            rows.append(place | mean_estimate(values.to_numpy()).row())
    caption = "Mean surprisal by region and condition, with 95% t intervals."
    if len(panels) > _SHOWN_PANELS:
        caption += f" The first {_SHOWN_PANELS} panels of {len(panels)} are shown."
    findings.figure(
        "regions",
        "lines",
        pd.DataFrame(rows),
        caption,
        x="region",
        y="estimate",
        series="condition",
        panel="panel",
        label="surprisal (bits)",
        orders=orders,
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
