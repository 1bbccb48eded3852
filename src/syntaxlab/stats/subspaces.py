"""Subspaces that tell two conditions' states apart. Each is size × rank, with orthonormal columns,
or zero ones where the states give no more directions."""

import numpy as np
from scipy.special import expit

from syntaxlab.arrays import Array

# A direction this much weaker than the states themselves is their rounding.
_NEGLIGIBLE = 1e-5
_NEWTON_STEPS = 100


def random_subspace(size: int, rank: int, rng: np.random.Generator) -> Array:
    basis, triangle = np.linalg.qr(rng.standard_normal((size, rank)))
    return np.asarray(basis * np.sign(np.diag(triangle)), np.float32)


def span(matrix: Array) -> Array:
    """Of its columns."""
    basis, strengths, _ = np.linalg.svd(matrix.astype(float), full_matrices=False)
    return np.asarray(basis * (strengths > _NEGLIGIBLE * strengths[0]), np.float32)


def by_means(states: Array, rank: int) -> Array:
    """`states` are items × 2 × size. First comes the difference of the two means, and then the
    main directions in which items' own differences depart from it."""
    floor = _floor(states)
    differences = states[:, 0].astype(float) - states[:, 1]
    basis = np.zeros((states.shape[2], rank))
    basis[:, 0] = _unit(differences.mean(0), floor)
    if rank > 1:
        _, strengths, rest = np.linalg.svd(_without(differences, basis), full_matrices=False)
        rest = rest[strengths > floor * np.sqrt(len(states))][: rank - 1]
        basis[:, 1 : 1 + len(rest)] = rest.T
    return basis.astype(np.float32)


def by_logistic(states: Array, rank: int) -> Array:
    """Each direction is a logistic regression's, once those before it are projected out."""
    floor = _floor(states)
    rows = states.reshape(-1, states.shape[2]).astype(float)
    rows -= rows.mean(0)
    labels = np.tile([1.0, 0.0], len(states))
    basis = np.zeros((states.shape[2], rank))
    for column in range(rank):
        rest = _without(rows, basis)
        if not _unit(rest[::2].mean(0) - rest[1::2].mean(0), floor).any():
            break
        basis[:, column] = _unit(logistic_weights(rest, labels), 0)
    return basis.astype(np.float32)


def logistic_weights(rows: Array, labels: Array) -> Array:
    """With a penalty of half their squared length, and no intercept. They lie in the rows' span,
    so Newton's method needs only a matrix of rows × rows."""
    kernel = rows @ rows.T
    dual = np.zeros(len(rows))

    def loss(own: Array) -> float:
        scores = kernel @ own
        return float((np.logaddexp(0, scores) - labels * scores + own * scores / 2).sum())

    for _ in range(_NEWTON_STEPS):
        chances = expit(kernel @ dual)
        curvature = (chances * (1 - chances))[:, None] * kernel + np.eye(len(rows))
        step = np.linalg.solve(curvature, labels - chances - dual)
        before = loss(dual)
        while loss(dual + step) > before:
            step /= 2
        dual += step
        if before - loss(dual) <= 1e-10 * before:
            break
    return np.asarray(rows.T @ dual)


def _floor(states: Array) -> float:
    return _NEGLIGIBLE * float(np.linalg.norm(states, axis=2).mean())


def _unit(vector: Array, floor: float) -> Array:
    length = np.linalg.norm(vector)
    return vector / length if length > floor else np.zeros_like(vector)


def _without(rows: Array, basis: Array) -> Array:
    return np.asarray(rows - rows @ basis @ basis.T)
