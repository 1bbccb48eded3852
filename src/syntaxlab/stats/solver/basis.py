"""Columns in a form that their units and origins cannot affect."""

from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array

_DEPENDENT = 1e-10


class Basis(NamedTuple):
    """Of the columns that earlier ones do not determine."""

    kept: Array
    transform: Array
    """All columns × kept. Multiplied by it, the columns are orthogonal, with a mean square of 1."""
    null: Array
    """All columns × dropped: the combinations of them that are zero in every row."""
    norms: Array

    def determines(self, weights: Array) -> Array:
        """For each row of weights on the coefficients, whether the data can estimate it."""
        outside = np.abs(weights @ self.null)
        size = np.abs(weights / self.norms).max(axis=1, initial=0)[:, None]
        reach = np.abs(self.null * self.norms[:, None]).max(axis=0, initial=0)
        return np.asarray((outside <= 1e-7 * size * reach).all(axis=1))


def basis_of(columns: Array) -> Basis:
    rows, width = columns.shape
    # This small triangle has the same lengths and angles as the columns.
    triangle = np.asarray(np.linalg.qr(columns, mode="r")) if columns.size else np.zeros((0, width))
    norms = np.linalg.norm(triangle, axis=0)
    kept = np.zeros(width, bool)
    directions = np.empty((0, len(triangle)))
    for index, column in enumerate(triangle.T):
        rest = column - (directions @ column) @ directions
        rest -= (directions @ rest) @ directions
        if (length := np.linalg.norm(rest)) > _DEPENDENT * norms[index]:
            kept[index] = True
            directions = np.vstack([directions, rest / length])
    coordinates = directions @ triangle
    inverse = np.linalg.inv(np.triu(coordinates[:, kept]))
    transform = np.zeros((width, kept.sum()))
    transform[kept] = inverse * np.sqrt(rows)
    null = np.eye(width)[:, ~kept]
    null[kept] = -inverse @ coordinates[:, ~kept]
    return Basis(kept, transform, null, np.where(norms > 0, norms, 1))
