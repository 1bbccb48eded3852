"""What the data say of the random effects, at given covariances.

With Λ the block-diagonal matrix of the roots, A = Λ'Z'WZΛ + I is factored in two steps: the largest
grouping level by level, and then the rest densely. The effects' covariance is Σ = ΛA⁻¹Λ', and the
response's is V = W⁻¹ + ZΛΛ'Z'.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from syntaxlab.arrays import Array
from syntaxlab.stats.solver.structure import Crossproducts, Grouping, Structure, by_blocks


def scaled(groupings: Sequence[Grouping], roots: Sequence[Array], vectors: Array) -> Array:
    """Λv, for these groupings."""
    result = np.empty(vectors.shape)
    start = 0
    for grouping, root in zip(groupings, roots, strict=True):
        rows = slice(start, start + grouping.size)
        shape = (grouping.count, len(root), vectors.shape[1])
        product = np.multiply if len(root) == 1 else np.matmul
        product(root, vectors[rows].reshape(shape), out=result[rows].reshape(shape))
        start += grouping.size
    return result


class Posterior:
    def __init__(self, structure: Structure, cross: Crossproducts, roots: list[Array]) -> None:
        self.structure = structure
        self.cross = cross
        self.roots = roots
        self._transposed = [root.T for root in roots]
        root = roots[0]
        own = root.T @ cross.first @ root + np.eye(len(root))
        if len(root) == 1:
            self._own_inverse = 1 / own
            own_logdet = np.log(own).sum()
        else:
            self._own_inverse = np.linalg.inv(own)
            own_logdet = np.linalg.slogdet(own)[1].sum()
        self._alone = root @ self._own_inverse @ root.T
        """Σ of each level of the first grouping, were there no other grouping."""
        absorbed = cross.between.T @ by_blocks(self._alone, cross.between)
        self._left = cross.rest - (absorbed.toarray() if sparse.issparse(absorbed) else absorbed)
        """The rest's Z'V⁻¹Z, were V that of the first grouping alone."""
        self._half = scaled(structure.rest, self._transposed[1:], self._left)
        schur = scaled(structure.rest, self._transposed[1:], self._half.T)
        schur[np.diag_indices_from(schur)] += 1
        self._cholesky = linalg.cholesky(schur, lower=True, check_finite=False)
        self.logdet = float(own_logdet + 2 * np.log(self._cholesky.diagonal()).sum())

    def effects(self, standard: Array) -> Array:
        """Λu."""
        return scaled(self.structure.groupings, self.roots, standard)

    def standardised(self, vectors: Array) -> Array:
        """Λ'v."""
        return scaled(self.structure.groupings, self._transposed, vectors)

    def solve(self, vectors: Array) -> Array:
        """A⁻¹v."""
        structure = self.structure
        between = self.cross.between
        head, tail = vectors[: structure.first.size], vectors[structure.first.size :]
        head = by_blocks(self._own_inverse, head)
        if not len(tail):
            return np.asarray(head)
        passed = between.T @ scaled([structure.first], self.roots[:1], head)
        tail = tail - scaled(structure.rest, self._transposed[1:], passed)
        tail = linalg.cho_solve((self._cholesky, True), tail, check_finite=False)
        returned = between @ scaled(structure.rest, self.roots[1:], tail)
        head -= by_blocks(self._own_inverse @ self._transposed[0], returned)
        return np.vstack([head, tail])

    def times(self, vectors: Array) -> Array:
        """Σv."""
        return self.effects(self.solve(self.standardised(vectors)))

    @cached_property
    def _rest(self) -> Array:
        """The rest's part of Σ."""
        if not len(self._cholesky):
            return np.empty((0, 0))
        lower = linalg.lapack.dpotri(self._cholesky, lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        half = scaled(self.structure.rest, self.roots[1:], inverse)
        return scaled(self.structure.rest, self.roots[1:], half.T)

    @cached_property
    def _reach(self) -> Array:
        first = self.structure.first
        reach = self.cross.between @ self._rest
        return np.asarray(reach.reshape(first.count, first.width, len(self._rest)))

    @cached_property
    def _shared(self) -> Array:
        """For each level of the first grouping: its diagonal block of between @ rest @ between'."""
        between = self.cross.between
        reach = self._reach
        if not sparse.issparse(between):
            return np.asarray(reach @ between.reshape(reach.shape).swapaxes(1, 2))
        count, width, _ = reach.shape
        entries = between.tocoo()
        shared = np.empty((count, width, width))
        for a in range(width):
            products = entries.data * reach[entries.row // width, a, entries.col]
            shared[:, a] = np.bincount(entries.row, products, count * width).reshape(count, width)
        return shared

    def logdet_slopes(self) -> list[Array]:
        """For each grouping, the sum of its diagonal blocks of Z'V⁻¹Z."""
        own = self.cross.first
        left = np.eye(own.shape[1]) - own @ self._alone
        slopes = [(left @ own - left @ self._shared @ left.swapaxes(1, 2)).sum(axis=0)]
        if not self.structure.rest:
            return slopes
        solved = linalg.solve_triangular(self._cholesky, self._half, lower=True, check_finite=False)
        start = 0
        for grouping in self.structure.rest:
            part = solved[:, start : start + grouping.size]
            part = part.reshape(len(solved) * grouping.count, grouping.width)
            slopes.append(_diagonal_blocks(self._left, grouping, start).sum(axis=0) - part.T @ part)
            start += grouping.size
        return slopes

    def level_covariances(self) -> list[Array]:
        """Σ's diagonal blocks, as levels × effects × effects for each grouping."""
        blocks = [self._alone + self._alone @ self._shared @ self._alone]
        start = 0
        for grouping in self.structure.rest:
            blocks.append(_diagonal_blocks(self._rest, grouping, start))
            start += grouping.size
        return blocks

    def row_variances(self) -> Array:
        """The diagonal of ZΣZ'."""
        structure = self.structure
        first = self.structure.first
        own = self.level_covariances()[0][first.levels]
        variances = np.einsum("ra,rab,rb->r", first.columns, own, first.columns)
        pulled = np.einsum("ra,rab->rb", first.columns, self._alone[first.levels])
        places = (structure.places[:, first.width :] - first.size).T
        values = structure.values[:, first.width :].T
        for index, (place, value) in enumerate(zip(places, values, strict=True)):
            with_first = np.einsum("rb,rb->r", pulled, self._reach[first.levels, :, place])
            with_earlier = (self._rest[places[:index], place] * values[:index]).sum(axis=0)
            variances += value * (
                value * self._rest[place, place] + 2 * (with_earlier - with_first)
            )
        return np.asarray(variances)


def _diagonal_blocks(matrix: Array, grouping: Grouping, start: int) -> Array:
    places = start + np.arange(grouping.size).reshape(grouping.count, grouping.width)
    return np.asarray(matrix[places[:, :, None], places[:, None]])
