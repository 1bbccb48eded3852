"""Log-odds under patches, and the states at sites."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.lm.interventions.graphs import Graph
from syntaxlab.lm.interventions.passes import Pass, Trial, packed, route_of, untouched
from syntaxlab.lm.interventions.patches import Patch, Site
from syntaxlab.lm.interventions.sites import Sites

_UNTOUCHED = -1


def log_odds(
    sites: Sites,
    graphs: Sequence[Graph],
    patches: Sequence[Patch],
    advance: Callable[[int], object] = lambda _: None,
) -> Array:
    """Of each side's own continuation over the other's: graphs × sides × (patches, and last no
    patch). NaN where a graph lacks the patch's region."""
    found = np.full((len(graphs), 2, len(patches) + 1), np.nan, np.float32)
    is_idle = np.zeros(found.shape, bool)

    def trials() -> Iterator[Trial]:
        for number, graph in enumerate(graphs):
            usable = [(n, own) for n, own in enumerate(patches) if own.site.region in graph.sites]
            for side in (0, 1):
                yield Trial(graph, untouched(graph, side), None, (number, side, _UNTOUCHED))
                for place, patch in usable:
                    if route := route_of(graph, side, patch, sites.depth, is_loss=False):
                        yield Trial(graph, route, patch, (number, side, place))
                    else:
                        is_idle[number, side, place] = True
            advance(1)

    with sites.running():
        for some in packed(trials(), sites):
            together = Pass(sites, some)
            keys = np.array([trial.key for trial in together.trials])
            found[tuple(keys.T)] = together.sums().cpu().numpy()
    return np.where(is_idle, found[..., _UNTOUCHED, None], found)


def states_at(sites: Sites, graphs: Sequence[Graph], places: Sequence[Site]) -> Array:
    """Graphs × sides × places × size."""
    trials = (Trial(graph, untouched(graph, 0), None, ()) for graph in graphs)
    with sites.running():
        return np.concatenate([Pass(sites, some).states(places) for some in packed(trials, sites)])
