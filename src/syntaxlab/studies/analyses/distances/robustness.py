"""The effect under other choices of filter, probe and weights."""

from typing import Any

import pandas as pd

from syntaxlab.report.numbers import interval, listing, number
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import difference
from syntaxlab.studies.analyses.distances.design import Design
from syntaxlab.studies.analyses.distances.models import is_testable
from syntaxlab.studies.analyses.distances.variants import SPEARMAN, UNTRAINED

ALL_MODELS = "all models"
FILTER_ON, FILTER_OFF = "filter on", "filter off"
_TOPICS = {
    "seed": "Probe seeds",
    "rank": "Probe ranks",
    "layer": "Layers",
    SPEARMAN: "Choice of layer",
    UNTRAINED: "Untrained weights",
}


def effects(
    design: Design, measured: pd.DataFrame, filtered: bool, **place: Any
) -> list[dict[str, Any]]:
    """Each pair's effect, from the units' means."""
    rows = []
    for name, part in measured.dropna(subset="distance").groupby("pair", sort=False, observed=True):
        kept = part[part["parsed"]] if filtered else part
        found = dict.fromkeys(["estimate", "low", "high"], float("nan"))
        if is_testable(kept["condition"], kept["unit"]):
            found = difference(design.unit_means(kept)).row()
        rows.append({"pair": name} | place | found | {"kept": len(kept) / len(part)})
    return rows


def report(
    findings: Findings, design: Design, measured: pd.DataFrame, variants: list[dict[str, Any]]
) -> None:
    parts = dict(list(measured.groupby("model", sort=False, observed=True)))
    parts |= {ALL_MODELS: measured} if len(parts) > 1 else {}
    rows = [
        row
        for title, part in parts.items()
        for kind in (FILTER_ON, FILTER_OFF)
        for row in effects(design, part, kind == FILTER_ON, model=title, variant=kind, setting=None)
    ]
    table = pd.DataFrame(rows + variants).astype({"setting": "Int64"})
    table["sign"] = (table["low"] > 0).astype(int) - (table["high"] < 0)
    _filter(findings, design, measured, table[table["model"] == list(parts)[-1]])
    for kind, topic in _TOPICS.items():
        if len(part := table[table["variant"] == kind]):
            findings.finding(_summary(design, part, kind), topic)
    table = table.drop(columns="sign")
    findings.tables["robustness"] = table
    low, high = design.settings.levels
    roles = {
        "series": "model",
        "panel": "pair",
        "zero": True,
        "label": f"{high} − {low} (squared distance)",
    }
    is_layer = table["variant"] == "layer"
    numbered = table["variant"].isin(["seed", "rank"])
    names = table["variant"].where(
        ~numbered, table["variant"] + " " + table["setting"].astype("str")
    )
    caption = f"with 95% intervals over the fillers of {design.settings.unit}."
    findings.figure(
        "robustness",
        "intervals",
        table.assign(variant=names)[~is_layer],
        f"The effect under each choice, {caption}",
        x="estimate",
        y="variant",
        **roles,
    )
    by_layer = table[is_layer].rename(columns={"setting": "layer"})
    findings.figure(
        "effect_by_layer",
        "lines",
        by_layer,
        f"The effect at each layer, {caption}",
        x="layer",
        y="estimate",
        **roles,
    )


def _filter(
    findings: Findings, design: Design, measured: pd.DataFrame, table: pd.DataFrame
) -> None:
    shares = measured.dropna(subset="distance").groupby("condition", observed=True)["parsed"].mean()
    on, off = (
        table[table["variant"] == kind].set_index("pair") for kind in (FILTER_ON, FILTER_OFF)
    )
    removed = listing(f"{1 - share:.1%} of {level} pairs" for level, share in shares.items())
    moves = listing(
        f"{name} from {number(on['estimate'][name])} to {number(off['estimate'][name])}"
        for name in on.index
    )
    changed = on.index[on["sign"] != off["sign"]]
    verdict = f"changes for {listing(changed)}" if len(changed) else "changes for no pair"
    findings.finding(
        f"The filter removes {removed}. Turning it off moves the effect on {moves}. "
        f"Whether the interval excludes zero {verdict}.",
        "The misparse filter",
    )


def _summary(design: Design, table: pd.DataFrame, kind: str) -> str:
    settings, sentences = design.settings, []
    for name, rows in table.groupby("pair", sort=False):
        if longer := settings.pairs[name].longer:
            sign = 1 if longer == settings.levels[1] else -1
            agree, oppose = (int((rows["sign"] == side).sum()) for side in (sign, -sign))
            reverse = f" and reversed in {oppose}" if oppose else ""
            reach = interval(rows["estimate"].min(), rows["estimate"].max())
            sentences.append(
                f"{name} is reliably as predicted in {agree} of {len(rows)} cases{reverse}"
                f" (estimates {reach})"
            )
    start = "With the filter off: " if kind == UNTRAINED else "Over all models: "
    return start + ("; ".join(sentences) or "no pair has a prediction") + "."
