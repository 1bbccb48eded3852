"""What a solver is given, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple

from syntaxlab.arrays import Array
from syntaxlab.stats.solver.families import Family
from syntaxlab.stats.solver.structure import Structure


@dataclass(frozen=True)
class Problem:
    fixed: Array
    """Rows × columns, none of which the others determine."""
    response: Array
    """For a binomial model, the successes."""
    trials: Array
    offset: Array
    structure: Structure
    family: Family | None
    """None for a linear model."""
    reml: bool


class Satterthwaite(NamedTuple):
    slopes: Array
    """Parameters × columns × columns: how the fixed effects' covariance moves with each."""
    uncertainty: Array
    """The parameters' covariance."""
    residual_df: float


class Solution(NamedTuple):
    criterion: float
    converged: bool
    parameters: Array
    coefficients: Array
    covariance: Array
    variance: float
    """Of the residuals; 1 where there are none."""
    effects: Array
    """In the order of the structure's columns."""
    effect_covariances: list[Array]
    satterthwaite: Satterthwaite | None
