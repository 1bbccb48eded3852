"""Interventions on one model, in arrays. Finished work is cached, apart from any score."""

import hashlib
import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import batched, islice

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.lm.interventions.architectures import blocks_of
from syntaxlab.lm.interventions.das import trained
from syntaxlab.lm.interventions.frames import Twins
from syntaxlab.lm.interventions.graphs import Graph, graphs
from syntaxlab.lm.interventions.measuring import log_odds, states_at
from syntaxlab.lm.interventions.patches import Patch, Site
from syntaxlab.lm.interventions.schedule import Schedule
from syntaxlab.lm.interventions.sites import Sites
from syntaxlab.lm.scoring import Scoring
from syntaxlab.progress import Progress
from syntaxlab.stats.subspaces import random_subspace

_VERSION = 1
_ITEMS_AT_ONCE = 256
# Tokenizers number their words roughly by frequency.
_COMMON_WORDS = 1000


class Intervener:
    def __init__(self, model: Scoring) -> None:
        self.model = model
        self.network = model.network
        blocks_of(self.network.architecture.kind, model.settings.title)
        config = self.network.architecture.config
        self.depth = int(config.num_hidden_layers)
        self.width = int(config.hidden_size)
        self._cache = model.cache_of("interventions", _VERSION)

    @cached_property
    def sites(self) -> Sites:
        """Loads the weights."""
        return Sites(self.network)

    def regions(self, items: Sequence[Twins]) -> list[list[str] | str]:
        """For each item, the regions that it can be patched at, or why it cannot be used."""
        return [
            own if isinstance(own, str) else list(own.sites)
            for some in batched(items, _ITEMS_AT_ONCE, strict=False)
            for own in graphs(self.model, some)
        ]

    def _graphs(self, items: Sequence[Twins]) -> tuple[list[int], list[Graph]]:
        """Of those that can be used, with their numbers."""
        found = {
            n: own for n, own in enumerate(graphs(self.model, items)) if isinstance(own, Graph)
        }
        return list(found), list(found.values())

    def _remembered(self, determinants: object, compute: Callable[[], Array]) -> Array:
        key = fingerprint(determinants)
        kept = self._cache.get_many([key])
        if key in kept:
            return np.asarray(np.load(io.BytesIO(kept[key])))
        values, file = compute(), io.BytesIO()
        np.save(file, values)
        self._cache.put({key: file.getvalue()})
        return values

    def log_odds(self, items: Sequence[Twins], patches: Sequence[Patch], what: str) -> Array:
        """Items × sides × (patches, and last no patch). NaN where there is none."""
        key = [
            (*own.site, own.action.name, _digest(own.basis), _digest(own.mean)) for own in patches
        ]
        parts = [np.zeros((0, 2, len(patches) + 1), np.float32)]
        with Progress(what, len(items), "items") as bar:
            for some in batched(items, _ITEMS_AT_ONCE, strict=False):
                compute = partial(self._log_odds, some, patches, bar.update)
                parts.append(self._remembered(("odds", some, key), compute))
        return np.concatenate(parts)

    def _log_odds(
        self, items: Sequence[Twins], patches: Sequence[Patch], advance: Callable[[int], object]
    ) -> Array:
        numbers, usable = self._graphs(items)
        found = np.full((len(items), 2, len(patches) + 1), np.nan, np.float32)
        found[numbers] = log_odds(self.sites, usable, list(map(self._sent, patches)), advance)
        return found

    def _sent(self, patch: Patch) -> Patch:
        basis, mean = (
            None if own is None else self.sites.tensor(own) for own in (patch.basis, patch.mean)
        )
        return replace(patch, basis=basis, mean=mean)

    def states(self, items: Sequence[Twins], places: Sequence[Site]) -> Array:
        """Items × sides × places × size. NaN where an item lacks the region."""
        return states_at(self.sites, self._graphs(items)[1], places)

    def das(
        self,
        items: Sequence[Twins],
        places: Sequence[Site],
        rank: int,
        schedule: Schedule,
        seed: Sequence[int],
        what: str,
    ) -> Array:
        """Places × size × rank."""

        def compute() -> Array:
            usable = self._graphs(items)[1]
            if not usable:
                raise InputError(f"{what}: the model can take none of the items.")
            rng = np.random.default_rng(seed)
            frame = random_subspace(self.width, self.width, rng)
            batches = schedule.batches(len(usable), rng)
            with Progress(what, schedule.steps, "steps") as bar:
                return trained(
                    self.sites, usable, places, frame, rank, schedule, batches, bar.update
                )

        return self._remembered(("das", items, places, rank, schedule, seed), compute)

    def arbitrary_words(self, avoided: Collection[str], seed: Sequence[int]) -> list[str]:
        """Two common words of the model's vocabulary."""
        tokenizer = self.network.tokenizer
        texts = (tokenizer.decode([token]).strip() for token in range(len(tokenizer)))
        plain = (text for text in texts if text.isalpha() and len(text) > 2 and text.islower())
        whole = (
            text
            for text in plain
            if text not in avoided and len(tokenizer.tokenize(f" {text}")) == 1
        )
        words = list(dict.fromkeys(islice(whole, _COMMON_WORDS)))
        if len(words) < 2:
            raise InputError(
                "The model has no words to draw a control from. Give two as `control`."
            )
        return list(map(str, np.random.default_rng(seed).choice(words, 2, replace=False)))


def _digest(values: Array | None) -> str:
    return "" if values is None else hashlib.sha256(values.tobytes()).hexdigest()
