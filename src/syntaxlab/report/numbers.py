"""Numbers and lists as a reader expects them."""

import math
from collections.abc import Iterable
from typing import Any

lazy from syntaxlab.stats.crosstab import TableAssociation


def number(value: float) -> str:
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
    size = abs(value)
    digits = 0 if size >= 10_000 else 1 if size >= 100 else 2 if size >= 10 else 3
    text = f"{value:.1e}" if 0 < size < 0.0005 else f"{value:,.{digits}f}"
    return text.replace("-", "−", 1) if value < 0 else text


def p_value(p: float) -> str:
    if math.isnan(p):
        return "undefined"
    return (
        "< 1e-16"
        if p < 1e-16
        else f"{p:.1e}"
        if p < 0.001
        else f"{p:.3f}"
        if p < 0.1
        else f"{p:.2f}"
    )


def p_equals(p: float) -> str:
    return f"p {p_value(p)}" if p < 1e-16 else f"p = {p_value(p)}"


def interval(low: float, high: float) -> str:
    return f"{number(low)} to {number(high)}"


def listing(items: Iterable[object]) -> str:
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def cell(column: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    if isinstance(value, float):
        is_p = "p" in column.split("_") and column != "delta_p" and 0 <= value <= 1
        return p_value(value) if is_p else number(value)
    return str(value)


def association_sentence(found: TableAssociation | None) -> str:
    if found is None:
        return "One of the two has a single value, so there is no association to test."
    test = "too sparse for a p" if found.p is None else f"{p_equals(found.p)} by {found.test}"
    return (
        f"In the {found.rows:,} × {found.columns:,} table, χ²({found.df:,}) = {number(found.chi2)},"
        f" {test}; Cramér's V is {number(found.cramers_v)}."
    )
