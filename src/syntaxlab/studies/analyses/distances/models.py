"""The mixed models of one word pair."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from syntaxlab.stats.mixed.summary import Summary
from syntaxlab.stats.units import Estimate
from syntaxlab.studies.analyses.distances.design import Design
from syntaxlab.studies.fits import cached_fit, formula, prune, with_models

_SLOPE = "1 + condition"


class PairModel:
    """`kept` has the pair's rows that pass the filter."""

    def __init__(self, design: Design, kept: pd.DataFrame) -> None:
        settings = design.settings
        self.design, self.kept = design, kept
        self.data = kept[["distance", "model", "subwords"]].assign(
            condition=(kept["condition"] == settings.levels[1]) - 0.5,
            linear_distance=kept["linear_distance"] - kept["linear_distance"].mean(),
        )
        for name in [settings.unit, *settings.random, *settings.covariates]:
            self.data[safe_name(name)] = design.column(name, kept)
        unit = safe_name(settings.unit)
        always = {unit: self._effects(unit)}
        if kept["model"].nunique() > 1:
            # Models differ on each verb, and without this their differences look far too certain.
            always[f"{unit}:model"] = always[unit]
        optional = {safe_name(name): self._effects(safe_name(name)) for name in settings.random}
        optional = {
            group: terms for group, terms in optional.items() if self.data[group].nunique() > 1
        }
        self.by_model, self.names = with_models("condition", self.data, optional)
        # Where linear distance differs only by condition, it is the condition.
        self.has_linear = bool(
            (self.data.groupby("condition")["linear_distance"].nunique() > 1).all()
        )
        self.random, self.pruning = prune(
            self._fixed(self.has_linear), always, optional, self.data, settings.prune_above
        )
        self.fit = self._fit(self.data)

    def _effects(self, group: str) -> str:
        varies_within = self.data.groupby(group, observed=True)["condition"].nunique().max() > 1
        return _SLOPE if varies_within else "1"

    def _fixed(self, linear: bool, covariates: Sequence[str] = ()) -> str:
        terms = [self.by_model, *(["condition * linear_distance"] if linear else []), *covariates]
        return "distance ~ " + " + ".join(terms)

    def _fit(self, data: pd.DataFrame, covariates: Sequence[str] = ()) -> Summary:
        linear = self.has_linear and data["linear_distance"].nunique() > 1
        random = {
            g: terms for g, terms in self.random.items() if data[g.partition(":")[0]].nunique() > 1
        }
        return cached_fit(formula(self._fixed(linear, covariates), random), data)

    @property
    def effect(self) -> Estimate:
        row = self.fit.term("condition")
        return Estimate(row.estimate, row.se, row.df or math.inf)

    def uncentred(self) -> Summary:
        """`condition` is then the effect at a linear distance of zero, which no sentence has."""
        return (
            self._fit(self.data.assign(linear_distance=self.kept["linear_distance"]))
            if self.has_linear
            else self.fit
        )

    def split(self, attribute: str) -> dict[str, Summary]:
        parts = self.data.groupby(self.design.column(attribute, self.kept), observed=True)
        units = safe_name(self.design.settings.unit)
        return {
            str(level): self._fit(
                part.assign(
                    linear_distance=part["linear_distance"] - part["linear_distance"].mean()
                )
            )
            for level, part in parts
            if is_testable(part["condition"], part[units])
        }

    def with_covariate(self, name: str) -> Summary:
        if name == "linear_distance" and self.has_linear:
            return self.fit
        column = safe_name(name) if name in self.design.settings.covariates else name
        return self._fit(self.data, [column])


def is_testable(conditions: pd.Series, units: pd.Series) -> bool:
    counts = units.groupby(conditions, observed=True).nunique()
    return bool(len(counts) == 2 and counts.min() >= 2)


def safe_name(name: str) -> str:
    """A slot's name as a formula can hold it, and unlike the names of our own columns."""
    safe = re.sub(r"\W", "_", name)
    is_taken = re.fullmatch(r"condition|subwords|linear_distance|model\d+|\d.*", safe)
    return f"slot_{safe}" if is_taken else safe
