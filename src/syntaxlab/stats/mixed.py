"""Mixed models that agree with lme4 and lmerTest. Only this module knows mixedlm."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.files import StrPath
from syntaxlab.sheets.cells import find_lookalike
from syntaxlab.sheets.reading import read_sheet
from syntaxlab.stats.formula import (
    INTERCEPT,
    Formula,
    as_factor,
    column,
    column_names,
    design,
    evaluate,
    parse_formula,
)

MAX_FIXED_COLUMNS = 500


@dataclass(frozen=True)
class MixedFit:
    formula: str
    method: str
    criterion: float
    """−2 log-likelihood: the REML criterion, the deviance, or its Laplace approximation."""
    parameters: int
    observations: int
    singular: bool
    converged: bool
    fixed: list[dict[str, Any]]
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.fixed)

    def term(self, name: str) -> dict[str, Any]:
        for row in self.fixed:
            if row["term"] == name:
                return row
        raise InputError(f"{self.formula} cannot estimate {name}: other terms determine it.")

    def __str__(self) -> str:
        title = (
            f"{self.formula}\n{self.method} criterion {self.criterion:.3f}, {self.observations}"
            " rows"
        )
        return "\n".join([title, self.table.to_string(index=False), *self.notes])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def lmer(
    formula: str,
    table: pd.DataFrame | StrPath,
    *,
    ml: bool = False,
    binomial: bool = False,
    tests: bool = True,
) -> MixedFit:
    """Fit by REML (or ML) with Satterthwaite tests; or a logistic model, as `glmer` does.

    Without `tests`, the fit has its criterion and no fixed effects, which is quicker.
    """
    import mixedlm

    parsed, place = parse_formula(formula), "The table"
    if not isinstance(table, pd.DataFrame):
        place, table = str(table), read_sheet(Path(table), column_names(formula))
    notes: list[str] = []
    variables = _variables(parsed, table, place, binomial, notes)
    fixed = _independent(design(parsed.fixed, variables), notes)
    plain_formula, data = _plain_model(parsed, variables, fixed, binomial)
    try:
        with warnings.catch_warnings(action="ignore"):
            if binomial:
                control = mixedlm.glmerControl(tolPwrss=1e-10)
                family, trials = mixedlm.families.Binomial(), variables["trials"].to_numpy()
                fit = mixedlm.glmer(plain_formula, data, family, weights=trials, control=control)
            else:
                fit = mixedlm.lmer(plain_formula, data, REML=not ml)
            rows = (_wald_tests if binomial else _satterthwaite_tests)(fit) if tests else []
    except (ValueError, RuntimeError) as error:
        raise InputError(f"Cannot fit {formula}: {error}") from None
    singular, converged = bool(fit.isSingular()), bool(fit.converged)
    if singular:
        notes.append("The fit is singular: a variance is zero, or a correlation is ±1.")
    if not converged:
        notes.append("The fit has not converged, so do not rely on it. Simplify the model.")
    return MixedFit(
        formula,
        "Laplace" if binomial else "ML" if ml else "REML",
        -2 * float(fit.logLik().value),
        len(fixed) + len(fit.theta) + (not binomial),
        len(data),
        singular,
        converged,
        [{"term": name} | row for name, row in zip(fixed, rows, strict=False)],
        notes,
    )


def _variables(
    formula: Formula, table: pd.DataFrame, place: str, binomial: bool, notes: list[str]
) -> pd.DataFrame:
    """Every variable of the formula, in the rows that have them all."""
    names = formula.fixed.variables + [v for term in formula.random for v in term.terms.variables]
    columns = {name: evaluate(name, table, place) for name in names}
    for name in {name for term in formula.random for name in term.group}:
        columns[f"|{name}"] = as_factor(column(table, name, place))
        if slip := find_lookalike(columns[f"|{name}"]):  # Words as groups do differ in this way.
            message = f"{slip.describe(name, place)}. They are taken as two groups."
            warnings.warn(message, SyntaxlabWarning, stacklevel=3)
    columns |= _response(formula.response, table, place, binomial, notes)
    variables = pd.DataFrame(columns).dropna()
    if len(variables) < 3:
        raise InputError(f"{place} has {len(variables)} complete rows, too few to fit.")
    if missing := len(table) - len(variables):
        notes.append(f"{missing} rows with a missing value were left out.")
    for name, values in variables.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            variables[name] = values.cat.remove_unused_categories()
        elif np.isinf(values).any():
            name = formula.response if name == "~" else name
            raise InputError(f"{place}, line {np.isinf(values).idxmax()}: {name} is infinite.")
    return variables


def _response(
    name: str, table: pd.DataFrame, place: str, binomial: bool, notes: list[str]
) -> dict[str, pd.Series]:
    if binomial and (counts := re.fullmatch(r"cbind\(([^,]+),(.+)\)", name)):
        successes, failures = (evaluate(part.strip(), table, place) for part in counts.groups())
        return {"~": successes / (successes + failures), "trials": successes + failures}
    values = evaluate(name, table, place)
    is_factor = isinstance(values.dtype, pd.CategoricalDtype)
    if not binomial:
        if is_factor or values.nunique() < 2:
            raise InputError(f"The response {name} must be numbers that vary.")
        return {"~": values}
    if values.nunique() != 2 or not (is_factor or values.dropna().isin([0, 1]).all()):
        raise InputError(f"The binomial response {name} must have two values, such as 0 and 1.")
    if is_factor:
        success = values.cat.remove_unused_categories().cat.categories[1]
        notes.append(f"Estimates are log-odds that {name} is {success}.")
        values = (values == success).astype(float).where(values.notna())
    return {"~": values, "trials": pd.Series(1.0, values.index)}


def _independent(columns: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Without the columns that earlier ones determine, as in lme4."""
    if not 0 < len(columns) <= MAX_FIXED_COLUMNS:
        raise InputError(
            f"The fixed effects make {len(columns)} columns; the limit is 1 to "
            f"{MAX_FIXED_COLUMNS}. A factor with many levels belongs in a random term."
        )
    kept, basis = {}, np.empty((0, len(next(iter(columns.values())))))
    for name, values in columns.items():
        rest = values - (basis @ values) @ basis
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(values):
            kept[name], basis = values, np.vstack([basis, rest / np.linalg.norm(rest)])
        else:
            notes.append(f"{name} was dropped, since other terms determine it.")
    return kept


