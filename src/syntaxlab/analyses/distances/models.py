"""The mixed models of one word pair."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from syntaxlab.analyses.distances.settings import Distances
from syntaxlab.analyses.fits import cached_fit, formula, prune, with_models
from syntaxlab.stats.mixed.summary import Summary
from syntaxlab.stats.units import Estimate

LINEAR = "linear_distance"


def model_table(kept: pd.DataFrame, settings: Distances) -> pd.DataFrame:
    """One pair's rows as its formula needs them. `kept` has the sentences' columns too."""
    data = kept[["distance", "model", "subwords"]].assign(
        condition=(kept["condition"].astype("str") == settings.levels[1]) - 0.5,
        linear_distance=_centred(kept[LINEAR]),
    )
    for name in [settings.unit, *settings.random]:
        data[safe_name(name)] = kept[name].astype("category")
    for name in settings.covariates:
        data[safe_name(name)] = kept[name]
    return data


class PairModel:
    """`kept` has the pair's rows that pass the filter."""

    def __init__(self, kept: pd.DataFrame, settings: Distances) -> None:
        self.kept = kept
        self.settings = settings
        data = model_table(kept, settings)
        unit = safe_name(settings.unit)
        always = {unit: _effects(data, unit)}
        if kept["model"].nunique() > 1:
            # Models differ on each verb, and without this their differences look far too certain.
            always[f"{unit}:model"] = always[unit]
        others = [group for group in map(safe_name, settings.random) if data[group].nunique() > 1]
        self.coded = with_models("condition", data, {g: _effects(data, g) for g in others})
        self.data = self.coded.data
        self.groups = [unit, *self.coded.random]
        # Where linear distance differs only by condition, it is the condition.
        self.has_linear = bool((self.data.groupby("condition")[LINEAR].nunique() > 1).all())
        self.random, self.pruning = prune(
            self._fixed(self.has_linear), always, self.coded.random, self.data, settings.prune_above
        )
        self.fit = self._fit(self.data)

    def _fixed(self, is_linear: bool, covariates: Sequence[str] = ()) -> str:
        terms = [self.coded.fixed]
        if is_linear:
            terms.append(f"condition * {LINEAR}")
        return "distance ~ " + " + ".join([*terms, *covariates])

    def _fit(
        self, data: pd.DataFrame, covariates: Sequence[str] = (), centred: str = LINEAR
    ) -> Summary:
        is_linear = self.has_linear and data[LINEAR].nunique() > 1
        random = {g: terms for g, terms in self.random.items() if _has_levels(data, g)}
        parts = [formula(self._fixed(is_linear, covariates), random)]
        if is_linear:
            parts += self._linear_slopes(data, centred)
        return cached_fit(" + ".join(parts), data)

    def _linear_slopes(self, data: pd.DataFrame, centred: str) -> list[str]:
        """Verbs differ in how much linear distance matters. Without these its terms would be
        tested against sentences, and seem far too certain."""
        slopes = []
        for group in self.groups:
            if _has_levels(data, group) and _varies_within(data, group, LINEAR):
                slopes.append(f"(0 + {centred} | {group})")
                if _varies_within(data, group, "condition"):
                    slopes.append(f"(0 + condition:{centred} | {group})")
        return slopes

    @property
    def effect(self) -> Estimate:
        return effect_in(self.fit)

    def uncentred(self) -> Summary:
        """The same model, in which `condition` is the effect at a linear distance of zero."""
        if not self.has_linear:
            return self.fit
        data = self.data.assign(centred=self.data[LINEAR], linear_distance=self.kept[LINEAR])
        return self._fit(data, centred="centred")

    def split(self, attribute: str) -> dict[str, Summary]:
        parts = self.data.groupby(self.kept[attribute], observed=True)
        return {
            str(level): self._fit(part.assign(linear_distance=_centred(part[LINEAR])))
            for level, part in parts
            if is_testable(part["condition"], part[safe_name(self.settings.unit)])
        }

    def with_covariate(self, name: str) -> Summary:
        if name == LINEAR and self.has_linear:
            return self.fit
        return self._fit(self.data, [safe_name(name) if name in self.settings.covariates else name])


def effect_in(fit: Summary) -> Estimate:
    row = fit.term("condition")
    return Estimate(row.estimate, row.se, row.df or math.inf)


def _centred(values: pd.Series) -> pd.Series:
    return values - values.mean()


def _has_levels(data: pd.DataFrame, group: str) -> bool:
    return bool(data[group.partition(":")[0]].nunique() > 1)


def _varies_within(data: pd.DataFrame, group: str, column: str) -> bool:
    return bool(data.groupby(group, observed=True)[column].nunique().max() > 1)


def _effects(data: pd.DataFrame, group: str) -> str:
    return "1 + condition" if _varies_within(data, group, "condition") else "1"


def is_testable(conditions: pd.Series, units: pd.Series) -> bool:
    counts = units.groupby(conditions, observed=True).nunique()
    return bool(len(counts) == 2 and counts.min() >= 2)


def safe_name(name: str) -> str:
    """A slot's name as a formula can hold it, and unlike the names of our own columns."""
    safe = re.sub(r"\W", "_", name)
    is_taken = re.fullmatch(r"condition|subwords|linear_distance|centred|model\d+|\d.*", safe)
    return f"slot_{safe}" if is_taken else safe
