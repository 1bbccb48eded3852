"""From projected word vectors to distances and trees, for many sentences of one length."""

import numpy as np

from syntaxlab.arrays import Array


def squared_distances(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=-2, keepdims=True, dtype=np.float64)
    products = centred @ centred.swapaxes(-1, -2)
    norms = np.diagonal(products, axis1=-2, axis2=-1)
    distances: Array = np.maximum(norms[..., :, None] + norms[..., None, :] - 2 * products, 0)
    return distances.astype(np.float32)


def spanning_trees(distances: Array, included: Array, roots: Array | None = None) -> Array:
    """Prim's minimum spanning tree over the included words, as each word's parent or -1."""
    sentence = np.arange(len(distances))
    newest = included.argmax(axis=1) if roots is None else roots
    parents = np.full(included.shape, -1)
    cost = np.full(included.shape, np.inf)
    waiting = included.copy()
    for _ in range(included.shape[1] - 1):
        waiting[sentence, newest] = False
        closer = waiting & (distances[sentence, newest] < cost)
        cost = np.where(closer, distances[sentence, newest], cost)
        parents = np.where(closer, newest[:, None], parents)
        newest = np.where(waiting, cost, np.inf).argmin(axis=1)
    return parents


def holds_edges(parents: Array, heads: Array) -> Array:
    """For each word, whether the tree `parents` links it with its head, in either direction."""
    words = np.arange(heads.shape[1])
    reversed_edge = np.take_along_axis(parents, np.maximum(heads, 0), axis=1) == words
    held: Array = (heads >= 0) & ((parents == heads) | reversed_edge)
    return held


def polar_trees(vectors: Array, prototypes: Array) -> tuple[Array, Array]:
    """Heads and label numbers. An edge's nearest prototype gives its label, and the sign of
    their cosine its direction; the root is the word that agrees best with those directions."""
    distances = squared_distances(vectors)
    everything = np.ones(vectors.shape[:2], bool)
    parents = spanning_trees(distances, everything)
    _, cosines = _nearest_prototypes(vectors, parents, prototypes)
    # Making a word the root turns round every edge on its path to the present root.
    loss = np.zeros(parents.shape)
    above: Array = np.broadcast_to(np.arange(parents.shape[1]), parents.shape)
    while (above >= 0).any():
        loss += np.where(above >= 0, np.take_along_axis(cosines, above, axis=1), 0)
        above = np.where(above >= 0, np.take_along_axis(parents, above, axis=1), -1)
    heads = spanning_trees(distances, everything, roots=np.asarray(loss.argmin(axis=1)))
    return heads, _nearest_prototypes(vectors, heads, prototypes)[0]


def _nearest_prototypes(vectors: Array, heads: Array, prototypes: Array) -> tuple[Array, Array]:
    edges = vectors - np.take_along_axis(vectors, heads[:, :, None], axis=1)
    cosines = edges @ prototypes.T / np.maximum(np.linalg.norm(edges, axis=-1)[..., None], 1e-12)
    labels = np.abs(cosines).argmax(axis=-1)
    signed = np.take_along_axis(cosines, labels[..., None], axis=-1)[..., 0]
    return labels, np.where(heads >= 0, signed, 0)
