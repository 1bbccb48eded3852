"""Factorial contrasts on log-probability, such as the 2 × 2 interaction of an island design."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from syntaxlab.report.numbers import listing, number, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import mean_estimate
from syntaxlab.studies.analyses.paired import grouping_columns
from syntaxlab.studies.fits import cached_fit, formula, readable_terms, with_models

_UNIT = ["model", "item"]


class Factorial:
    """`data` has the items that have a score in every cell, with factors coded ∓0.5."""

    def __init__(self, sentences: pd.DataFrame, factors: Mapping[str, tuple[str, str]]) -> None:
        self.factors, self.cells = factors, 2 ** len(factors)
        self.names = {f"factor{n}": name for n, name in enumerate(factors, 1)}
        if "unseen" in sentences:  # The model cannot tell these items' conditions apart.
            sentences = sentences[~sentences["unseen"]]
        data = grouping_columns(sentences).join(sentences[["condition", "logprob"]])
        for column, name in self.names.items():
            data[column] = (sentences[name].astype("str") == factors[name][1]) - 0.5
        filled = data.dropna().drop_duplicates([*_UNIT, *self.names]).value_counts(_UNIT)
        complete = filled[filled == self.cells].index.to_frame(index=False)
        self.incomplete = len(data.drop_duplicates(_UNIT)) - len(complete)
        self.data = data.dropna().merge(complete)

    def report(self, findings: Findings, alpha: float) -> None:
        if self.incomplete:
            findings.text(
                f"{self.incomplete:,} items lack a condition or a score (counted once for each "
                "model), and are left out."
            )
        if self.data["item"].nunique() < 3:
            findings.headlines.append("There are too few complete items to test the factors.")
            return
        text, model_names = self.formula()
        fit = cached_fit(text, self.data)
        coding = listing(f"{name} ({a} −0.5, {b} +0.5)" for name, (a, b) in self.factors.items())
        findings.table(
            "factorial",
            pd.DataFrame(readable_terms(fit, self.names | model_names)),
            f"{fit.formula}, where the factors are {coding}. {' '.join(fit.notes)}",
        )
        top = fit.term(":".join(self.names))
        kind = "interaction" if len(self.factors) > 1 else "effect"
        verdict = "reliable" if top.p < alpha else "not reliable"
        if not fit.converged:
            verdict = "untested, since the fit has not converged"
        findings.headlines.append(
            f"The {kind} of {listing(self.factors)} on log-probability is "
            f"{number(top.estimate)} nats ({p_equals(top.p)}), which is {verdict}."
        )
        self._plot(findings)

    def formula(self) -> tuple[str, dict[str, str]]:
        """Also readable names for the columns that it adds to `data`, to code the models."""
        random = self._random_effects()
        fixed, model_names = with_models(" * ".join(self.names), self.data, random)
        return formula(f"logprob ~ {fixed}", random), model_names

    def _random_effects(self) -> dict[str, str]:
        # With one score in each cell, an item's highest-order slope is the residual.
        is_replicated = len(self.data) > self.data["item"].nunique() * self.cells
        orders = range(1, len(self.names) + is_replicated)
        slopes = [":".join(term) for order in orders for term in combinations(self.names, order)]
        by_model = {"item:model": "1"} if self.data["model"].nunique() > 1 else {}
        return {"item": " + ".join(["1", *slopes])} | by_model

    def _plot(self, findings: Findings) -> None:
        data = self.data
        centred = data["logprob"] - data.groupby(_UNIT)["logprob"].transform("mean")
        means = pd.DataFrame(
            {"model": model, "condition": condition} | mean_estimate(values.to_numpy()).row()
            for (model, condition), values in centred.groupby([data["model"], data["condition"]])
        )
        findings.figure(
            "conditions",
            "intervals",
            means,
            "Conditions, with 95% t intervals.",
            x="estimate",
            y="condition",
            series="model",
            label="log-probability, relative to the item's mean (nats)",
        )

    def effects(self) -> pd.DataFrame:
        """The highest-order contrast in each model, with its interval over items."""
        cells = self.data.groupby([*_UNIT, *self.names], as_index=False)["logprob"].mean()
        cells["logprob"] *= cells[list(self.names)].prod(axis=1) * self.cells
        contrasts = cells.groupby(_UNIT)["logprob"].sum()
        rows = [
            {"effect": ":".join(self.factors), "model": model} | mean_estimate(values).row()
            for model, values in contrasts.groupby("model")
        ]
        table = pd.DataFrame(rows, columns=["effect", "model", "estimate", "low", "high"])
        return table.rename(columns={"estimate": "mean"})
