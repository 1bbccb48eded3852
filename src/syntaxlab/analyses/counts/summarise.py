"""Tests on each language's table of orders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import pandas as pd

from syntaxlab.analyses.counts.measure import Measured
from syntaxlab.analyses.counts.plan import Plan
from syntaxlab.analyses.predictions.evidence import Evidence, Measure
from syntaxlab.analyses.predictions.expectation import bracket
from syntaxlab.analyses.predictions.plan import Claim
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.audit.correction import Audited, audited
from syntaxlab.items.structure import Structure
from syntaxlab.report.cards import MATCHES
from syntaxlab.stats.contingency import Association, association, rarer_than

NAME = "counts"


class Pattern(StrEnum):
    """How the gap compares with chance and with its rival, by one-sided tests."""

    AS_PREDICTED = "as predicted"
    RIVAL_ONLY = "rarer than its rival only"
    HARMONY_ONLY = "harmony only"
    AGAINST = "against the prediction"
    INCONCLUSIVE = "inconclusive"
    UNTESTABLE = "untestable"


@dataclass(frozen=True)
class OrderTests:
    counts: Mapping[str, int]
    pattern: Pattern
    association: Association | None = None
    expected: Mapping[str, float] = field(default_factory=dict)
    direct_p: float | None = None


ByLanguage = Mapping[str, OrderTests]


@dataclass(frozen=True)
class Summary:
    evidence: Evidence
    claims: Sequence[Claim]
    tests: ByLanguage
    adjacent: ByLanguage
    """On the stricter reading."""
    published: ByLanguage
    audits: Sequence[Audited]


def summarise(plan: Plan, measured: Measured) -> Summary:
    def tested(counts: Mapping[str, Mapping[str, int]]) -> ByLanguage:
        return {
            language: order_tests(cells, plan.structure, plan.context.alpha)
            for language, cells in counts.items()
        }

    cells = measured.cells
    tests = tested(_by_language(cells))
    audits = [
        audited(cell, rows, measured.labelled[cell], tests[cell.language].counts[cell.order])
        for cell, rows in plan.labelled.items()
    ]
    return Summary(
        Evidence(cells, {"count": Measure("number of matches", MATCHES)}),
        [] if plan.context.stated else [_gap_claim(plan, tests)],
        tests,
        tested(_by_language(cells[cells["adjacent"]])),
        tested(plan.settings.published),
        audits,
    )


def _by_language(cells: pd.DataFrame) -> dict[str, dict[str, int]]:
    return {
        language: rows.groupby("order", sort=False)["count"].sum().to_dict()
        for language, rows in cells.groupby("language", sort=False)
    }


def order_tests(counts: Mapping[str, int], structure: Structure, alpha: float) -> OrderTests:
    grid = [[structure.order(upper, lower) for lower in (True, False)] for upper in (True, False)]
    found = association([[counts[order] for order in row] for row in grid])
    if found is None:
        return OrderTests(counts, Pattern.UNTESTABLE)
    expected = dict(zip(grid[0] + grid[1], found.expected[0] + found.expected[1], strict=True))
    gap, rival = counts[structure.gap], counts[structure.rival]
    direct, reverse = rarer_than(gap, rival), rarer_than(rival, gap)
    p = found.p_yates if found.fisher_p is None else found.fisher_p
    is_short = gap < expected[structure.gap] and p < alpha
    if direct is not None and direct < alpha:
        pattern = Pattern.AS_PREDICTED if is_short else Pattern.RIVAL_ONLY
    elif reverse is not None and reverse < alpha:
        pattern = Pattern.AGAINST
    else:
        pattern = Pattern.HARMONY_ONLY if is_short else Pattern.INCONCLUSIVE
    return OrderTests(counts, pattern, found, expected, direct)


def _gap_claim(plan: Plan, tests: ByLanguage) -> Claim:
    gap, rival = plan.structure.gap, plan.structure.rival
    labels = plan.context.labels
    prediction = Prediction(
        says=f"{labels(gap)} is rarer than {labels(rival)}.",
        expect=f"{bracket({'order': gap})} < {bracket({'order': rival})}",
        by="language",
    )
    reason = "One of the heads is always on the same side."
    withheld = {name: reason for name in tests if tests[name].pattern is Pattern.UNTESTABLE}
    return Claim("gap", NAME, prediction, withheld)
