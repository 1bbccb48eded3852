"""The preferences' part of the report, where the items are reordered matches."""

from typing import Any

import pandas as pd

from syntaxlab.analyses.preferences.examples import reordered_items
from syntaxlab.analyses.preferences.measure import Measured
from syntaxlab.analyses.preferences.orders import Orders
from syntaxlab.analyses.preferences.plan import Plan, shortest_items
from syntaxlab.analyses.preferences.present_checks import (
    attribute_blocks,
    check_blocks,
    noise_blocks,
)
from syntaxlab.analyses.preferences.summarise import Summary
from syntaxlab.errors import counted
from syntaxlab.items.items import ITEM
from syntaxlab.items.reordered import pairs_table
from syntaxlab.report.blocks import Block, Figure, Presentation, Section, Table, Text
from syntaxlab.report.numbers import interval, listing, number


def present(
    title: str, plan: Plan, measured: Measured, summary: Summary, scoring: str
) -> Presentation:
    orders, structure = summary.orders, plan.context.structure
    assert orders and structure and summary.pairs
    tested = orders.penalties.dropna(subset="p")
    attributes, attribute_tables = attribute_blocks(plan.context, tested, "language")
    caption = (
        "The penalty in nats: its mean over n items, with the 95% interval and one-tailed p over"
        " sentences. The verdict is two-sided."
    )
    blocks = [
        Text(_definition(plan, summary)),
        *noise_blocks(measured),
        Table("penalties", orders.penalties, caption),
        *_languages(plan, orders),
        _histograms(orders),
        *_four_orders(orders),
        Table(
            "penalty_by_attested",
            orders.by_attested,
            "The penalty by the order that the sentence was found in.",
        ),
        *check_blocks(summary.pairs.differences, "language", f"{structure.nodes[0]} lemma"),
        *attributes,
    ]
    losses = Table(
        "pairs_dropped", _losses(measured, summary), "Matches that gave no item, by attested order."
    )
    pairs = pairs_table(measured.items)
    sample = pairs.loc[shortest_items(measured.items.table).index]
    data = {
        "pairs": pairs,
        "scores": orders.scores,
        "sample_pairs": sample[["language", "order", "text", "attested"]],
    }
    return Presentation(
        [
            Section(title, blocks),
            Section("The reordered pairs", [reordered_items(plan, measured.items), losses]),
        ],
        [_method(plan), scoring],
        data=data | attribute_tables,
    )


def _definition(plan: Plan, summary: Summary) -> str:
    structure = plan.context.structure
    assert structure and plan.compared
    upper, lower, complement = structure.nodes
    rival, gap = map(plan.context.labels, plan.compared)
    return (
        f"The penalty is the {summary.evidence.measures['logprob'].name} of {rival} minus that of"
        f" {gap}. It is the sum of two main effects, one of the order of {upper} and one of the"
        f" order of {lower} and {complement}, so a model with plain word-order preferences shows it"
        " without any constraint on their combination."
    )


def _method(plan: Plan) -> str:
    assert plan.compared
    rival, gap = map(plan.context.labels, plan.compared)
    sentences = [
        f"For each language, a random sample of up to {plan.settings.max_items} matches was put"
        " into all four orders by moving only the heads, each with its particle.",
        "A match was not used if a head would have had to cross a conjoined phrase or punctuation.",
    ]
    if plan.settings.compare_attested:
        sentences.append(
            f"Matches attested as {rival} or {gap} were used too, so some items set an attested"
            " sentence against a constructed one."
        )
    else:
        sentences.append(
            f"Nor was one attested as {rival} or {gap}, so that both sentences of every comparison"
            " are constructed."
        )
    sentences += [
        f"In {language.name}, {_loosened(language.settings.loosen)}"
        for language in plan.context.languages
        if language.settings.loosen
    ]
    return " ".join(sentences)


def _loosened(parts: dict[str, str]) -> str:
    changes = [
        f"{part} is {' '.join(text.split())}" if text else f"{part} is left out"
        for part, text in parts.items()
    ]
    return f"the pattern is looser than for the counts, to get enough items: {listing(changes)}."


def _languages(plan: Plan, orders: Orders) -> list[Block]:
    blocks: list[Block] = []
    for language in plan.context.languages:
        rows = orders.penalties[orders.penalties["language"] == language.name]
        sentences = [text for row in rows.itertuples() for text in _in_model(plan, orders, row)]
        if language.settings.loosen:
            sentences.append("The pattern is looser than for the counts; the method says how.")
        blocks.append(Text(" ".join(sentences), language.name))
    return blocks


def _in_model(plan: Plan, orders: Orders, row: Any) -> list[str]:
    if pd.isna(row.p):
        found = counted(row.sentences, "sentence")
        return [
            f"Too few items to test {row.model}: {found}, of the {plan.settings.min_items} needed."
        ]
    sentences = [
        f"In {row.model} the penalty is {number(row.mean)} ({interval(row.low, row.high)})."
    ]
    if len(orders.means):
        own = orders.means[
            (orders.means["language"] == row.language) & (orders.means["model"] == row.model)
        ]
        ranked = own.sort_values("logprob", ascending=False)["order"].map(plan.context.labels)
        sentences.append(f"It ranks the orders {' > '.join(ranked)}.")
    if agrees := orders.published.get((row.language, row.model)):
        reported = "a penalty" if plan.settings.published[row.language] else "no reliable penalty"
        sentences.append(f"This {agrees} the published result, {reported}.")
    return sentences


def _histograms(orders: Orders) -> Figure:
    return Figure(
        "penalties",
        "histograms",
        orders.scores[["language", "model", "penalty"]],
        "Shares of items by penalty. The solid line is the mean.",
        label="penalty (nats)",
        x="penalty",
        series="model",
        panel="language",
        zero=True,
    )


def _four_orders(orders: Orders) -> list[Block]:
    if orders.means.empty:
        return []
    caveat = (
        "The study also asks for all four orders. One of them is the attested sentence, which a"
        " model is apt to prefer for that reason alone. So these figures describe the items, and"
        " test nothing."
    )
    figure = Figure(
        "orders",
        "intervals",
        orders.means,
        "All four orders, with 95% t intervals.",
        label="score, less the item's mean (nats)",
        x="estimate",
        y="order",
        series="model",
        panel="language",
        zero=True,
    )
    caption = "The two main effects, which add up to the penalty, and their interaction."
    return [
        Text(caveat, "All four orders"),
        figure,
        Table("order_scores", orders.means, "Mean score of each order", folded=True),
        Table("order_effects", orders.effects, caption),
    ]


def _losses(measured: Measured, summary: Summary) -> pd.DataFrame:
    attested = measured.items.table.drop_duplicates(ITEM)[[*ITEM, "attested"]]
    lost = summary.left_out.merge(attested)
    unscored = pd.DataFrame(
        {
            "language": lost["paradigm"],
            "reason": lost["outcome"] + " for " + lost["model"],
            "order": lost["attested"],
            "count": 1,
        }
    )
    losses = pd.concat([measured.dropped, unscored])
    return losses.pivot_table("count", ["language", "reason"], "order", "sum", 0).reset_index()
