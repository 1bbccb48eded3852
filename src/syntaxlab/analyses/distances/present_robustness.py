"""What the report says of the effect under other choices of filter, probe and weights."""

from dataclasses import replace

import pandas as pd

from syntaxlab.analyses.distances.plan import Plan
from syntaxlab.analyses.distances.present_checks import pair_names
from syntaxlab.analyses.distances.robustness import FILTER_OFF, FILTER_ON
from syntaxlab.analyses.distances.summarise import Summary
from syntaxlab.analyses.distances.variants import SPEARMAN, UNTRAINED
from syntaxlab.report.blocks import Block, Figure, Text
from syntaxlab.report.numbers import interval, listing, number

_TOPICS = {
    "seed": "Probe seeds",
    "rank": "Probe ranks",
    "layer": "Layers",
    SPEARMAN: "Choice of layer",
    UNTRAINED: "Untrained weights",
}


def robustness_blocks(plan: Plan, summary: Summary) -> list[Block]:
    table = summary.robustness
    if table.empty:
        return []
    signed = table.assign(sign=(table["low"] > 0).astype(int) - (table["high"] < 0))
    blocks: list[Block] = [Text(_filter(plan, summary, signed), "The misparse filter")]
    for kind, topic in _TOPICS.items():
        if len(part := signed[signed["variant"] == kind]):
            blocks.append(Text(_tally(plan, part, kind), topic))
    return blocks + _figures(plan, table)


def _filter(plan: Plan, summary: Summary, table: pd.DataFrame) -> str:
    labels = plan.context.labels
    # The last rows of each are those of all the models together.
    on, off = (
        table[table["variant"] == kind].drop_duplicates("pair", keep="last").set_index("pair")
        for kind in (FILTER_ON, FILTER_OFF)
    )
    moves = "; ".join(
        f"the {labels(name)} from {number(on['estimate'][name])} to {number(off['estimate'][name])}"
        for name in on.index
    )
    shares = summary.misparsed.items()
    removed = listing(f"{share:.1%} of {labels(level)} pairs" for level, share in shares)
    changed = list(on.index[on["sign"] != off["sign"]])
    return (
        f"The filter removes {removed}. Turning it off moves the"
        f" effect on {moves}. Whether the interval excludes zero changes for"
        f" {pair_names(plan, changed) or 'no pair'}."
    )


def _tally(plan: Plan, table: pd.DataFrame, kind: str) -> str:
    settings = plan.settings
    sentences = ["The filter is off."] if kind == UNTRAINED else []
    for name, rows in table.groupby("pair", sort=False):
        if longer := settings.pairs[name].longer:
            sign = 1 if longer == settings.levels[1] else -1
            agree, oppose = (int((rows["sign"] == side).sum()) for side in (sign, -sign))
            reverse = f" and reversed in {oppose}" if oppose else ""
            reach = interval(rows["estimate"].min(), rows["estimate"].max())
            sentences.append(
                f"For the {plan.context.labels(name)} the effect is reliably as predicted in"
                f" {agree} of {len(rows)} cases{reverse} (estimates {reach})."
            )
    return " ".join([*sentences, "The figure has each case."])


def _figures(plan: Plan, table: pd.DataFrame) -> list[Block]:
    labels = plan.context.labels
    low, high = map(labels, plan.settings.levels)
    is_layer = table["variant"] == "layer"
    is_numbered = table["variant"].isin(["seed", "rank"])
    names = table["variant"].mask(
        is_numbered, table["variant"] + " " + table["setting"].astype("str")
    )
    intervals = f"with 95% intervals over {labels.plural(plan.settings.unit)}."
    choices = Figure(
        "robustness",
        "intervals",
        table.assign(variant=names)[~is_layer],
        f"The effect under each choice, {intervals}",
        label=f"{high} − {low} (squared distance)",
        x="estimate",
        y="variant",
        series="model",
        panel="pair",
        zero=True,
    )
    layers = replace(
        choices,
        name="effect_by_layer",
        plot="lines",
        table=table[is_layer].rename(columns={"setting": "layer"}),
        caption=f"The effect at each layer, {intervals}",
        x="layer",
        y="estimate",
    )
    return [choices, layers]
