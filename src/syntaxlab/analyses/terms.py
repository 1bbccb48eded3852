"""The main effects and interactions of a design, each as a contrast."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

from syntaxlab.analyses.predictions.contrasts import contrast
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import Sum, bracket, mean_of
from syntaxlab.stats.contrasts import LEVELS_FOR_A_SAMPLE

Levels = Mapping[str, Sequence[str]]
_Cell = tuple[float, dict[str, str]]


class Step(NamedTuple):
    """From a factor's first level to another."""

    factor: str
    first: str
    level: str
    name: str


class Term(NamedTuple):
    steps: tuple[Step, ...]

    @property
    def name(self) -> str:
        return ":".join(step.name for step in self.steps) or "(Intercept)"

    @property
    def cells(self) -> list[_Cell]:
        cells: list[_Cell] = [(1.0, {})]
        for step in self.steps:
            sides = [(1, step.level), (-1, step.first)]
            cells = [
                (w * sign, at | {step.factor: level}) for w, at in cells for sign, level in sides
            ]
        return cells

    def total(self, within: Mapping[str, str] | None = None) -> Sum:
        total = Sum({})
        for weight, cell in self.cells:
            total = total.plus(mean_of({**cell, **(within or {})}).times(weight))
        return total

    @property
    def expect(self) -> str:
        """That the term is not zero."""
        first, *others = self.steps
        sides = []
        for level in (first.level, first.first):
            parts = [
                f"{'+' if weight > 0 else '-'} {bracket({first.factor: level} | cell)}"
                for weight, cell in Term(tuple(others)).cells
            ]
            sides.append(" ".join(parts).removeprefix("+ "))
        return " != ".join(sides)


def steps_of(factor: str, levels: Sequence[str]) -> list[Step]:
    first, *others = levels
    return [
        Step(factor, first, level, factor if len(others) == 1 else f"{factor}[{level}]")
        for level in others
    ]


def terms_of(levels: Levels) -> list[Term]:
    """From the intercept to the highest interactions."""
    steps = [steps_of(factor, own) for factor, own in levels.items()]
    return [
        Term(chosen)
        for order in range(len(steps) + 1)
        for factors in combinations(steps, order)
        for chosen in product(*factors)
    ]


def term_row(evidence: Evidence, name: str, total: Sum) -> dict[str, Any]:
    test = contrast(evidence, total).test
    numbers = {"estimate": test.estimate, "se": test.se, "df": test.df}
    return {"term": name, **numbers, "t": test.estimate / test.se, "p": test.p}


def model_rows(evidence: Evidence, terms: Sequence[Term]) -> list[dict[str, Any]]:
    """How far each model but the last is from the models' mean, where they are too few to be a
    sample. Each is tested against how that differs from unit to unit."""
    models = evidence.models
    if len(models) >= LEVELS_FOR_A_SAMPLE:
        return []
    return [
        term_row(
            evidence,
            ":".join([*(step.name for step in term.steps), f"model[{model}]"]),
            term.total({MODEL: model}).minus(term.total()),
        )
        for term in terms
        for model in models[:-1]
    ]
