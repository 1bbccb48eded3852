"""A weighted sum of cell means, with the error that its sampled units give it.

The units are such things as items, nouns or verbs. With each unit in every cell this is the paired
t-test on the units' means, and with each unit in one cell it is Welch's. Where several kinds of
unit are crossed their variances add, as in Clark's min F′.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from syntaxlab.arrays import Array
from syntaxlab.stats.units import Variance

LEVELS_FOR_A_SAMPLE = 5
"""Fewer models or paradigms are too few to stand for others."""


@dataclass(frozen=True)
class CellMeans:
    values: Array
    cells: Array
    """For each value, its cell's number from 0. No cell is empty."""
    weights: Array
    """For each cell."""
    equal: Array | None = None
    """For each value, its unit's number, if a cell's units weigh the same and not its values."""

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.cells)

    @cached_property
    def shares(self) -> Array:
        """Each value's weight in its cell."""
        own = np.ones(len(self.cells))
        if self.equal is not None:
            own = equal_weights(self.equal * len(self.weights) + self.cells)
        return np.asarray(own / np.bincount(self.cells, own)[self.cells])

    @cached_property
    def means(self) -> Array:
        return np.bincount(self.cells, self.shares * self.values)

    @property
    def total(self) -> float:
        return float(self.weights @ self.means)

    def variances(self, units: Array) -> list[Variance]:
        """What sampling these units, numbered from 0 for each value, adds to the total's variance.
        There is a part for each set of cells that share no unit with the others, and it is NaN
        if a cell that counts has a single unit."""
        cell_count = len(self.weights)
        pairs, pair_of_row = np.unique(units * cell_count + self.cells, return_inverse=True)
        unit, cell = np.divmod(pairs, cell_count)
        is_alone = np.bincount(cell)[cell] == 1
        if self.weights[cell[is_alone]].any():
            return [Variance(nan, nan)]
        share = np.bincount(pair_of_row, self.shares)
        residuals = self.values - self.means[self.cells]
        pull = np.bincount(pair_of_row, self.shares * residuals)
        influence = np.bincount(
            unit, self.weights[cell] * pull / np.where(is_alone, 1, _shrinkage(share, cell))
        )
        load = np.bincount(unit, np.abs(self.weights[cell]) * share)
        block_of_unit = _blocks(unit, cell)
        blocks = [block_of_unit == block for block in np.unique(block_of_unit[load > 0])]
        return [
            Variance(float(np.square(influence[rows]).sum()), _degrees_of_freedom(load[rows]))
            for rows in blocks
        ]


def equal_weights(units: Array) -> Array:
    """For each row, so that every unit's add up to 1. Or a frequent verb would be most of a mean,
    and leave it next to no degrees of freedom."""
    _, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return np.asarray(1 / sizes[unit_of_row])


def _shrinkage(share: Array, cell: Array) -> Array:
    """A unit pulls its cell's mean toward itself, and so has too small a residual. This is by how
    much, whether its rows vary apart or together."""
    apart = 1 - share
    together = 1 - 2 * share + np.bincount(cell, share**2)[cell]
    return np.asarray(np.sqrt(np.minimum(apart, together).clip(0)))


def _blocks(unit: Array, cell: Array) -> Array:
    unit_count = unit.max() + 1
    size = unit_count + cell.max() + 1
    links = coo_array((np.ones(len(unit)), (unit, unit_count + cell)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][:unit_count])


def _degrees_of_freedom(load: Array) -> float:
    """One less than the number of equal units that would be as informative as these."""
    effective = np.square(load).sum() ** 2 / np.power(load, 4).sum()
    return max(1.0, round(float(effective) - 1, 9))


def outermost(groupings: Sequence[Array]) -> list[int]:
    """Which groupings are nested in no other. A nested one's variance is already in the other's."""
    by_size = sorted(range(len(groupings)), key=lambda index: groupings[index].max())
    kept: list[int] = []
    for index in by_size:
        if not any(_is_nested(groupings[index], groupings[outer]) for outer in kept):
            kept.append(index)
    return sorted(kept)


def _is_nested(inner: Array, outer: Array) -> bool:
    one_outer = np.zeros(inner.max() + 1, outer.dtype)
    one_outer[inner] = outer
    return bool((one_outer[inner] == outer).all())


def linked(members: Array, keys: Array) -> Array:
    """For each row, a number that its member shares with all those that any key ties it to."""
    return np.asarray(_blocks(members, keys)[members]) if len(members) else members


def joint(codes: Sequence[Array]) -> Array:
    """A number from 0 for each combination."""
    found = np.zeros(len(codes[0]), int)
    for own in codes:
        found = pd.factorize(found * (own.max(initial=0) + 1) + own)[0]
    return found


def distinct_within(groups: Array, values: Array, counted: Array | bool = True) -> Array:
    """For each row, how many different values its group's counted rows have."""
    width = values.max() + 1
    pairs = pd.unique((groups * width + values)[np.broadcast_to(counted, groups.shape)])
    return np.asarray(np.bincount(pairs // width, minlength=groups.max() + 1)[groups])
