"""Main effects and interactions, such as the 2 × 2 interaction of an island design."""

from dataclasses import dataclass
from itertools import product

import pandas as pd

from syntaxlab.analyses.predictions.contrasts import contrast
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import mean_of
from syntaxlab.analyses.terms import Levels, Term, model_rows, term_row, terms_of


@dataclass(frozen=True)
class Factorial:
    levels: Levels
    terms: pd.DataFrame
    highest: list[Term]
    """The interactions of all the factors."""
    by_model: pd.DataFrame
    """Those in each model."""


def factorial(evidence: Evidence, levels: Levels) -> Factorial:
    terms = terms_of(levels)
    rows = [term_row(evidence, term.name, term.total()) for term in terms]
    highest = [term for term in terms if len(term.steps) == len(levels)]
    by_model = pd.DataFrame(
        {"effect": term.name, MODEL: model} | contrast(own, term.total()).test.row()
        for (model,), own in evidence.groups([MODEL]).items()
        for term in highest
    )
    table = pd.DataFrame(rows + model_rows(evidence, terms))
    return Factorial(levels, table, highest, by_model.rename(columns={"estimate": "mean"}))


def cell_means(evidence: Evidence, levels: Levels, value: str, is_relative: bool) -> pd.DataFrame:
    """If it `is_relative`, each is less the mean of them all, so that how items differ in general
    does not widen its interval."""
    rows = []
    for (model,), own in evidence.groups([MODEL]).items():
        for chosen in product(*levels.values()):
            cell = dict(zip(levels, chosen, strict=True))
            total = mean_of(cell).minus(mean_of({})) if is_relative else mean_of(cell)
            rows.append({MODEL: model} | cell | contrast(own, total, value).test.row())
    return pd.DataFrame(rows)
