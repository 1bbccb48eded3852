"""Which rows a contrast can use, so that it compares like with like."""

import numpy as np

from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import Sum, pick_text
from syntaxlab.arrays import Array
from syntaxlab.stats.contrasts import distinct_within, joint, linked

BLANK = "has no value"
INCOMPLETE = "lacks a condition or a score"
MIXED = "sets an attested sentence against a constructed one"


class Untestable(Exception):
    """Its message is the reason."""


def compares_models(total: Sum) -> bool:
    tests = {tuple(test for test in pick if test.column == MODEL) for pick in total.weights}
    return len(tests) > 1


def usable(
    evidence: Evidence, total: Sum, value: str, compare_attested: bool
) -> tuple[Evidence, dict[str, int]]:
    """Also how many items are left out, by reason."""
    evidence = evidence.relevant_to(total)
    has_value = np.isfinite(evidence.numbers(value))
    if evidence.item is None and not has_value.all():
        return evidence.only(has_value), {BLANK: int((~has_value).sum())}
    if evidence.item is None or not has_value.any():
        return evidence.only(has_value), {}
    cells = evidence.cells()
    evidence = evidence.only(np.isin(cells, cells[has_value]))  # A pair's value is on one row.
    faults = {INCOMPLETE: _is_incomplete(evidence, value, compares_models(total))}
    if evidence.attested is not None and not compare_attested:
        faults[MIXED] = _is_mixed(evidence) & ~faults[INCOMPLETE]
    items = evidence.codes(evidence.item)
    left_out = {reason: len(set(items[rows])) for reason, rows in faults.items() if rows.any()}
    return evidence.only(~np.any(list(faults.values()), axis=0)), left_out


def _is_incomplete(evidence: Evidence, value: str, needs_every_model: bool) -> Array:
    """Items differ far more than conditions do, so one that is in only some of the cells that
    share items would count as an effect."""
    assert evidence.item is not None
    items = evidence.codes(evidence.item)
    if evidence.models and not needs_every_model:
        items = joint([items, evidence.codes(evidence.table[MODEL])])
    cells = evidence.cells()
    has_value = np.isfinite(evidence.numbers(value))
    needed = distinct_within(linked(items, cells), cells)
    return np.asarray((distinct_within(items, cells, has_value) < needed) | ~has_value)


def _is_mixed(evidence: Evidence) -> Array:
    """An item whose sentences here are of both kinds; or, between items, the attested ones."""
    assert evidence.item is not None and evidence.attested is not None
    is_attested = evidence.attested.loc[evidence.table.index]
    if is_attested.all():
        return np.zeros(len(is_attested), bool)
    return np.asarray(is_attested.groupby(evidence.codes(evidence.item)).transform("any"))


def check_balance(evidence: Evidence, total: Sum) -> None:
    """Brackets that average over different cells would take another factor's effect for theirs."""
    rows = {pick: evidence.picks.rows(pick) for pick in total.weights}
    if empty := [pick for pick in rows if not rows[pick].any()]:
        raise Untestable(f"No row with a value is in {pick_text(empty[0])}.")
    codes = {name: evidence.codes(evidence.table[name]) for name in evidence.cell_columns}
    first, *others = rows
    for other in others:
        named = {test.column for test in first + other}
        shared = [
            name
            for name in codes
            # A factor whose levels the two do not share is nested in what they compare.
            if name not in named
            and np.isin(codes[name][rows[first]], codes[name][rows[other]]).any()
        ]
        if not shared:
            continue
        cells = joint([codes[name] for name in shared])
        if not np.array_equal(np.unique(cells[rows[first]]), np.unique(cells[rows[other]])):
            raise Untestable(
                f"{pick_text(first)} and {pick_text(other)} do not have the same cells of "
                f"{' × '.join(shared)}. Name the levels that both have."
            )
