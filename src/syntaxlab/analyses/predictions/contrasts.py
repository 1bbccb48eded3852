"""A sum of brackets on measured rows: its estimate, and its error over the study's units."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from syntaxlab.analyses.predictions.coverage import (
    Untestable,
    check_balance,
    compares_models,
    usable,
)
from syntaxlab.analyses.predictions.evidence import MODEL, Evidence
from syntaxlab.analyses.predictions.expectation import Pick, Sum
from syntaxlab.arrays import Array
from syntaxlab.errors import counted
from syntaxlab.stats.contrasts import LEVELS_FOR_A_SAMPLE, CellMeans, distinct_within, outermost
from syntaxlab.stats.units import Estimate, Variance, with_variances

# A share of n cases is never surer than if about three had gone the other way.
_UNSEEN_CASES = 3


@dataclass(frozen=True)
class Contrast:
    test: Estimate
    """Its error is NaN if there is a `reason`."""
    means: dict[Pick, float] = field(default_factory=dict)
    units: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    reason: str = ""
    """Why there is no test."""

    def value_of(self, side: Sum) -> float:
        parts = (weight * self.means.get(pick, math.nan) for pick, weight in side.weights.items())
        return sum(parts, side.constant)


@dataclass(frozen=True)
class _Stack:
    """Each bracket's rows in turn, since brackets can overlap."""

    rows: Array
    cells: CellMeans
    pick_of_cell: Array


def contrast(
    evidence: Evidence,
    total: Sum,
    value: str | None = None,
    *,
    fixed: Collection[str] = (),
    compare_attested: bool = False,
) -> Contrast:
    """`fixed` are columns that the claim is about, which are no sample even if they are units."""
    value = value or evidence.default_value
    evidence, left_out = usable(evidence, total, value, compare_attested)
    try:
        check_balance(evidence, total)
    except Untestable as reason:
        is_all_lost = bool(left_out) and evidence.table.empty
        cause = f"Every item {next(iter(left_out))}." if is_all_lost else str(reason)
        return Contrast(Estimate(math.nan, math.nan, math.nan), left_out=left_out, reason=cause)
    groupings = unit_groupings(evidence, [*fixed, *total.pinned])
    stack = _stacked(evidence, total, value, equal_units(evidence, groupings))
    estimate = stack.cells.total + total.constant
    by_pick = np.bincount(stack.pick_of_cell, stack.cells.means) / np.bincount(stack.pick_of_cell)
    means = dict(zip(total.weights, by_pick.tolist(), strict=True))
    units = {name: int(codes.max()) + 1 for name, codes in groupings.items()}
    found = Contrast(Estimate(estimate, math.nan, math.nan), means, units, left_out)
    try:
        parts = _unit_variances(evidence, stack, groupings)
    except Untestable as reason:
        return replace(found, reason=str(reason))
    is_idle = sum(part.value for part in parts) < evidence.measure(value).resolution ** 2
    if is_idle and evidence.units and evidence.independent:
        # Such as a slot after the scored region, which a causal model never sees.
        over_items = contrast(replace(evidence, units={}), total, value, compare_attested=True)
        return replace(over_items, left_out=left_out)
    if len(evidence.models) >= LEVELS_FOR_A_SAMPLE and not compares_models(total):
        parts.append(_model_variance(evidence, stack))
        units[MODEL] = len(evidence.models)
    test = with_variances(estimate, parts, _least_variance(evidence, stack, value))
    if not test.se > 1e-12 * max(abs(estimate), np.abs(stack.cells.values).max()):
        return replace(found, reason="The values do not vary.")
    return replace(found, test=test)


