"""How well a probe's predictions match gold trees."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from syntaxlab.arrays import Array
from syntaxlab.probes.decode import holds_edges, polar_trees, spanning_trees, squared_distances
from syntaxlab.probes.gold import Group

_SPEARMAN_LENGTHS = range(5, 51)
_FAR = 10
Scores = dict[str, float | None]


def _share(hits: Sequence[Array]) -> float | None:
    pooled = np.concatenate([part.ravel() for part in hits])
    return float(pooled.mean()) if len(pooled) else None


def _spearman(
    groups: Sequence[Group], gold: Sequence[Array], predicted: Sequence[Array]
) -> float | None:
    """Along the last axis, averaged within each sentence length and then across lengths."""
    means = []
    for group, *sides in zip(groups, gold, predicted, strict=True):
        length = group.heads.shape[1]
        if length in _SPEARMAN_LENGTHS:
            a, b = (rankdata(side, axis=-1) - (length + 1) / 2 for side in sides)
            spread = np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
            means.append(np.mean((a * b).sum(-1) / np.maximum(spread, 1e-12)))
    return float(np.mean(means)) if means else None


def _found_edges(group: Group, distances: Array) -> tuple[Array, Array]:
    """The gold tree without punctuation, and which of its edges are predicted."""
    if group.is_control:
        gold = np.where(group.scored, group.heads, -1)
    else:
        roots = np.where(group.scored, group.depths, np.inf).argmin(axis=1)
        gold = spanning_trees(group.distances, group.scored, roots)
    return gold, holds_edges(spanning_trees(distances, group.scored), gold)


def distance_scores(groups: Sequence[Group], distances: Sequence[Array]) -> Scores:
    edges = map(_found_edges, groups, distances, strict=True)
    return {
        "uuas": _share([found[gold >= 0] for gold, found in edges]),
        "dspr": _spearman(groups, [group.distances for group in groups], distances),
    }


def linear_baseline(groups: Sequence[Group]) -> Scores:
    """The scores of a chain that links each word to the next."""
    chains = []
    for group in groups:
        places = np.arange(group.heads.shape[1])
        chains.append(np.broadcast_to(abs(places[:, None] - places), group.distances.shape))
    return distance_scores(groups, chains)


def uuas_breakdown(
    groups: Sequence[Group], distances: Sequence[Array]
) -> dict[str, list[dict[str, object]]]:
    """UUAS by the gold edge's relation, and by its length in words."""
    totals = Counter[tuple[str, str | int]]()
    hits = Counter[tuple[str, str | int]]()
    for group, predicted in zip(groups, distances, strict=True):
        gold, found = _found_edges(group, predicted)
        edge = gold >= 0
        lengths = np.minimum(abs(gold - np.arange(gold.shape[1])), _FAR)
        for kind, values in (("relation", group.labels), ("distance", lengths)):
            totals.update((kind, value) for value in values[edge].tolist())
            hits.update((kind, value) for value in values[found].tolist())
    return {
        f"by_{kind}": [
            {
                kind: f"{_FAR}+" if value == _FAR else str(value),
                "edges": n,
                "uuas": hits[of, value] / n,
            }
            for (of, value), n in sorted(totals.items())
            if of == kind
        ]
        for kind in ("relation", "distance")
    }


def depth_scores(groups: Sequence[Group], depths: Sequence[Array]) -> Scores:
    roots = []
    for group, predicted in zip(groups, depths, strict=True):
        shallowest = np.where(group.scored, predicted, np.inf).argmin(axis=1)
        is_root = group.heads[np.arange(len(shallowest)), shallowest] < 0
        roots.append(is_root[group.scored.any(axis=1)])
    return {
        "root_accuracy": _share(roots),
        "nspr": _spearman(groups, [group.depths for group in groups], depths),
    }


def polar_scores(
    groups: Sequence[Group], vectors: Sequence[Array], prototypes: Array, labels: Sequence[str]
) -> Scores:
    """Attachment scores over all words, punctuation included, as in the CoNLL shared tasks."""
    attached = []
    labelled = []
    for group, projected in zip(groups, vectors, strict=True):
        heads, numbers = polar_trees(projected, prototypes)
        attached.append(heads == group.heads)
        labelled.append(attached[-1] & ((heads < 0) | (np.array(labels)[numbers] == group.labels)))
    return {"uas": _share(attached), "las": _share(labelled)}


def score_vectors(
    kind: str,
    groups: Sequence[Group],
    vectors: Sequence[Array],
    prototypes: Array,
    labels: Sequence[str],
) -> Scores:
    if kind == "depth":
        return depth_scores(groups, [np.square(part).sum(-1) for part in vectors])
    scores = distance_scores(groups, [squared_distances(part) for part in vectors])
    if kind == "polar":
        scores |= polar_scores(groups, vectors, prototypes, labels)
    return scores
