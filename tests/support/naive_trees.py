import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree


def naive_edges(distances, words):
    tree = minimum_spanning_tree(distances[np.ix_(words, words)])
    return {frozenset((words[a], words[b])) for a, b in zip(*tree.nonzero(), strict=True)}
