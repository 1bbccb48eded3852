"""What a reviewer would ask of an effect on distances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from syntaxlab.analyses.distances.models import LINEAR, PairModel, effect_in
from syntaxlab.stats.units import Estimate, Permutations, difference, permutation_test


class Status(StrEnum):
    CONSTANT = "constant"
    CONFOUNDED = "confounded"
    CHANGES = "changes the verdict"
    SAME = "same verdict"


@dataclass(frozen=True)
class Confound:
    name: str
    means: Mapping[str, float]
    """By condition."""
    status: Status
    adjusted: Estimate | None = None


@dataclass(frozen=True)
class Checks:
    units: int
    between_means: Estimate
    permutations: Permutations
    without: Mapping[str, Estimate]
    """By the unit that is left out."""
    confounds: Sequence[Confound]


def unit_means(rows: pd.DataFrame, levels: Sequence[str], value: str = "distance") -> pd.DataFrame:
    """Units × conditions. Each model weighs the same, however many of its pairs are kept."""
    by_model = rows.groupby(["model", "unit", "condition"], observed=True)[value].mean()
    means = by_model.groupby(["unit", "condition"], observed=True).mean().unstack()
    return means.reindex(columns=list(levels))


def checks(model: PairModel, alpha: float, seed: int) -> Checks:
    means = unit_means(model.kept, model.settings.levels)
    names = ["subwords", LINEAR, *model.settings.covariates]
    return Checks(
        len(means),
        difference(means),
        permutation_test(means, seed),
        {unit: difference(means.drop(unit)) for unit in means.index},
        [_confound(model, name, alpha) for name in names],
    )


def _confound(model: PairModel, name: str, alpha: float) -> Confound:
    values = model.kept[name]
    by_condition = values.groupby(model.kept["condition"], observed=True)
    means = by_condition.mean()[list(model.settings.levels)].to_dict()
    if values.nunique() == 1:
        return Confound(name, means, Status.CONSTANT)
    if by_condition.nunique().max() == 1:
        return Confound(name, means, Status.CONFOUNDED)
    adjusted = effect_in(model.with_covariate(name))
    changes = (adjusted.p < alpha) != (model.effect.p < alpha)
    return Confound(name, means, Status.CHANGES if changes else Status.SAME, adjusted)
