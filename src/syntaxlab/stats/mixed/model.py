"""A formula and a table as a problem for the solver, and new rows in the same terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted, suggest
from syntaxlab.stats.formulas.design import Design, design
from syntaxlab.stats.formulas.factors import Factor, contrasts_named
from syntaxlab.stats.formulas.functions import crossed
from syntaxlab.stats.formulas.syntax import Expression
from syntaxlab.stats.formulas.terms import Formula, RandomTerm, Terms, term_name
from syntaxlab.stats.formulas.variables import Evaluator, Learned, Variable, columns_of, is_missing
from syntaxlab.stats.mixed.response import read_response
from syntaxlab.stats.solver.basis import Basis, basis_of
from syntaxlab.stats.solver.families import Family
from syntaxlab.stats.solver.problem import Problem
from syntaxlab.stats.solver.structure import Grouping, Structure

Variables = dict[Expression, Variable]


@dataclass(frozen=True)
class Group:
    """What a grouping is called, and how it comes from a table."""

    name: str
    parts: tuple[Expression, ...]
    levels: list[str]
    blocks: list[Terms]
    names: list[list[str]]
    """Of each block's effects."""


class Model:
    """`place` names the table in messages."""

    def __init__(
        self,
        formula: Formula,
        table: pd.DataFrame,
        family: Family | None,
        contrasts: Mapping[str, str],
        place: str,
    ) -> None:
        if table.empty:
            raise InputError(f"{place} has no rows.")
        self.formula = formula
        self.family = family
        self.notes: list[str] = []
        self._learned: Learned = {}
        evaluator = Evaluator(table, place, self._learned)
        response = read_response(formula.response, evaluator, family)
        variables = {each: evaluator.variable(each) for each in formula.predictors}
        labels = {each: evaluator.group(each) for each in formula.groups}
        offset = _offset(formula, evaluator)
        self.rows = self._usable_rows(
            [response.values, response.trials, offset, *variables.values(), *labels.values()],
            response.trials,
            place,
        )
        """The positions in the table of the rows that are used."""
        self.table = table[columns_of(formula.variables)].iloc[self.rows]
        if response.note:
            self.notes.append(response.note)
        self.response = response.values[self.rows]
        self.trials = response.trials[self.rows]
        self.offset = offset[self.rows]
        self.variables = _with_contrasts(_in_rows(variables, self.rows), contrasts)
        self._check_finite(place)
        self.design = design(formula.fixed, self.variables, len(self.rows))
        self.basis = self._basis()
        self.groups, self.groupings = self._groupings(
            {k: v.in_rows(self.rows) for k, v in labels.items()}
        )

    def _usable_rows(self, columns: list[Variable], trials: Array, place: str) -> Array:
        lacking = np.any([is_missing(column) for column in columns], axis=0)
        is_empty = ~lacking & (trials == 0)
        for left_out, reason in ((lacking, "with a missing value"), (is_empty, "with no trials")):
            if number := int(left_out.sum()):
                verb = "was" if number == 1 else "were"
                self.notes.append(f"{counted(number, 'row')} {reason} {verb} left out.")
        rows = np.flatnonzero(~lacking & ~is_empty)
        if len(rows) < 3:
            raise InputError(f"{place} has {counted(len(rows), 'complete row')}, too few to fit.")
        return rows

    def _check_finite(self, place: str) -> None:
        named = {self.formula.response: self.response, "the offset": self.offset} | self.variables
        for name, values in named.items():
            if isinstance(values, np.ndarray) and np.isinf(values).any():
                line = self.table.index[np.nonzero(np.isinf(values))[0][0]]
                raise InputError(f"{place}, line {line}: {name} is infinite.")
        if not self.family and np.ptp(self.response) == 0:
            raise InputError(f"The response {self.formula.response} must be numbers that vary.")

    def _basis(self) -> Basis:
        """Without the columns that earlier ones determine, as in lme4."""
        basis = basis_of(self.design.matrix)
        for name in np.array(self.design.names)[~basis.kept]:
            self.notes.append(f"{name} was dropped, since other terms determine it.")
        if not basis.kept.any():
            raise InputError("The formula has no fixed effect. Keep its intercept.")
        if not self.family and basis.kept.sum() >= len(self.rows):
            raise InputError(
                f"{len(self.rows)} rows are too few for {basis.kept.sum()} coefficients."
            )
        return basis

    @cached_property
    def names(self) -> list[str]:
        """Of the coefficients."""
        return [name for name, kept in zip(self.design.names, self.basis.kept, strict=True) if kept]

    def _groupings(self, labels: Mapping[Expression, Factor]) -> tuple[list[Group], list[Grouping]]:
        by_group: dict[frozenset[Expression], list[RandomTerm]] = {}
        for term in self.formula.random:
            by_group.setdefault(frozenset(term.group), []).append(term)
        groups = []
        groupings = []
        for terms in by_group.values():
            parts = terms[0].group
            factor = crossed([labels[part] for part in parts], ":")
            blocks = [block for term in terms for block in self._blocks(term)]
            designs = [design(block, self.variables, len(self.rows)) for block in blocks]
            self._check_identified(term_name(parts), len(factor.levels), designs)
            groups.append(
                Group(term_name(parts), parts, factor.levels, blocks, [d.names for d in designs])
            )
            groupings.append(
                Grouping(factor.codes, len(factor.levels), [d.matrix for d in designs])
            )
        return groups, groupings

    def _blocks(self, term: RandomTerm) -> list[Terms]:
        if term.correlated:
            return [term.terms]
        for variable in term.terms.variables:
            if isinstance(self.variables[variable], Factor):
                raise InputError(
                    f"({variable}||{term_name(term.group)}) is refused: with a factor, R's || does "
                    f"not remove the correlations. Use |, or code {variable} as numbers."
                )
        intercept = [Terms(True, [])] if term.terms.intercept else []
        return intercept + [Terms(False, [product]) for product in term.terms.products]

    def _check_identified(self, name: str, count: int, designs: list[Design]) -> None:
        rows = len(self.rows)
        widest = max(len(block.names) for block in designs)
        if count < 2 or (not self.family and count * widest >= rows):
            raise InputError(
                f"{name} has {counted(count, 'level')} in {rows} rows, so its random effects "
                "cannot be estimated. It needs two levels or more, and fewer effects than rows."
            )
        effects = [effect for block in designs for effect in block.names]
        if twice := [effect for effect in effects if effects.count(effect) > 1]:
            raise InputError(
                f"{twice[0]} varies by {name} in two terms, so its variance cannot be estimated. "
                f"Write a slope without an intercept as (0 + x | {name})."
            )

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.groupings, len(self.rows))

    def problem(self, reml: bool) -> Problem:
        fixed = self.design.matrix[:, self.basis.kept]
        return Problem(
            fixed, self.response, self.trials, self.offset, self.structure, self.family, reml
        )

    def new_rows(self, table: pd.DataFrame, place: str = "The new table") -> NewRows:
        return NewRows(self, Evaluator(table, place, self._learned))


