"""The random effects of a model: their columns, and the parameters of their covariances.

As in lme4, a group's effects are `root @ u` for independent standard normal `u`. Here the effects
are those of orthonormal columns, so that a fit cannot depend on a slope's units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.stats.solver.basis import basis_of

MAX_DENSE_EFFECTS = 10_000
MAX_CROSSED_EFFECTS = 300_000_000
# A root's entries are this times the sinh of a parameter, which is linear near zero and
# logarithmic beyond, as the likelihood is.
_KNEE = 0.2
_SINGULAR = 1e-4


@dataclass(frozen=True)
class Grouping:
    """All the effects that vary by one group, such as subjects."""

    levels: Array
    """Each row's level, from 0."""
    count: int
    blocks: list[Array]
    """Each is rows × effects. Effects are correlated only within a block."""

    @cached_property
    def _transforms(self) -> list[Array]:
        return [basis_of(block).transform for block in self.blocks]

    @cached_property
    def transform(self) -> Array:
        """From the effects of `columns` to those of the blocks."""
        return np.asarray(block_diag(np.empty((0, 0)), *self._transforms))

    @cached_property
    def columns(self) -> Array:
        return np.asarray(
            np.hstack([np.empty((len(self.levels), 0)), *self.blocks]) @ self.transform
        )

    @property
    def width(self) -> int:
        return int(self.columns.shape[1])

    @property
    def size(self) -> int:
        return self.count * self.width

    @cached_property
    def free(self) -> Array:
        """Which entries of the root are parameters."""
        triangles = (np.tri(transform.shape[1]) for transform in self._transforms)
        return np.asarray(block_diag(np.empty((0, 0)), *triangles) > 0)

    def in_rows(self, rows: Array) -> Grouping:
        return Grouping(self.levels[rows], self.count, [block[rows] for block in self.blocks])


class Crossproducts(NamedTuple):
    """Z'WZ, where Z's columns are those of the largest grouping and then those of the rest."""

    first: Array
    """Levels × effects × effects: that grouping's part is block-diagonal."""
    between: Any
    """Dense or sparse."""
    rest: Array

    def times(self, vectors: Array) -> Array:
        head, tail = np.split(vectors, [self.between.shape[0]])
        top = by_blocks(self.first, head) + self.between @ tail
        return np.vstack([top, self.between.T @ head + self.rest @ tail])


def by_blocks(blocks: Array, matrix: Any) -> Any:
    """The block-diagonal matrix of `blocks` (levels × effects × effects), times another."""
    count, width, _ = blocks.shape
    if sparse.issparse(matrix):
        return sparse.bsr_array((blocks, np.arange(count), np.arange(count + 1))).tocsr() @ matrix
    shaped = matrix.reshape(count, width, matrix.shape[1])
    return (blocks * shaped if width == 1 else blocks @ shaped).reshape(matrix.shape)


