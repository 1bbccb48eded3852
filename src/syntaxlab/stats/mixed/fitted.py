"""A model with its estimates, from which every result is computed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import counted
from syntaxlab.stats.formulas.factors import TREATMENT, Factor
from syntaxlab.stats.mixed.model import Group, Model
from syntaxlab.stats.mixed.summary import Coefficient, Correlation, Summary, Variance, coefficients
from syntaxlab.stats.solver.estimates import Estimates, Tests, solve
from syntaxlab.stats.solver.structure import Structure

RESIDUAL = "Residual"


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    estimates: Estimates
    reml: bool

    @classmethod
    def of(cls, model: Model, ml: bool) -> Fitted:
        """Without random effects, REML is least squares."""
        reml = not model.family and not (ml and model.groups)
        return cls(model, solve(model.problem(reml)), reml)

    @property
    def is_linear(self) -> bool:
        return self.model.family is None

    @cached_property
    def by_ml(self) -> Fitted:
        if not self.reml:
            return self
        return Fitted(self.model, solve(self.model.problem(reml=False)), False)

    @property
    def method(self) -> str:
        if not self.model.groups:
            return "OLS" if self.is_linear else "ML"
        return "REML" if self.reml else "ML" if self.is_linear else "Laplace"

    @property
    def parameters(self) -> int:
        widths = [len(names) for group in self.model.groups for names in group.names]
        return len(self.model.names) + sum(n * (n + 1) // 2 for n in widths) + self.is_linear

    def on_coefficients(self, columns: Array) -> Array:
        """Weights on all the design's columns, as weights on those that were kept. A row is NaN if
        it depends on a dropped one, as the mean of an empty cell does."""
        basis = self.model.basis
        return np.where(basis.determines(columns)[:, None], columns[:, basis.kept], np.nan)

    def rows(self, names: list[str], tests: Tests) -> list[Coefficient]:
        return coefficients(names, tests, self.is_linear)

    def summary(self) -> Summary:
        model = self.model
        solution = self.estimates.solution
        fixed = self.rows(model.names, self.estimates.tests(np.eye(len(model.names))))
        is_singular = self.estimates.problem.structure.is_singular(solution.parameters)
        variances, correlations = random_parameters(
            model, self.estimates.problem.structure, solution.parameters, solution.variance
        )
        return Summary(
            model.formula.text,
            self.method,
            (self if model.groups else self.by_ml).estimates.solution.criterion,
            self.parameters,
            len(model.rows),
            is_singular,
            solution.converged,
            fixed,
            [*model.notes, *self._notes(fixed, is_singular)],
            variances,
            correlations,
            {group.name: len(group.levels) for group in model.groups},
            {
                str(name): _baseline(v)
                for name, v in model.variables.items()
                if isinstance(v, Factor)
            },
        )

    def _notes(self, fixed: list[Coefficient], is_singular: bool) -> Iterator[str]:
        if separation := self.estimates.separation:
            names = ", ".join(row.term for row in fixed if not np.isfinite(row.estimate))
            rows = counted(int(separation.rows.sum()), "row")
            yield (
                f"Separation: the fixed effects predict {rows} perfectly, so "
                f"there is no finite estimate, and no test, of {names}. Any others come from the "
                "remaining rows. To test such a term, compare the fits with and without it."
            )
        if is_singular:
            yield "The fit is singular: a variance is zero, or a correlation is ±1."
        if not self.estimates.solution.converged:
            yield "The fit has not converged, so it has no tests. Simplify the model."


def _baseline(factor: Factor) -> str:
    if factor.contrasts == TREATMENT:
        return factor.levels[0]
    return f"{factor.contrasts} contrasts of {', '.join(factor.levels)}"


def covariances(
    model: Model, structure: Structure, parameters: Array, variance: float
) -> list[Array]:
    """Of each group's effects, in the user's own units."""
    widths = [len(effect_names(group)) for group in model.groups]
    found = [np.full((width, width), np.nan) for width in widths]
    for index, grouping, root in zip(
        structure.order, structure.groupings, structure.roots(parameters), strict=False
    ):
        spread = grouping.transform @ root
        found[index] = variance * spread @ spread.T
    return found


def random_parameters(
    model: Model, structure: Structure, parameters: Array, variance: float
) -> tuple[list[Variance], list[Correlation]]:
    variances = []
    correlations = []
    for group, matrix in zip(
        model.groups, covariances(model, structure, parameters, variance), strict=True
    ):
        names = effect_names(group)
        spreads = np.sqrt(matrix.diagonal())
        variances += [
            Variance(group.name, n, sd**2, sd)
            for n, sd in zip(names, spreads.tolist(), strict=True)
        ]
        for first, second in (pair for block in group.names for pair in combinations(block, 2)):
            a, b = names.index(first), names.index(second)
            with np.errstate(all="ignore"):
                value = float(np.clip(matrix[a, b] / (spreads[a] * spreads[b]), -1, 1))
            correlations.append(Correlation(group.name, first, second, value))
    if not model.family:
        variances.append(Variance(RESIDUAL, "", float(variance), float(np.sqrt(variance))))
    return variances, correlations


def effect_names(group: Group) -> list[str]:
    return [name for block in group.names for name in block]
