"""A test of each whole term, whatever contrasts its factors have: lmerTest's type III."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from syntaxlab.arrays import Array
from syntaxlab.errors import warn
from syntaxlab.stats.formulas.design import INTERCEPT, Design, design
from syntaxlab.stats.formulas.factors import SUM, TREATMENT, Factor
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.solver.basis import basis_of


def term_tests(fitted: Fitted) -> pd.DataFrame:
    """A term is tested as an equally weighted mean over the factors that it interacts with, and
    where the numbers that it interacts with are zero. An empty cell can leave it untestable."""
    summed, treated = _recoded(fitted, SUM), _recoded(fitted, TREATMENT)
    own = fitted.model.design.matrix[:, fitted.model.basis.kept]
    basis = basis_of(summed.matrix)
    projection = basis.transform @ (summed.matrix @ basis.transform).T / len(own)
    from_own = projection @ own
    from_treated = projection @ treated.matrix
    is_testable = basis.determines(np.eye(len(summed.names)))
    rows = []
    untestable = []
    for term in dict.fromkeys(summed.terms):
        if term == INTERCEPT:
            continue
        chosen = np.array(summed.terms) == term
        weights = np.full((chosen.sum(), own.shape[1]), np.nan)
        if is_testable[chosen].all():
            # The denominator's degrees of freedom depend on which differences span the term.
            weights = np.linalg.solve(from_treated[chosen][:, chosen], from_own[chosen])
        else:
            untestable.append(term)
        rows.append({"term": term} | _joint_test(fitted, weights))
    if untestable:
        warn(
            f"There is no test of {', '.join(untestable)}, since a cell is empty or other terms "
            "determine it. Compare the fits with and without it."
        )
    names = ["F", "df", "denominator_df"] if fitted.is_linear else ["chisq", "df"]
    return pd.DataFrame(rows, columns=["term", *names, "p"])


def _recoded(fitted: Fitted, contrasts: str) -> Design:
    model = fitted.model
    variables = {
        name: replace(values, contrasts=contrasts) if isinstance(values, Factor) else values
        for name, values in model.variables.items()
    }
    return design(model.formula.fixed, variables, len(model.rows))


def _joint_test(fitted: Fitted, weights: Array) -> dict[str, float]:
    count = len(weights)
    covariance = fitted.estimates.covariance(weights)
    if not np.isfinite(covariance).all():
        return {"df": count}
    values = fitted.estimates.values(weights)
    errors = np.sqrt(covariance.diagonal())
    chisq = float(
        values / errors @ np.linalg.solve(covariance / np.outer(errors, errors), values / errors)
    )
    if not fitted.is_linear:
        return {"chisq": chisq, "df": count, "p": special.chdtrc(count, chisq)}
    independent = np.linalg.eigh(covariance)[1].T @ weights
    denominator = _pooled_df(fitted.estimates.tests(independent).df)
    p = special.fdtrc(count, denominator, chisq / count)
    return {"F": chisq / count, "df": count, "denominator_df": denominator, "p": p}


def _pooled_df(parts: Array) -> float:
    """Fai and Cornelius's match of the F statistic's mean."""
    if np.ptp(parts) < 1e-8:
        return float(parts.mean())
    if (parts <= 2).any():
        return 2.0
    expected = (parts / (parts - 2)).sum()
    return float(2 * expected / (expected - len(parts)))
