"""Shares, association and attraction in a table of counts of any size.

A table is a DataFrame of its cells: a column for each key, then `count`. Empty cells may be left
out. Its cases are taken as independent.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy
lazy from scipy.stats import random_table

from syntaxlab.arrays import Array
from syntaxlab.stats.proportions import wilson_interval

SIMULATIONS = 9999
MOST_SIMULATED_CELLS = 5000
_BATCH = 200
_TIE = 1e-7


def with_shares(
    cells: pd.DataFrame, keys: Sequence[str], words: Sequence[int | None]
) -> pd.DataFrame:
    """A share is among the cells that differ only in the last key. `words` is the size of the
    text in which each cell was counted."""
    counts = cells["count"]
    groups = [cells[key] for key in keys[:-1]] or np.zeros(len(cells))
    totals = counts.groupby(groups, dropna=False).transform("sum")
    low, high = wilson_interval(counts, totals)
    sizes = pd.Series(words, cells.index, float if None in words else "int64")
    rates = {"per_million": 1e6 * counts / sizes, "words": sizes}
    shared = cells[[*keys, "count"]].assign(share=counts / totals, low=low, high=high, **rates)
    return pd.concat([shared, cells.drop(columns=[*keys, "count"])], axis=1)


class _Margins(NamedTuple):
    row: Array
    """For each cell, its number."""
    column: Array
    counts: Array
    row_totals: Array
    column_totals: Array

    @classmethod
    def of(cls, cells: pd.DataFrame) -> _Margins:
        row, column = (pd.factorize(cells.iloc[:, n], use_na_sentinel=False)[0] for n in (0, 1))
        counts = cells["count"].to_numpy(float)
        return cls(row, column, counts, np.bincount(row, counts), np.bincount(column, counts))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_totals), len(self.column_totals)

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def expected(self) -> Array:
        return np.asarray(self.row_totals[self.row] * self.column_totals[self.column] / self.total)


@dataclass(frozen=True)
class TableAssociation:
    rows: int
    columns: int
    total: int
    chi2: float
    df: int
    p: float | None
    """None if the table is both too sparse for χ² and too large to simulate."""
    test: str
    cramers_v: float

    def plain(self) -> dict[str, Any]:
        return asdict(self)


def table_association(cells: pd.DataFrame, seed: int) -> TableAssociation | None:
    """Between the first two columns. None if either has only one value."""
    table = _Margins.of(cells[cells["count"] > 0])
    rows, columns = table.shape
    if min(rows, columns) < 2:
        return None
    expected = table.expected
    in_empty_cells = max(table.total - expected.sum(), 0) * (len(expected) < rows * columns)
    chi2 = float((np.square(table.counts - expected) / expected).sum() + in_empty_cells)
    df = (rows - 1) * (columns - 1)
    p, test = _p_value(table, chi2, df, seed)
    v = float(np.sqrt(chi2 / table.total / (min(rows, columns) - 1)))
    return TableAssociation(rows, columns, int(table.total), chi2, df, p, test, v)


def _p_value(table: _Margins, chi2: float, df: int, seed: int) -> tuple[float | None, str]:
    size = table.shape[0] * table.shape[1]
    # Cochran's rule.
    if _cells_expecting(table, 1).sum() == size and _cells_expecting(table, 5).sum() >= 0.8 * size:
        return float(chdtrc(df, chi2)), "Pearson's χ²"
    if df == 1:
        return float(_fisher(table)[0]), "Fisher's exact test"
    if size > MOST_SIMULATED_CELLS:
        return None, "none: too many sparse cells"
    return _simulated(table, chi2, seed), f"χ² in {SIMULATIONS:,} simulated tables"


def _cells_expecting(table: _Margins, least: float) -> Array:
    """For each column, how many of its cells have at least this expected count."""
    needed = least * table.total / table.column_totals * (1 - 1e-12)
    return np.asarray(table.shape[0] - np.searchsorted(np.sort(table.row_totals), needed))


def _simulated(table: _Margins, chi2: float, seed: int) -> float:
    expected = np.outer(table.row_totals, table.column_totals) / table.total
    tables = random_table(table.row_totals.astype(int), table.column_totals.astype(int))
    rng = np.random.default_rng(seed)
    as_far = 0
    for done in range(0, SIMULATIONS, _BATCH):
        drawn = tables.rvs(min(_BATCH, SIMULATIONS - done), random_state=rng)
        statistics = (np.square(drawn - expected) / expected).sum(axis=(1, 2))
        as_far += int((statistics >= chi2 * (1 - _TIE)).sum())
    return (as_far + 1) / (SIMULATIONS + 1)


def attractions(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell against the rest of its row and column, the most attracted first. An empty cell
    is listed if at least one case was expected there."""
    cells = _with_telling_gaps(cells[cells["count"] > 0])
    table = _Margins.of(cells)
    a = table.counts
    row, column, total = table.row_totals[table.row], table.column_totals[table.column], table.total
    b, c, d = row - a, column - a, total - row - column + a
    expected = table.expected
    with np.errstate(all="ignore"):
        spread = np.sqrt(expected * (1 - row / total) * (1 - column / total))
        margins = [(row, column), (row, total - column), (total - row, column)]
        margins.append((total - row, total - column))
        parts = zip((a, b, c, d), margins, strict=True)
        g2 = 2 * sum(xlogy(n, n * total / (across * down)) for n, (across, down) in parts)
        p = np.where(spread > 0, _fisher(table), np.nan)
        measured = cells.assign(
            expected=expected,
            residual=(a - expected) / spread,
            g2=np.sign(a - expected) * np.maximum(g2, 0),
            log_ratio=np.log2(
                np.maximum(a, 0.5) / column / (np.maximum(b, 0.5) / (total - column))
            ),
            delta_p=a / row - c / (total - row),
            p=p,
            p_holm=_holm(table, p),
        )
    measured["log_ratio"] = measured["log_ratio"].where(column < total)
    return measured.sort_values("g2", ascending=False, kind="stable", ignore_index=True)


