"""What the report says of a difference's robustness, and of the models' attributes."""

import pandas as pd

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.preferences.differences import Difference, checks_table
from syntaxlab.analyses.preferences.measure import Measured
from syntaxlab.analyses.preferences.pair_sets import OUTCOMES
from syntaxlab.report.blocks import Block, Figure, Table, Text
from syntaxlab.report.numbers import listing


def check_blocks(found: list[Difference], group: str, unit: str) -> list[Block]:
    table = checks_table(found, group)
    if table.empty:
        return []
    names = table["model"]
    if table[group].nunique() > 1:
        names = table[group] + " (" + names + ")"
    is_positive = table["mean"] > 0
    ends = table[["least_without_one", "most_without_one"]] > 0
    without_one = _sign_changes(
        f"Leaving out a single {unit}",
        names[(table["units"] > 1) & ends.ne(is_positive, axis=0).any(axis=1)],
        f"There is only one {unit}",
        names[table["units"] == 1],
        len(table),
    )
    is_adjusted = table["at_equal_tokens"].notna()
    at_equal_tokens = _sign_changes(
        "Adjusting to equal numbers of tokens",
        names[is_adjusted & ((table["at_equal_tokens"] > 0) != is_positive)],
        "Condition and token count cannot be told apart",
        names[~is_adjusted],
        len(table),
    )
    caption = f"The range of the mean without one {unit}, and its value at equal numbers of tokens"
    return [
        Text(without_one, "Leave one out"),
        Text(at_equal_tokens, "Token counts"),
        Table("preference_checks", table, caption, folded=True),
    ]


def _sign_changes(
    check: str, changed: pd.Series, obstacle: str, unchecked: pd.Series, total: int
) -> str:
    sentences = []
    if len(changed):
        sentences.append(f"{check} changes the sign of the effect in {listing(changed)}.")
    elif len(unchecked) < total:
        sentences.append(f"{check} changes the sign of no effect.")
    if len(unchecked):
        sentences.append(f"{obstacle} in {listing(unchecked)}.")
    return " ".join(sentences)


def noise_blocks(measured: Measured) -> list[Block]:
    blocks: list[Block] = []
    for title, scorer in measured.scorers.items():
        if scorer.noise:
            pairs = measured.pairs[measured.pairs["model"] == title]
            text = (
                f"{title} ran in bfloat16, which moved sampled scores by up to {scorer.noise:.2g}"
                f" nats. {int(pairs['within_noise'].sum()):,} of"
                f" {pairs['outcome'].isin(OUTCOMES).sum():,} pairs are closer than twice that, and"
                " are flagged in the tables."
            )
            blocks.append(Text(text, "Precision"))
    return blocks


def attribute_blocks(
    context: Context, effects: pd.DataFrame, group: str
) -> tuple[list[Block], dict[str, pd.DataFrame]]:
    """A figure and a table for each attribute. `effects` has `model`, `mean`, `low` and `high`
    for each value of `group`."""
    attributes = {model.title: model.attributes for model in context.models}
    names = dict.fromkeys(name for given in attributes.values() for name in given)
    figures: list[Block] = []
    tables = {}
    for number, name in enumerate(names, 1):
        given = [attributes[model].get(name) for model in effects["model"]]
        values = [
            value.get(level) if isinstance(value, dict) else value
            for value, level in zip(given, effects[group], strict=True)
        ]
        column = f"{name} "  # It may be called like one of ours.
        table = effects[[group, "model", "mean", "low", "high"]].assign(**{column: values})
        table = table.dropna(subset=[column, "mean"]).sort_values(column)
        tables[f"attribute_{number}"] = table.rename(columns=str.strip)
        spans_magnitudes = len(table) and table[column].max() > 10 * table[column].min() > 0
        figures.append(
            Figure(
                f"attribute_{number}",
                "lines",
                table,
                f"The effect against each model's {name}, with 95% intervals.",
                label="difference (nats)",
                x=column,
                y="mean",
                series=group,
                zero=True,
                log_x=bool(spans_magnitudes),
            )
        )
    return figures, tables
