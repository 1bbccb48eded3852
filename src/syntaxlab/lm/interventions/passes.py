"""Many patches in one pass. Each gets its own copies of the tokens that it can change, so none
sees another, and all share the tokens that they leave alone."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syntaxlab.arrays import Array
from syntaxlab.lm.interventions.graphs import Graph, Reads
from syntaxlab.lm.interventions.patches import Action, Patch, Site
from syntaxlab.lm.interventions.sites import Row, Sites

# Attention is quadratic in a row's width, and matrix products are slow on a narrow one.
_WIDTH = {"cpu": 400, "cuda": 4000}


class Route(NamedTuple):
    """Nodes of one graph."""

    copied: Array
    """Those that a patch can change on the way to the reads, in order."""
    patched: Array
    sources: Array
    reads: Reads


class Trial(NamedTuple):
    graph: Graph
    route: Route
    patch: Patch | None
    """None for the untouched model."""
    key: tuple[int, ...]
    """The caller's."""


def untouched(graph: Graph, side: int) -> Route:
    none = np.zeros(0, int)
    return Route(none, none, none, graph.reads[side])


def route_of(graph: Graph, side: int, patch: Patch, depth: int, is_loss: bool) -> Route | None:
    """None if the patch can change nothing. A loss reads only the source's continuation."""
    layer, region = patch.site
    needs_source = patch.action is not Action.REMOVE
    return _route(graph, side, region, layer == 0, layer == depth, needs_source, is_loss)


@lru_cache(maxsize=4096)
def _route(
    graph: Graph,
    side: int,
    region: str,
    is_first: bool,
    is_last: bool,
    needs_source: bool,
    is_loss: bool,
) -> Route | None:
    reads = graph.reads[side]
    if is_loss:
        reads = Reads(*(values[reads.signs < 0] for values in reads))
    patched, sources = graph.sites[region][:, [side, 1 - side]].T
    is_needed = graph.sees[reads.nodes].any(0)
    matters = np.isin(patched, reads.nodes) if is_last else is_needed[patched]
    if needs_source and is_first:
        is_moved = graph.positions[patched] != graph.positions[sources]
        matters &= is_moved | (graph.ids[patched] != graph.ids[sources])
    elif needs_source:
        matters &= patched != sources
    if not matters.any():
        return None
    is_reached = graph.sees[:, patched[matters]].any(1) & is_needed & (not is_last)
    copied = np.union1d(np.flatnonzero(is_reached), reads.nodes)
    return Route(copied, patched[matters], sources[matters], reads)


def packed(trials: Iterable[Trial], sites: Sites) -> Iterator[list[Trial]]:
    """As many as suit one pass. A graph's trials must come together."""
    budget = _WIDTH.get(sites.network.device.type, _WIDTH["cpu"])
    some: list[Trial] = []
    width = 0
    for trial in trials:
        own = len(trial.graph.ids)
        is_new = not some or trial.graph is not some[-1].graph
        if some and width + own * is_new + len(trial.route.copied) > max(budget, 4 * own):
            yield some
            some, width, is_new = [], 0, True
        some.append(trial)
        width += own * is_new + len(trial.route.copied)
    if some:
        yield some


