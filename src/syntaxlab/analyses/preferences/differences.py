"""The mean lead of the good member over the bad, and checks on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.contrasts import contrast, equal_units, unit_groupings
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import mean_of
from syntaxlab.stats.contrasts import equal_weights
from syntaxlab.stats.units import Estimate, mean_adjusted_for, means_without_each

_FEWEST_TO_CHECK = 3


@dataclass(frozen=True)
class Check:
    mean: float
    units: int
    least_without_one: float
    most_without_one: float
    token_difference: float
    adjusted: Estimate
    """The mean at equal numbers of tokens."""


@dataclass(frozen=True)
class Difference:
    paradigm: str
    model: str
    pairs: int
    units: int
    test: Estimate
    above_zero: float
    check: Check | None


def differences(
    evidence: Evidence, extra_tokens: pd.Series, left_in_turn: pd.Series | None
) -> list[Difference]:
    """`extra_tokens` are the good member's. `left_in_turn` has what is left out in turn, if not
    the first unit."""
    scored = evidence.having("difference")
    found = []
    for (paradigm,), rows in scored.groups(["paradigm"]).items():
        for (model,), own in rows.groups([MODEL]).items():
            values = own.table["difference"]
            mean = contrast(own, mean_of({}), "difference", compare_attested=True)
            units = next(iter(mean.units.values()), 0)
            is_checked = not mean.reason and len(values) >= _FEWEST_TO_CHECK
            check = _check(own, extra_tokens, left_in_turn) if is_checked else None
            above_zero = float((values > 0).mean())
            found.append(
                Difference(paradigm, model, len(values), units, mean.test, above_zero, check)
            )
    return found


def _check(evidence: Evidence, extra_tokens: pd.Series, left_in_turn: pd.Series | None) -> Check:
    values = evidence.table["difference"].to_numpy(float)
    tokens = extra_tokens[evidence.table.index].to_numpy(float)
    groupings = unit_groupings(evidence)
    equal = equal_units(evidence, groupings)
    weights = np.ones(len(values)) if equal is None else equal_weights(equal)
    units = next(iter(groupings.values())) if left_in_turn is None else evidence.codes(left_in_turn)
    others = means_without_each(values, weights, units)
    return Check(
        float(np.average(values, weights=weights)),
        len(others),
        others.min(),
        others.max(),
        float(np.average(tokens, weights=weights)),
        mean_adjusted_for(values, tokens, weights, list(groupings.values())),
    )


def differences_table(found: list[Difference]) -> pd.DataFrame:
    rows = [
        (
            d.paradigm,
            d.model,
            d.pairs,
            d.units,
            d.test.estimate,
            *d.test.interval(),
            d.test.p_above(),
        )
        for d in found
    ]
    return pd.DataFrame(rows, columns=["paradigm", MODEL, "n", "units", "mean", "low", "high", "p"])


def checks_table(found: list[Difference], group: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            group: difference.paradigm,
            MODEL: difference.model,
            "mean": check.mean,
            "units": check.units,
            "least_without_one": check.least_without_one,
            "most_without_one": check.most_without_one,
            "token_difference": check.token_difference,
            "at_equal_tokens": check.adjusted.estimate,
            "adjusted_p": check.adjusted.p_above(),
        }
        for difference in found
        if (check := difference.check)
    )
