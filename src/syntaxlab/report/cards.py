"""The predictions as the report's first screen words them."""

import math
from collections import Counter
from typing import NamedTuple

from syntaxlab.report.labels import Labels
from syntaxlab.report.numbers import interval, listing, number, p_equals
from syntaxlab.report.verdicts import Outcome, Result, Verdict

MATCHES = "matches"
"""The unit of a prediction about counts."""
_MOST_GROUPS = 8


class Line(NamedTuple):
    group: str
    verdict: Verdict
    effect: str
    details: str


class Card(NamedTuple):
    says: str
    verdict: Verdict
    tally: str
    """The verdicts of the groups, if there are several."""
    lines: list[Line]
    notes: list[str]


def card(result: Result, labels: Labels) -> Card:
    overall = result.overall
    tally = Counter(outcome.verdict for outcome in overall)
    in_groups = ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict])
    lines = [_line(result, outcome, labels) for outcome in overall[:_MOST_GROUPS]]
    notes = [_basis(result, labels), *_by_model(result)]
    if len(overall) > _MOST_GROUPS:
        notes.append(f"All {len(overall)} groups are in the table of predictions.")
    return Card(result.says, result.verdict, in_groups if len(overall) > 1 else "", lines, notes)


def _line(result: Result, outcome: Outcome, labels: Labels) -> Line:
    if outcome.verdict is Verdict.UNTESTABLE:
        return Line(labels(outcome.group), outcome.verdict, "", outcome.reason)
    sides = f"{_amount(result, outcome.left)} against {_amount(result, outcome.right)}"
    details = f"{sides}; {uncertainty(result, outcome)}"
    return Line(labels(outcome.group), outcome.verdict, effect(result, outcome), details)


def _amount(result: Result, value: float) -> str:
    is_count = result.unit == MATCHES and math.isfinite(value) and value == round(value)
    return f"{value:,.0f}".replace("-", "−") if is_count else number(value)


def effect(result: Result, outcome: Outcome) -> str:
    sign = "+" if outcome.estimate > 0 else ""
    return f"{sign}{_amount(result, outcome.estimate)} {result.unit}".strip()


def uncertainty(result: Result, outcome: Outcome) -> str:
    reach = f"{100 * result.level:g}% interval {interval(outcome.low, outcome.high)}"
    test = f"equivalence within ±{result.margin:g}, " if result.margin else ""
    return f"{reach}, {test}{p_equals(outcome.p)}"


def _basis(result: Result, labels: Labels) -> str:
    sizes = [outcome.units for outcome in result.overall if outcome.units]
    measure = result.measure[:1].upper() + result.measure[1:]
    if not sizes:
        return f"{measure}."
    if all(size == sizes[0] for size in sizes):
        return f"{measure}, over {listing(labels.counted(n, k) for k, n in sizes[0].items())}."
    return f"{measure}, over {listing(map(labels.plural, sizes[0]))}."


def _by_model(result: Result) -> list[str]:
    overall = result.overall
    own = [outcome for outcome in result.outcomes if outcome not in overall]
    if not own:
        return []
    models: dict[str, list[Verdict]] = {}
    for outcome in own:
        models.setdefault(outcome.model, []).append(outcome.verdict)
    if len(overall) > 1:
        parts = [f"{name} in {v.count(Verdict.MET)} of {len(v)}" for name, v in models.items()]
        return [f"Met by {listing(parts)}."]
    by_verdict = {v: [name for name in models if models[name] == [v]] for v in Verdict}
    parts = [f"{v} in {listing(names)}" for v, names in by_verdict.items() if names]
    return [f"By model: {'; '.join(parts)}."]