@dataclass(frozen=True)
class NewRows:
    """Other rows, with the levels, centres and polynomials of the rows that were fitted."""

    model: Model
    evaluator: Evaluator

    def columns(self, terms: Terms) -> Array:
        variables = {each: self._variable(each) for each in terms.variables}
        return design(terms, variables, len(self.evaluator.table)).matrix

    @property
    def offset(self) -> Array:
        return _offset(self.model.formula, self.evaluator)

    def levels(self, group: Group) -> Array:
        factor = crossed([self.evaluator.group(part) for part in group.parts], ":")
        remedy = "To predict for new ones, add --no-groups, or groups=False."
        return self._known(factor, group.name, group.levels, remedy).codes

    def _variable(self, expression: Expression) -> Variable:
        fitted = self.model.variables[expression]
        if isinstance(fitted, Factor):
            known = self._known(self.evaluator.group(expression), expression, fitted.levels, "")
            return replace(known, contrasts=fitted.contrasts)
        values = self.evaluator.variable(expression)
        if isinstance(values, Factor):
            raise InputError(
                f"{self.evaluator.place} has text for {expression}, which was numbers."
            )
        return values

    def _known(self, factor: Factor, name: object, levels: list[str], remedy: str) -> Factor:
        known = factor.with_levels(levels)
        if (is_new := (known.codes < 0) & (factor.codes >= 0)).any():
            label = factor.labels[is_new][0]
            raise InputError(f"The fit has no {name} {label!r}. {remedy or suggest(label, levels)}")
        return known


def _offset(formula: Formula, evaluator: Evaluator) -> Array:
    total = np.zeros(len(evaluator.table))
    for offset in formula.offsets:
        total = total + np.asarray(evaluator.numbers(offset))
    return total


def _in_rows(variables: Variables, rows: Array) -> Variables:
    return {
        name: values.in_rows(rows) if isinstance(values, Factor) else values[rows]
        for name, values in variables.items()
    }


def _with_contrasts(variables: Variables, contrasts: Mapping[str, str]) -> Variables:
    factors = {str(name).strip("`"): name for name, v in variables.items() if isinstance(v, Factor)}
    coded = dict(variables)
    for name, kind in contrasts.items():
        if name not in factors:
            raise InputError(
                f"Contrasts are for factors, and {name!r} is none. {suggest(name, factors)}"
            )
        values = variables[factors[name]]
        assert isinstance(values, Factor)
        coded[factors[name]] = replace(values, contrasts=contrasts_named(kind))
    return coded