def _with_telling_gaps(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty:
        return cells
    table = _Margins.of(cells)
    sizes = _cells_expecting(table, 1)
    largest_first = np.argsort(-table.row_totals, kind="stable")
    row = np.concatenate([largest_first[:size] for size in sizes])
    column = np.repeat(np.arange(len(sizes)), sizes)
    is_empty = ~np.isin(row * len(sizes) + column, table.row * len(sizes) + table.column)
    first, second = cells.columns[:2]
    gaps = {
        first: cells[first].unique()[row[is_empty]],
        second: cells[second].unique()[column[is_empty]],
    }
    return pd.concat([cells, pd.DataFrame(gaps).assign(count=0)], ignore_index=True)


def _fisher(table: _Margins) -> Array:
    """The two-sided p of each cell. Cells with the same margins share their distribution."""
    margins = {"row": table.row_totals[table.row], "column": table.column_totals[table.column]}
    p = np.ones(len(table.counts))
    for (row, column), own in pd.DataFrame(margins).groupby(["row", "column"]).indices.items():
        least = max(0, row + column - table.total)
        k = np.arange(least, min(row, column))
        steps = (row - k) * (column - k) / ((k + 1) * (table.total - row - column + k + 1))
        logs = np.append(0, np.cumsum(np.log(steps)))
        ordered = np.sort(logs)
        tails = np.logaddexp.accumulate(ordered)
        observed = logs[(table.counts[own] - least).astype(int)]
        p[own] = np.exp(tails[np.searchsorted(ordered, observed + _TIE, "right") - 1] - tails[-1])
    return p


def _holm(table: _Margins, p: Array) -> Array:
    """Over every cell of the table, listed or not. With two columns, a row's cells are one test;
    and likewise with two rows."""
    rows, columns = (1 if size == 2 else size for size in table.shape)
    test = table.row % rows * columns + table.column % columns
    _, first, test_of_cell = np.unique(test, return_index=True, return_inverse=True)
    order = np.argsort(p[first], kind="stable")
    adjusted = np.empty(len(first))
    adjusted[order] = np.maximum.accumulate(
        p[first][order] * (rows * columns - np.arange(len(first)))
    )
    return np.minimum(adjusted[test_of_cell], 1)
