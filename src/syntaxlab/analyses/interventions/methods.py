"""The patches that each method makes, for one model and one group of items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np

from syntaxlab.analyses.interventions.plan import Group, Plan
from syntaxlab.arrays import Array
from syntaxlab.lm.interventions.frames import Twins
from syntaxlab.lm.interventions.patches import Action, Patch, Site
from syntaxlab.lm.interventions.schedule import Schedule
from syntaxlab.probes.directions import Label
from syntaxlab.probes.saved import Probe
from syntaxlab.stats.subspaces import by_logistic, by_means, random_subspace, span
lazy from syntaxlab.lm.interventions.intervener import Intervener

_SITES_AT_ONCE = 64
_ITEMS_FOR_A_MEAN = 200
# So that what one method draws is independent of what another does.
_DAS, _RANDOM, _LIKE_THE_PROBE = range(3)


class Edit(NamedTuple):
    label: Label
    patch: Patch
    control: Patch | None = None
    """The same method's patch for the control task."""


def with_words(items: Sequence[Twins], words: Sequence[str]) -> list[Twins]:
    return [(one.with_word(words[0]), other.with_word(words[1])) for one, other in items]


type _Intervener = Intervener  # A dataclass reads its annotations, which would import PyTorch.


@dataclass(frozen=True)
class Methods:
    plan: Plan
    intervener: _Intervener
    group: Group
    regions: Sequence[str]
    """Those that the model can patch in this group."""
    layers: Sequence[int]
    probes: Sequence[Probe]
    controls: Sequence[Sequence[str]]
    """Two words for each seed, or none."""

    def edits(self) -> list[Edit]:
        makers = {
            "patch": self._whole,
            "das": self._das,
            "means": lambda: self._from_states("means"),
            "logistic": lambda: self._from_states("logistic"),
            "random": self._random,
            "probe": self._of_probes,
        }
        own = [edit for method in self.plan.settings.methods for edit in makers[method]()]
        return [*own, *self._saved()]

    @property
    def _sites(self) -> list[Site]:
        return [Site(layer, region) for layer in self.layers for region in self.regions]

    def _label(self, method: str, site: Site, seed: int | None = None) -> Label:
        return Label(method, self.group.name, "" if seed is None else str(seed + 1), *site)

    def _seed(self, purpose: int, *numbers: int) -> list[int]:
        """Groups start apart, or their directions would be alike for that reason alone."""
        return [self.plan.context.seed, purpose, *numbers, *self.group.name.encode()]

    def _whole(self) -> Iterator[Edit]:
        return (Edit(self._label("patch", site), Patch(site)) for site in self._sites)

    def _random(self) -> Iterator[Edit]:
        settings = self.plan.settings
        for seed in range(settings.seeds):
            for site in self._sites:
                rng = np.random.default_rng(self._seed(_RANDOM, seed, site.layer))
                basis = random_subspace(self.intervener.width, settings.rank, rng)
                yield Edit(self._label("random", site, seed), Patch(site, Action.INSIDE, basis))

    def _das(self) -> Iterator[Edit]:
        items = self.plan.twins(self.group.training)
        for seed in range(self.plan.settings.seeds):
            own = self._trained(items, seed, "DAS")
            controls: Sequence[Patch | None] = [None] * len(own)
            if self.controls:
                controls = self._trained(with_words(items, self.controls[seed]), seed, "Control")
            for patch, control in zip(own, controls, strict=True):
                yield Edit(self._label("das", patch.site, seed), patch, control)

    def _trained(self, items: Sequence[Twins], seed: int, task: str) -> list[Patch]:
        settings = self.plan.settings
        schedule = Schedule(settings.steps, settings.batch, settings.rate)
        what = f"{task} on {self.group.name}, seed {seed + 1} of {settings.seeds}"
        bases = self.intervener.das(
            items, self._sites, settings.rank, schedule, self._seed(_DAS, seed), what
        )
        return [
            Patch(site, Action.INSIDE, own) for site, own in zip(self._sites, bases, strict=True)
        ]

    def _states(self, numbers: Array, sites: Sequence[Site]) -> Iterator[tuple[Site, Array]]:
        """Items × sides × size, of the items that have the site."""
        for some in batched(sites, _SITES_AT_ONCE, strict=False):
            states = self.intervener.states(self.plan.twins(numbers), some)
            for site, own in zip(some, np.moveaxis(states, 2, 0), strict=True):
                if (is_there := ~np.isnan(own[:, 0, 0])).any():
                    yield site, own[is_there]

    def _from_states(self, method: str) -> Iterator[Edit]:
        find = by_means if method == "means" else by_logistic
        for site, states in self._states(self.group.training[:_ITEMS_FOR_A_MEAN], self._sites):
            patch = Patch(site, Action.INSIDE, find(states, self.plan.settings.rank))
            yield Edit(self._label(method, site), patch)

    def _of_probes(self) -> Iterator[Edit]:
        rng = np.random.default_rng(self.plan.context.seed)
        sample = rng.permutation(self.group.mapped)[:_ITEMS_FOR_A_MEAN]
        for probe in self.probes:
            basis = span(probe.matrix)
            randoms = [self._like(basis, probe.layer, n) for n in range(self.plan.settings.seeds)]
            sites = [Site(probe.layer, region) for region in self.regions]
            for site, states in self._states(sample, sites):
                mean = states.mean((0, 1))
                kinds: list[tuple[str, int | None, Patch]] = [
                    ("probe", None, Patch(site, Action.INSIDE, basis)),
                    ("probe-complement", None, Patch(site, Action.OUTSIDE, basis)),
                    ("probe-removed", None, Patch(site, Action.REMOVE, basis, mean)),
                ]
                for seed, own in enumerate(randoms):
                    kinds.append(("probe-random", seed, Patch(site, Action.INSIDE, own)))
                    kinds.append(("random-removed", seed, Patch(site, Action.REMOVE, own, mean)))
                yield from (Edit(self._label(name, site, n), patch) for name, n, patch in kinds)

    def _like(self, basis: Array, layer: int, seed: int) -> Array:
        rng = np.random.default_rng(self._seed(_LIKE_THE_PROBE, seed, layer))
        return random_subspace(len(basis), int(basis.any(0).sum()), rng)

    def _saved(self) -> Iterator[Edit]:
        saved = self.plan.saved
        for label, basis in zip(saved.labels, saved.bases, strict=True) if saved else ():
            if label.layer in self.layers and label.region in self.regions:
                yield Edit(label, Patch(Site(label.layer, label.region), Action.INSIDE, basis))
