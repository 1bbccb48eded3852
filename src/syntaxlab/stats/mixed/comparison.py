"""The likelihood-ratio test of one model against a simpler one."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.mixed.model import Model
from syntaxlab.stats.mixed.summary import Summary
from syntaxlab.stats.solver.basis import basis_of
from syntaxlab.stats.solver.structure import Grouping

# More than this below the simpler model's likelihood, the fuller fit is not at its optimum.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Comparison:
    reduced: str
    full: str
    chisq: float
    df: int
    p: float
    """NaN if either fit has not converged."""
    reduced_aic: float
    full_aic: float


def likelihood_ratio(reduced: Summary, full: Summary) -> Comparison:
    """Of fits that are known to be comparable."""
    gain = reduced.criterion - full.criterion
    df = full.parameters - reduced.parameters
    is_sound = reduced.converged and full.converged and gain > -_ROUNDING
    p = float(special.chdtrc(df, max(gain, 0))) if is_sound else math.nan
    aics = (fit.criterion + 2 * fit.parameters for fit in (reduced, full))
    return Comparison(reduced.formula, full.formula, max(gain, 0.0), df, p, *aics)


def compare(first: Fitted, second: Fitted) -> Comparison:
    """In either order. Both are fitted again by maximum likelihood."""
    reduced, full = sorted((first, second), key=lambda fitted: fitted.parameters)
    _check_same_data(reduced.model, full.model)
    is_nested = _is_nested(reduced.model, full.model)
    if is_nested and reduced.parameters == full.parameters:
        raise InputError(
            "The two formulas are the same model. To test a term whose interaction stays, use the "
            "tests of whole terms, or code its factor as numbers."
        )
    if not is_nested:
        raise InputError(
            f"{reduced.model.formula.text} is not a special case of {full.model.formula.text}, so "
            "no likelihood-ratio test compares them. Leave terms out of one to make the other."
        )
    return likelihood_ratio(reduced.by_ml.summary(), full.by_ml.summary())


def _check_same_data(a: Model, b: Model) -> None:
    if not a.table.index.equals(b.table.index):
        raise InputError(
            f"The fits use different rows ({len(a.rows):,} and {len(b.rows):,}), so their "
            "likelihoods cannot be compared. Fit both to one table, without the rows that have "
            "a missing value."
        )
    is_same = np.array_equal(a.response, b.response) and np.array_equal(a.trials, b.trials)
    if type(a.family) is not type(b.family) or not is_same:
        raise InputError(
            "The fits have different responses or families, so they cannot be compared."
        )


def _is_nested(reduced: Model, full: Model) -> bool:
    needed = np.column_stack([reduced.design.matrix, reduced.offset - full.offset])
    if not _spans(full.design.matrix, needed):
        return False
    for grouping in reduced.groupings:
        alike = [other for other in full.groupings if _has_same_levels(grouping, other)]
        blocks = [block for other in alike for block in other.blocks]
        if not all(any(_spans(block, own) for block in blocks) for own in grouping.blocks):
            return False
    return True


def _spans(columns: Array, others: Array) -> bool:
    orthonormal = columns @ basis_of(columns).transform
    outside = others - orthonormal @ (orthonormal.T @ others) / len(columns)
    return bool((np.linalg.norm(outside, axis=0) <= 1e-7 * np.linalg.norm(others, axis=0)).all())


def _has_same_levels(a: Grouping, b: Grouping) -> bool:
    return a.count == b.count == len(np.unique(a.levels * b.count + b.levels))