def _plain_model(
    formula: Formula, variables: pd.DataFrame, fixed: dict[str, Any], binomial: bool
) -> tuple[str, pd.DataFrame]:
    """The model in numbered columns, since mixedlm reads richer formulas differently from R."""
    data = {"y": variables["~"].to_numpy()}

    def add(columns: dict[str, Any]) -> str:
        names = ["1" if INTERCEPT in columns else "0"]
        for name, values in columns.items():
            if name != INTERCEPT:
                names.append(f"x{len(data)}")
                data[names[-1]] = values
        return " + ".join(names)

    parts = [add(fixed)]
    for index, term in enumerate(formula.random):
        label = ":".join(term.group)
        for name in term.terms.variables:
            if not term.correlated and isinstance(variables[name].dtype, pd.CategoricalDtype):
                raise InputError(
                    f"({name}||{label}) is refused: with a factor, R's || does not remove the "
                    f"correlations. Use |, or code {name} as numbers."
                )
        levels = variables.groupby([f"|{name}" for name in term.group], observed=True).ngroup()
        columns, count = design(term.terms, variables), levels.max() + 1
        if count < 2 or (
            not binomial and count * (len(columns) if term.correlated else 1) >= len(levels)
        ):
            raise InputError(
                f"{label} has {count} levels in {len(levels)} rows, so its random effects cannot "
                "be estimated. It needs two levels or more, and fewer effects than rows."
            )
        data[f"g{index}"] = levels.to_numpy()
        parts.append(f"({add(columns)} {'|' if term.correlated else '||'} g{index})")
    return "y ~ " + " + ".join(parts), pd.DataFrame(data)


def _satterthwaite_tests(fit: Any) -> list[dict[str, float]]:
    from mixedlm.inference.ddf import satterthwaite_df
    from scipy.special import stdtr

    se, df = np.sqrt(np.diag(fit.vcov())), satterthwaite_df(fit).df
    t = fit.beta / se
    return _records(estimate=fit.beta, se=se, df=df, t=t, p=2 * stdtr(df, -abs(t)))


def _wald_tests(fit: Any) -> list[dict[str, float]]:
    """Like lme4, from the curvature in all parameters, so that uncertain variances count."""
    from scipy.special import ndtr

    covariance, thetas = fit.vcov(), len(fit.theta)
    steps = 0.01 * np.concatenate([np.full(thetas, 0.1), np.sqrt(np.diag(covariance))])
    hessian = _hessian(fit.as_function(), np.concatenate([fit.theta, fit.beta]), steps)
    if np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian).min() > 0:
        covariance = 2 * np.linalg.inv(hessian)[thetas:, thetas:]
    se = np.sqrt(np.diag(covariance))
    z = fit.beta / se
    return _records(estimate=fit.beta, se=se, z=z, p=2 * ndtr(-abs(z)))


def _hessian(function: Callable[[Any], float], point: Any, steps: Any) -> Any:
    moves, hessian = np.diag(steps), np.empty((len(point), len(point)))
    for i, j in combinations_with_replacement(range(len(point)), 2):
        corners = (
            a * b * function(point + a * moves[i] + b * moves[j]) for a in (1, -1) for b in (1, -1)
        )
        hessian[i, j] = hessian[j, i] = sum(corners) / (4 * steps[i] * steps[j])
    return hessian


def _records(**columns: Any) -> list[dict[str, float]]:
    return list(pd.DataFrame(columns).to_dict("records"))


def likelihood_ratio(reduced: MixedFit, full: MixedFit) -> dict[str, float]:
    from scipy.special import chdtrc

    chisq = max(reduced.criterion - full.criterion, 0.0)
    df = full.parameters - reduced.parameters
    return {"chisq": chisq, "df": df, "p": float(chdtrc(df, chisq))}
