"""A treebank's hidden states on disk, so that training holds one layer in memory at a time."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from syntaxlab.errors import InputError
from syntaxlab.files import PARTIAL, atomic, cache_folder, fingerprint, folder_bytes
from syntaxlab.lm.states import Aligned, StateReader
from syntaxlab.progress import progress

_BLOCK_WORDS = 16384
_DEFAULT_CAP_GB = 40


class StoredStates:
    def __init__(self, reader: StateReader, sentences: Sequence[Aligned]) -> None:
        self._reader, self._sentences = reader, sentences
        self.folder = cache_folder("states") / fingerprint(reader.network.checkpoint.key, sentences)
        self._rows = np.cumsum([0, *(len(sentence.words) for sentence in sentences)])
        cuts = np.searchsorted(self._rows, np.arange(0, self._rows[-1], _BLOCK_WORDS))
        self._blocks = list(pairwise(sorted({*cuts.tolist(), len(sentences)})))

    def _file(self, first: int, layer: int) -> Path:
        return self.folder / f"{layer}-{first}.npy"

    def layer(self, layer: int) -> Tensor:
        """Every word's state, sentence after sentence."""
        states = np.empty((self._rows[-1], self._reader.widths[layer]), np.float32)
        for first, stop in self._blocks:
            block = np.load(self._file(first, layer), mmap_mode="r")
            states[self._rows[first] : self._rows[stop]] = block
        return torch.from_numpy(states)

    def fill(self, layers: Sequence[int]) -> None:
        """Compute what is not yet on disk, all layers in one pass."""
        self.folder.mkdir(exist_ok=True)
        os.utime(self.folder)
        for partial in self.folder.glob(f"*{PARTIAL}"):
            partial.unlink()
        work = {
            (first, stop): missing
            for first, stop in self._blocks
            if (missing := [n for n in layers if not self._file(first, n).exists()])
        }
        words = {block: int(self._rows[block[1]] - self._rows[block[0]]) for block in work}
        widths = self._reader.widths
        _make_room(sum(4 * words[block] * widths[n] for block in work for n in work[block]))
        name = self._reader.network.checkpoint.name
        with progress(f"Hidden states of {name}", sum(words.values()), "words") as bar:
            for (first, stop), missing in work.items():
                rows = self._rows[first : stop + 1] - self._rows[first]
                block = [torch.empty(rows[-1], widths[layer]) for layer in missing]
                for members, states in self._reader.read(self._sentences[first:stop], missing):
                    places = np.concatenate([np.arange(rows[m], rows[m + 1]) for m in members])
                    for target, part in zip(block, states, strict=True):
                        target.index_copy_(0, torch.from_numpy(places), part.cpu())
                    bar.update(len(places))
                for layer, target in zip(missing, block, strict=True):
                    with atomic(self._file(first, layer)) as path, path.open("wb") as file:
                        np.save(file, target.numpy())


@contextmanager
def stored_states(
    reader: StateReader, sentences: Sequence[Aligned], layers: Sequence[int]
) -> Iterator[StoredStates]:
    """The states, safe from eviction by other runs until the block ends."""
    stored = StoredStates(reader, sentences)
    with _lock(stored.folder):
        stored.fill(layers)
        yield stored


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _cap() -> float:
    setting = os.environ.get("SYNTAXLAB_STATES_GB", _DEFAULT_CAP_GB)
    try:
        return float(setting) * 1e9
    except ValueError:
        raise InputError(f"SYNTAXLAB_STATES_GB is {setting!r}. Give a number.") from None


def _make_room(needed: int) -> None:
    """Evict the states used longest ago, but only if that will be enough."""
    root = cache_folder("states")
    folders = sorted(root.glob("[0-9a-f]" * 32), key=lambda f: f.stat().st_mtime)
    room = min(_cap() - folder_bytes(root), shutil.disk_usage(root).free)
    held = []
    for folder in folders:
        if room < needed:
            with suppress(Timeout):
                lock = _lock(folder)
                lock.acquire(blocking=False)
                held.append((folder, lock))
                room += folder_bytes(folder)
    for folder, lock in held:
        if room >= needed:
            shutil.rmtree(folder)
        lock.release()
    if needed and room < needed:
        raise InputError(
            f"These hidden states need {needed / 1e9:.1f} GB, and {root} has room for "
            f"{max(room, 0) / 1e9:.1f} GB. Train fewer layers, free disk space, or raise the cap "
            f"of {_cap() / 1e9:g} GB with SYNTAXLAB_STATES_GB."
        )