class Pass:
    """The graphs' own nodes come first in the row, and then the copies, by layer and patch."""

    def __init__(self, sites: Sites, trials: Sequence[Trial]) -> None:
        self.sites = sites
        self.graphs = list(dict.fromkeys(trial.graph for trial in trials))
        starts = np.cumsum([0, *(len(graph.ids) for graph in self.graphs)]).tolist()
        self.size = starts.pop()
        self.starts = dict(zip(self.graphs, starts, strict=True))
        order = {patch: n for n, patch in enumerate(dict.fromkeys(t.patch for t in trials))}
        self.trials = sorted(trials, key=lambda trial: (_layer(trial), order[trial.patch]))
        self.by_layer = {layer: list(own) for layer, own in groupby(self.trials, _layer)}

    def _nodes(self, trials: Sequence[Trial], name: str) -> Array:
        return np.concatenate([getattr(t.route, name) + self.starts[t.graph] for t in trials])

    def _row(self) -> Row:
        inner = [trial for trial in self.trials if _layer(trial) < self.sites.depth]
        sizes = [self.size, *(len(trial.route.copied) for trial in inner)]
        nodes = np.append(np.arange(self.size), self._nodes(inner, "copied") if inner else [])
        nodes = nodes.astype(int)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        among_nodes = np.zeros((self.size, self.size), bool)
        for graph, start in self.starts.items():
            own = slice(start, start + len(graph.ids))
            among_nodes[own, own] = graph.sees
        has_copy = np.zeros((len(sizes), self.size), bool)
        has_copy[owners[self.size :], nodes[self.size :]] = True
        is_visible = owners[:, None] == owners
        is_visible[:, : self.size] = ~has_copy[owners]
        ids = np.concatenate([graph.ids for graph in self.graphs])
        positions = np.concatenate([graph.positions for graph in self.graphs])
        return Row(ids[nodes], positions[nodes], among_nodes[nodes][:, nodes] & is_visible)

    def _joined(self, layer: int, states: Tensor) -> Tensor:
        states = states[: self.size] if layer == 0 else states
        trials = self.by_layer.get(layer)
        if not trials:
            return states
        original = states.detach()
        copies, bases, sources = (
            original[self.sites.tensor(self._nodes(trials, name))]
            for name in ("copied", "patched", "sources")
        )
        groups = {patch: list(own) for patch, own in groupby(trials, lambda t: t.patch) if patch}
        sizes = [sum(len(trial.route.patched) for trial in own) for own in groups.values()]
        edited = [
            patch(base, source)
            for patch, base, source in zip(
                groups, bases.split(sizes), sources.split(sizes), strict=True
            )
        ]
        starts = np.cumsum([0, *(len(trial.route.copied) for trial in trials)])
        places = [
            start + np.searchsorted(trial.route.copied, trial.route.patched)
            for start, trial in zip(starts, trials, strict=False)
        ]
        copies = copies.index_copy(0, self.sites.tensor(np.concatenate(places)), torch.cat(edited))
        return torch.cat([states, copies])

    def _read_tokens(self) -> Array:
        """For each read of each trial, its place in the row."""
        places = []
        start = self.size
        for graph, route, patch, _ in self.trials:
            if patch:
                places.append(start + np.searchsorted(route.copied, route.reads.nodes))
            else:
                places.append(self.starts[graph] + route.reads.nodes)
            start += len(route.copied)
        return np.concatenate(places)

    def sums(self) -> Tensor:
        """For each of `trials`, its reads' log-probabilities times their signs."""
        tensor, head = self.sites.tensor, self.sites.head
        tokens, token_of_read = np.unique(self._read_tokens(), return_inverse=True)
        reads = [trial.route.reads for trial in self.trials]
        _, targets, signs = map(np.concatenate, zip(*reads, strict=True))

        def at_layer(layer: int, states: Tensor) -> Tensor:
            states = self._joined(layer, states)
            return states[tensor(tokens)] if layer == self.sites.depth else states

        features = self.sites.run(self._row(), at_layer)
        terms = head.chosen(features[tensor(token_of_read)], tensor(targets))
        # Where both continuations are predicted from one token, its normaliser cancels.
        uncancelled = np.flatnonzero(np.bincount(token_of_read, signs))
        if len(uncancelled):
            place = tensor(uncancelled)
            totals = terms.new_zeros(len(tokens)).index_copy(0, place, head.totals(features[place]))
            terms = terms - totals[tensor(token_of_read)]
        weights = np.zeros((len(reads), len(signs)), np.float32)
        trial_of_read = np.repeat(np.arange(len(reads)), [len(own.signs) for own in reads])
        weights[trial_of_read, np.arange(len(signs))] = signs
        return tensor(weights) @ terms

    def states(self, places: Sequence[Site]) -> Array:
        """Graphs × sides × places × size, untouched. NaN where a graph lacks the region."""
        layers: dict[int, Array] = {}

        def keep(layer: int, states: Tensor) -> Tensor:
            layers[layer] = states.cpu().numpy()
            return states if layer < self.sites.depth else states[:1]

        self.sites.run(self._row(), keep)
        found = np.full((len(self.graphs), 2, len(places), self.sites.width), np.nan, np.float32)
        for number, (graph, start) in enumerate(self.starts.items()):
            for place, (layer, region) in enumerate(places):
                if region in graph.sites:
                    found[number, :, place] = layers[layer][start + graph.sites[region]].mean(0)
        return found


def _layer(trial: Trial) -> int:
    return trial.patch.site.layer if trial.patch else -1