def _stacked(evidence: Evidence, total: Sum, value: str, equal: Array | None) -> _Stack:
    design = evidence.cells()
    models = evidence.codes(evidence.table[MODEL]) if evidence.models else np.zeros_like(design)
    rows, cells, weights, picks = [], [], list[float](), []
    for number, (pick, weight) in enumerate(total.weights.items()):
        own = np.flatnonzero(evidence.picks.rows(pick))
        distinct, firsts, own_cells = np.unique(design[own], return_index=True, return_inverse=True)
        # Each model weighs the same, however many of the cells it has.
        cell_counts = np.bincount(models[own[firsts]])
        shares = cell_counts[models[own[firsts]]] * np.count_nonzero(cell_counts)
        rows.append(own)
        cells.append(own_cells + len(weights))
        weights += (weight / shares).tolist()
        picks += [number] * len(distinct)
    stacked = np.concatenate(rows)
    means = CellMeans(
        evidence.numbers(value)[stacked],
        np.concatenate(cells),
        np.array(weights),
        None if equal is None else equal[stacked],
    )
    return _Stack(stacked, means, np.array(picks))


def unit_groupings(evidence: Evidence, fixed: Collection[str] = ()) -> dict[str, Array]:
    """What a test on these rows is over: by name, a number for each row."""
    sampled = {
        name: values
        for name, values in evidence.units.items()
        if name not in fixed and _has_unit(evidence, name).any()
    }
    if not sampled and evidence.independent:
        sampled = dict([evidence.independent])
    groupings = {name: evidence.codes(values) for name, values in sampled.items()}
    # The first unit replicates the comparison. Another that has one value here is just a constant.
    names = [name for index, name in enumerate(groupings) if not index or groupings[name].any()]
    kept = outermost([groupings[name] for name in names])
    return {names[index]: groupings[names[index]] for index in kept}


def _has_unit(evidence: Evidence, name: str) -> Array:
    """A sentence whose frame lacks a slot has no filler of it, and so does not vary with them."""
    if name not in evidence.units:
        return np.ones(len(evidence.table), bool)
    return np.asarray(evidence.units[name].loc[evidence.table.index] != "")


def equal_units(evidence: Evidence, groupings: dict[str, Array]) -> Array | None:
    """The first unit, whose values weigh the same however many rows each has."""
    named = [codes for name, codes in groupings.items() if name in evidence.units]
    return named[0] if named and not evidence.weighs_rows else None


def _unit_variances(
    evidence: Evidence, stack: _Stack, groupings: dict[str, Array]
) -> list[Variance]:
    if not groupings:
        raise Untestable(
            "A bracket names one value of the unit that the test is over, so nothing replicates it."
        )
    parts = []
    for index, (name, codes) in enumerate(groupings.items()):
        count = int(codes.max()) + 1
        if not index and count < evidence.min_units:
            raise Untestable(f"It has {counted(count, name)}, of the {evidence.min_units} needed.")
        cells = stack.cells
        has_unit = np.bincount(cells.cells, _has_unit(evidence, name)[stack.rows]) > 0
        parts += replace(cells, weights=cells.weights * has_unit).variances(codes[stack.rows])
        if any(math.isnan(part.value) for part in parts):
            raise Untestable(f"A condition has only one {name}, so nothing replicates it.")
    return parts


def _model_variance(evidence: Evidence, stack: _Stack) -> Variance:
    cells = stack.cells
    model_of_cell = np.zeros(len(cells.weights), int)
    model_of_cell[cells.cells] = evidence.codes(evidence.table[MODEL])[stack.rows]
    count = len(evidence.models)
    effects = count * np.bincount(model_of_cell, cells.weights * cells.means)
    return Variance(float(np.var(effects, ddof=1)) / count, count - 1)


def _least_variance(evidence: Evidence, stack: _Stack, value: str) -> float:
    if not pd.api.types.is_bool_dtype(evidence.table[value]):
        return evidence.measure(value).resolution ** 2
    cells = stack.cells
    weights = np.bincount(stack.pick_of_cell, cells.weights)
    # Models see the same items, and so add no cases.
    cases = np.bincount(stack.pick_of_cell, cells.sizes)
    if evidence.models:
        picks = stack.pick_of_cell[cells.cells]
        models = evidence.codes(evidence.table[MODEL])[stack.rows]
        cases = np.bincount(picks, 1 / distinct_within(picks, models))
    return float(_UNSEEN_CASES * np.square(weights / cases).sum())
