"""A treebank's hidden states on disk, so that training holds one layer in memory at a time."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from syntaxlab.cache import Cache, cache_folder, lock_for, versions, waiting_for
from syntaxlab.errors import InputError
from syntaxlab.lm.states import Aligned, StateReader
from syntaxlab.progress import Progress

_VERSION = 2
_BLOCK_WORDS = 8192
_DEFAULT_CAP_GB = 40
Block = tuple[int, int]
"""The numbers of a first sentence, and of the one after the last."""


class Sentences(Protocol):
    identity: str

    @property
    def lengths(self) -> Sequence[int]: ...

    @property
    def aligned(self) -> Sequence[Aligned]:
        """Read only if some states are missing."""


class StoredStates:
    def __init__(self, reader: StateReader, sentences: Sentences) -> None:
        self._reader = reader
        self._sentences = sentences
        model = reader.network.checkpoint.key
        self.cache = Cache("states", _VERSION, versions("transformers"), model, sentences.identity)
        self._rows = np.cumsum([0, *sentences.lengths])
        cuts = np.searchsorted(self._rows, np.arange(0, self._rows[-1], _BLOCK_WORDS))
        self._blocks = list(pairwise(sorted({*cuts.tolist(), len(sentences.lengths)})))

    def layer(self, layer: int) -> Tensor:
        """Every word's state, sentence after sentence."""
        states = np.empty((0, 0), np.float32)
        for block in self._blocks:
            part = self._read(block, layer)
            if not states.size:
                states = np.empty((self._rows[-1], part.shape[1]), np.float32)
            states[self._rows[block[0]] : self._rows[block[1]]] = part
        return torch.from_numpy(states)

    def fill(self, layers: Sequence[int]) -> None:
        """Compute what is not yet on disk, all layers in one pass."""
        work = {}
        for block in self._blocks:
            if missing := [n for n in layers if not self.cache.has(_key(block, n))]:
                work[block] = missing
        if self.cache.path.exists():
            self.cache.path.touch()  # Those used longest ago are evicted first.
        if not work:
            return
        widths = self._reader.widths
        needed = sum(4 * self._words(block) * widths[n] for block in work for n in work[block])
        _make_room(needed, self.cache)
        name = self._reader.network.checkpoint.name
        with Progress(f"Hidden states of {name}", sum(map(self._words, work)), "words") as bar:
            for block, missing in work.items():
                for layer, states in zip(missing, self._compute(block, missing), strict=True):
                    self.cache.put({_key(block, layer): states.tobytes()})
                bar.update(self._words(block))

    def _words(self, block: Block) -> int:
        return int(self._rows[block[1]] - self._rows[block[0]])

    def _read(self, block: Block, layer: int) -> np.ndarray:
        def compute_again() -> bytes:
            return self._compute(block, [layer])[0].tobytes()

        data = self.cache.remember(_key(block, layer), compute_again)
        return np.frombuffer(data, np.float32).reshape(self._words(block), -1)

    def _compute(self, block: Block, layers: Sequence[int]) -> list[np.ndarray]:
        first, stop = block
        rows = self._rows[first : stop + 1] - self._rows[first]
        targets = [np.empty((rows[-1], self._reader.widths[n]), np.float32) for n in layers]
        for members, states in self._reader.read(self._sentences.aligned[first:stop], layers):
            places = np.concatenate([np.arange(rows[m], rows[m + 1]) for m in members])
            for target, part in zip(targets, states, strict=True):
                target[places] = part.cpu().numpy()
        return targets


def _key(block: Block, layer: int) -> str:
    return f"layer {layer}, sentences {block}"


@contextmanager
def stored_states(
    reader: StateReader, sentences: Sentences, layers: Sequence[int]
) -> Iterator[StoredStates]:
    """The states, safe from eviction by other runs until the block ends."""
    stored = StoredStates(reader, sentences)
    try:
        with waiting_for(stored.cache.lock):
            stored.fill(layers)
            yield stored
    finally:
        if reader.network.checkpoint.may_be_altered:  # Nothing will have this key again.
            stored.cache.path.unlink(missing_ok=True)
            Path(stored.cache.lock.lock_file).unlink(missing_ok=True)


def _cap() -> float:
    setting = os.environ.get("SYNTAXLAB_STATES_GB", _DEFAULT_CAP_GB)
    try:
        return float(setting) * 1e9
    except ValueError:
        raise InputError(f"SYNTAXLAB_STATES_GB is {setting!r}. Give a number.") from None


def _make_room(needed: int, own: Cache) -> None:
    """Evict the states used longest ago, but only if that will be enough."""
    root = cache_folder("states")
    files = {file: file.stat() for file in root.glob("*.sqlite")}
    used = sum(status.st_size for status in files.values())
    room = min(_cap() - used, shutil.disk_usage(root).free)
    evicted = []
    with ExitStack() as locks:
        for file in sorted(files.keys() - {own.path}, key=lambda file: files[file].st_mtime):
            if room >= needed:
                break
            with suppress(TimeoutError):  # Another run is using these.
                locks.enter_context(lock_for(file).acquire(blocking=False))
                evicted.append(file)
                room += files[file].st_size
        if room < needed:
            raise InputError(
                f"These hidden states need {needed / 1e9:.1f} GB, and {root} has room for "
                f"{max(room, 0) / 1e9:.1f} GB. Train fewer layers, free disk space, or raise the "
                f"cap of {_cap() / 1e9:g} GB with SYNTAXLAB_STATES_GB."
            )
        for file in evicted:
            file.unlink(missing_ok=True)
