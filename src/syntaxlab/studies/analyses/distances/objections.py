"""What a reviewer would ask of an effect on distances, each answered in a computed sentence."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from syntaxlab.report.numbers import interval, listing, number, p_equals
from syntaxlab.report.record import Findings
from syntaxlab.stats.units import difference, permutation_test
from syntaxlab.studies.analyses.distances.design import Design
from syntaxlab.studies.analyses.distances.models import PairModel


class Objections:
    def __init__(
        self, design: Design, models: Mapping[str, PairModel], alpha: float, seed: int
    ) -> None:
        self.design, self.settings, self.models = design, design.settings, models
        self.alpha, self.seed = alpha, seed
        self.means = {name: design.unit_means(model.kept) for name, model in models.items()}
        self.predicted = [name for name in models if self.settings.pairs[name].longer]

    def report(self, findings: Findings) -> None:
        findings.section("Is the effect real?")
        if self.models:
            self._permutation(findings)
            self._leave_one_out(findings)
            self._equivalence(findings)
            self._confounds(findings)
        self._gold_distance(findings)

    def _permutation(self, findings: Findings) -> None:
        table = pd.DataFrame(
            {"pair": name} | difference(means).row() | vars(permutation_test(means, self.seed))
            for name, means in self.means.items()
        )
        first = table.iloc[0]
        ways = f"all {first.arrangements:,}" if first.exact else f"{first.arrangements:,} random"
        results = listing(f"{p_equals(row.p)} for {row.pair}" for row in table.itertuples())
        disagree = [
            r.pair for r in table.itertuples() if (r.p < self.alpha) != self._is_reliable(r.pair)
        ]
        verdict = (
            f"disagrees with the mixed model on {listing(disagree)}"
            if disagree
            else "agrees with the mixed model on every pair"
        )
        count = len(self.means[first.pair])
        findings.finding(
            f"Over {ways} ways of assigning the {count} fillers of {self.settings.unit} to the"
            f" conditions, a two-sided permutation test gives {results}. It {verdict}.",
            f"Only {count} fillers",
        )
        findings.table(
            "permutation",
            table,
            "The difference between the fillers' means, with Welch's 95% interval",
            folded=True,
        )

    def _is_reliable(self, pair: str) -> bool:
        return bool(self.models[pair].fit.term("condition").p < self.alpha)

    def _leave_one_out(self, findings: Findings) -> None:
        table = pd.DataFrame(
            {"pair": name, "without": unit} | difference(means.drop(unit)).row()
            for name, means in self.means.items()
            for unit in means.index
        )
        sentences = []
        for name in self.predicted:
            rows = table[table["pair"] == name]
            clear = int(((rows["low"] > 0) | (rows["high"] < 0)).sum())
            reach = interval(rows["estimate"].min(), rows["estimate"].max())
            sentences.append(
                f"{name} ranges from {reach}, and its interval excludes zero in {clear} of"
                f" {len(rows)} cases"
            )
        if sentences:
            findings.finding(
                f"With each filler of {self.settings.unit} left out in turn,"
                f" {'; '.join(sentences)}.",
                "Leave one out",
            )
        findings.table("leave_one_out", table, "The effect without each filler", folded=True)

    def _equivalence(self, findings: Findings) -> None:
        rows = []
        for name, model in self.models.items():
            if margin := self.settings.pairs[name].margin:
                low, high = model.effect.interval(1 - 2 * self.alpha)
                p = model.effect.p_equivalent(margin)
                rows.append(
                    {
                        "pair": name,
                        "margin": margin,
                        "estimate": model.effect.estimate,
                        "low": low,
                        "high": high,
                        "p": p,
                    }
                )
                verdict = (
                    "is equivalent to zero"
                    if p < self.alpha
                    else "cannot be called equivalent to zero"
                )
                findings.finding(
                    f"The effect on the baseline {name} {verdict} within ±{margin:g} (two one-sided"
                    f" tests, {p_equals(p)}; {1 - 2 * self.alpha:.0%} interval"
                    f" {interval(low, high)}).",
                    "No difference, or no evidence",
                )
        findings.table("equivalence", pd.DataFrame(rows), "Equivalence tests", folded=True)

    def _confounds(self, findings: Findings) -> None:
        rows: list[dict[str, Any]] = []
        for name, model in self.models.items():
            for confound in ["subwords", "linear_distance", *self.settings.covariates]:
                is_given = confound in self.settings.covariates
                values = (
                    self.design.column(confound, model.kept) if is_given else model.kept[confound]
                )
                by_condition = values.groupby(model.kept["condition"], observed=True)
                row = {"pair": name, "confound": confound} | {
                    level: by_condition.mean()[level] for level in self.settings.levels
                }
                if values.nunique() == 1:
                    rows.append(row | {"status": "constant"})
                elif by_condition.nunique().max() == 1:
                    rows.append(row | {"status": "confounded"})
                else:
                    fit = model.with_covariate(confound)
                    term = fit.term("condition")
                    changes = (term.p < self.alpha) != self._is_reliable(name)
                    status = "changes the verdict" if changes else "same verdict"
                    rows.append(
                        row
                        | {
                            "effect_adjusted": term.estimate,
                            "p": term.p,
                            "status": status,
                        }
                    )
        table = pd.DataFrame(rows)
        sentences = []
        for confound, part in table.groupby("confound", sort=False):
            gap = (part[self.settings.levels[0]] - part[self.settings.levels[1]]).abs().max()
            pairs = {status: listing(group["pair"]) for status, group in part.groupby("status")}
            outcomes = (
                [f"it cannot be told from the condition in {pairs['confounded']}"]
                if "confounded" in pairs
                else []
            )
            if "changes the verdict" in pairs:
                outcomes.append(
                    f"as a covariate it changes the verdict on {pairs['changes the verdict']}"
                )
            outcome = listing(outcomes) if outcomes else "as a covariate it changes no verdict"
            what = {"subwords": "number of subwords"}.get(confound, confound.replace("_", " "))
            sentences.append(
                f"The conditions differ in mean {what} by at most {number(gap)}, and {outcome}."
                if set(pairs) != {"constant"}
                else f"The {what} is the same in every sentence."
            )
        if not self.settings.covariates:
            sentences.append("The study gives no word frequencies, so frequency is not controlled.")
        findings.finding(" ".join(sentences), "Confounds")
        caption = (
            "Each confound's mean by condition, among the pairs kept, and the effect with it as a"
            " covariate"
        )
        findings.table("confounds", table, caption, folded=True)

    def _gold_distance(self, findings: Findings) -> None:
        if unequal := self.design.unequal_pairs():
            text = (
                f"Warning: the conditions differ in gold distance for {listing(unequal)}, which by"
                " itself predicts an effect."
            )
            findings.headlines.append(text)
        else:
            text = (
                "Every pair has the same gold distance in both conditions, as the method requires."
            )
        findings.finding(text, "Gold distances")