class Structure:
    def __init__(self, groupings: Sequence[Grouping], rows: int) -> None:
        self.given = list(groupings)
        self.order = sorted(range(len(groupings)), key=lambda index: -groupings[index].size)
        no_effects = Grouping(np.zeros(rows, int), 1, [])
        self.groupings = [groupings[index] for index in self.order] or [no_effects]
        """The largest first."""
        self.first, *self.rest = self.groupings
        self.rows = rows
        self.size = sum(grouping.size for grouping in self.groupings)
        self._check_size()
        self._ends = list(accumulate(grouping.size for grouping in self.groupings))
        starts = [0, *self._ends[:-1]]
        self.places = np.hstack(
            [_places(*pair) for pair in zip(self.groupings, starts, strict=True)]
        )
        """Rows × effects: which of Z's columns each of a row's `values` is in."""
        self.values = np.hstack([grouping.columns for grouping in self.groupings])
        self.matrix = self._sparse(self.values, self.places, self.size)
        self.transposed = self.matrix.T.tocsr()
        # A parameter's curvature grows with its group's levels, and this evens that out.
        self._units = np.concatenate([np.full(g.free.sum(), g.count**-0.5) for g in self.groupings])

    def _check_size(self) -> None:
        dense = self.size - self.first.size
        if dense > MAX_DENSE_EFFECTS or dense * self.first.size > MAX_CROSSED_EFFECTS:
            raise InputError(
                f"The largest group has {self.first.size:,} random effects, and the others "
                f"{dense:,}. The limit is {MAX_DENSE_EFFECTS:,} for the others, and "
                f"{MAX_CROSSED_EFFECTS:,} for the product. Drop a slope, or pool rare levels."
            )

    def _sparse(self, values: Array, places: Array, width: int) -> Any:
        starts = np.arange(self.rows + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), places.ravel(), starts), (self.rows, width))

    @property
    def parameter_count(self) -> int:
        return len(self._units)

    def roots(self, parameters: Array) -> list[Array]:
        entries = _KNEE * np.sinh(np.clip(parameters * self._units, -30, 30))
        roots = []
        used = 0
        for grouping in self.groupings:
            root = np.zeros(grouping.free.shape)
            root[grouping.free] = entries[used : used + grouping.free.sum()]
            used += grouping.free.sum()
            roots.append(root)
        return roots

    def parameters(self, roots: Sequence[Array]) -> Array:
        entries = [root[g.free] for g, root in zip(self.groupings, roots, strict=True)]
        return np.asarray(np.arcsinh(np.concatenate(entries) / _KNEE) / self._units)

    def spherical(self, size: float) -> Array:
        """The parameters of uncorrelated effects that all have this standard deviation."""
        return self.parameters([size * np.eye(grouping.width) for grouping in self.groupings])

    def gradient(self, parameters: Array, slopes: Sequence[Array]) -> Array:
        """From a function's `slopes` in each grouping's covariance, which are symmetric."""
        parts = zip(self.groupings, self.roots(parameters), slopes, strict=True)
        in_entries = np.concatenate([(2 * slope @ root)[g.free] for g, root, slope in parts])
        stretch = _KNEE * np.cosh(np.clip(parameters * self._units, -30, 30)) * self._units
        return np.asarray(in_entries * stretch)

    def is_singular(self, parameters: Array) -> bool:
        spreads = (np.linalg.svd(root, compute_uv=False) for root in self.roots(parameters))
        return any(spread.min(initial=1) < _SINGULAR for spread in spreads)

    def by_level(self, vectors: Array) -> list[Array]:
        """Effects × vectors, as levels × effects × vectors for each grouping."""
        bounds = pairwise([0, *self._ends])
        return [
            vectors[start:end].reshape(grouping.count, grouping.width, vectors.shape[1])
            for grouping, (start, end) in zip(self.groupings, bounds, strict=True)
        ]

    def level_sums(self, left: Array, right: Array) -> list[Array]:
        """For each grouping, the sum of the diagonal blocks of `left @ right.T`."""
        pairs = zip(self.by_level(left), self.by_level(right), strict=True)
        return [np.einsum("lav,lbv->ab", a, b) for a, b in pairs]

    @cached_property
    def unweighted(self) -> Crossproducts:
        return self.crossproducts(np.ones(self.rows))

    def crossproducts(self, weights: Array) -> Crossproducts:
        first = self.first
        width = self.first.width
        own = np.empty((first.count, width, width))
        for a in range(width):
            weighted = first.columns[:, a] * weights
            for b in range(a + 1):
                sums = np.bincount(first.levels, weighted * first.columns[:, b], first.count)
                own[:, a, b] = own[:, b, a] = sums
        dense = self.size - first.size
        if not dense:
            return Crossproducts(own, np.empty((first.size, 0)), np.empty((0, 0)))
        values = self.values[:, width:] * weights[:, None]
        both = self.transposed @ self._sparse(values, self.places[:, width:] - first.size, dense)
        if both.nnz * 20 > self.size * dense or self.size * dense < 100_000:
            both = both.toarray()
            return Crossproducts(own, both[: first.size], both[first.size :])
        return Crossproducts(own, both[: first.size], both[first.size :].toarray())


def _places(grouping: Grouping, start: int) -> Array:
    return np.asarray(start + grouping.levels[:, None] * grouping.width + np.arange(grouping.width))
