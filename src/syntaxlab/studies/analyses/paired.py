"""What both kinds of preference share: scoring by each model, and checks on a paired difference."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from syntaxlab.lm.model import Model
from syntaxlab.report.numbers import listing
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import bootstrap_interval, mean_adjusted_for, mean_estimate
from syntaxlab.studies.context import Context


def each_model(context: Context, findings: Findings) -> Iterator[tuple[str, Model]]:
    """One at a time, each freed before the next."""
    for settings in context.models:
        model = context.load(settings)
        yield settings.title, model
        findings.made_with("models", settings.title, model.describe() | {"method": model.method})
        model.unload()
        gc.collect()


def grouping_columns(table: pd.DataFrame) -> pd.DataFrame:
    """For a mixed model. Item names are unique only within a paradigm."""
    items = table["paradigm"] + " " + table["item"]
    return table[["model", "paradigm"]].assign(item=items).astype("category")


def summarise(items: pd.DataFrame, value: str, seed: int) -> dict[str, Any]:
    """Items from one `sentence` are not independent, so each sentence gives one mean."""
    means = items.groupby("sentence")[value].mean().to_numpy()
    low, high = bootstrap_interval(means, seed) if len(means) > 1 else (None, None)
    return {
        "mean": means.mean() if len(means) else None,
        "low": low,
        "high": high,
        "p": mean_estimate(means).p_above(),
    }


def checks(items: pd.DataFrame, value: str, unit: str) -> dict[str, Any]:
    """The difference with each `unit` left out in turn, and where the `token_difference` is
    zero."""
    sentences = items.groupby("sentence").agg({value: "mean", "token_difference": "mean"})
    values = sentences[value].to_numpy()
    if unit == "sentence":
        others = (values.sum() - values) / (len(values) - 1)
    else:
        without = (items[items[unit] != level] for level in items[unit].unique())
        others = pd.Series([rest.groupby("sentence")[value].mean().mean() for rest in without])
    adjusted = mean_adjusted_for(values, sentences["token_difference"].to_numpy())
    return {
        "mean": values.mean(),
        "units": len(others),
        "least_without_one": others.min(),
        "most_without_one": others.max(),
        "token_difference": sentences["token_difference"].mean(),
        "at_equal_tokens": adjusted.estimate,
        "adjusted_p": adjusted.p_above(),
    }


def report_checks(
    findings: Findings, rows: Sequence[dict[str, Any]], group: str, unit: str
) -> None:
    if not rows:
        return
    table = pd.DataFrame(rows)
    names = table[group] + " (" + table["model"] + ")"

    def verdict(holds: pd.Series, checked: pd.Series, undefined: str) -> str:
        changed, unchecked = names[checked & ~holds], names[~checked]
        text = (
            f"changes the sign of the effect in {listing(changed)}."
            if len(changed)
            else "changes the sign of no effect."
        )
        return (text if checked.any() else "") + (
            f" {undefined} in {listing(unchecked)}." if len(unchecked) else ""
        )

    sign = table["mean"] > 0
    steady = ((table["least_without_one"] > 0) == sign) & ((table["most_without_one"] > 0) == sign)
    checked = table["units"] > 1
    start = f"Leaving out a single {unit} " if checked.any() else ""
    findings.finding(start + verdict(steady, checked, f"There is only one {unit}"), "Leave one out")
    checked = table["at_equal_tokens"].notna()
    start = "Adjusting to equal numbers of tokens " if checked.any() else ""
    text = verdict(
        (table["at_equal_tokens"] > 0) == sign,
        checked,
        "Condition and token count cannot be told apart",
    )
    findings.finding(start + text, "Token counts")
    caption = (
        f"The range of the mean without one {unit}, and its regression to a token difference of"
        " zero"
    )
    findings.table("preference_checks", table, caption, folded=True)


def plot_against_attributes(
    findings: Findings, context: Context, effects: pd.DataFrame, group: str
) -> None:
    """`effects` has `model`, `mean`, `low` and `high` for each value of `group`."""
    attributes: Mapping[str, Any] = {model.title: model.attributes for model in context.models}
    for index, name in enumerate(
        dict.fromkeys(n for given in attributes.values() for n in given), 1
    ):
        given = [attributes[model].get(name) for model in effects["model"]]
        values = [
            v.get(g) if isinstance(v, dict) else v
            for v, g in zip(given, effects[group], strict=True)
        ]
        table = effects[[group, "model", "mean", "low", "high"]].assign(**{f"{name} ": values})
        table = table.dropna(subset=[f"{name} ", "mean"]).sort_values(f"{name} ")
        findings.tables[f"attribute_{index}"] = table.rename(columns=str.strip)
        spans_magnitudes = len(table) and table[f"{name} "].max() > 10 * table[f"{name} "].min() > 0
        findings.figure(
            f"attribute_{index}",
            "lines",
            table,
            f"The effect against each model's {name}, with 95% intervals.",
            x=f"{name} ",
            y="mean",
            series=group,
            label="difference (nats)",
            zero=True,
            log_x=bool(spans_magnitudes),
        )


def report_noise(findings: Findings, title: str, noise: float, differences: pd.Series) -> None:
    if noise:
        close = int((differences.abs() < 2 * noise).sum())
        findings.finding(
            f"{title} ran in bfloat16, which moved sampled scores by up to {noise:.2g} nats."
            f" {close:,} of {len(differences):,} pairs are closer than twice that, and are flagged"
            " in the tables.",
            "Precision",
        )
