"""Words' vectors under trained probes, and the distances between them in stimuli."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.cache import versions
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.lm.checkpoint import Checkpoint
from syntaxlab.probes.decode import squared_distances
from syntaxlab.probes.saved import Probe
from syntaxlab.progress import Progress
from syntaxlab.trees.sentence import Passage
lazy from syntaxlab.lm.precision import full_precision
lazy from syntaxlab.lm.states import Aligned, StateReader

_VERSION = 3
_BLOCK_SENTENCES = 4096
_BLOCK_DISTANCES = 1 << 24


class Predicted(NamedTuple):
    distances: Array
    """Probes × sentences × words × words: NaN past a sentence's end, and for one left out."""
    subwords: Array


def project(
    reader: StateReader, sentences: Sequence[Aligned], probes: Sequence[Probe]
) -> Iterator[tuple[int, list[Array]]]:
    """Each sentence's number, and its word vectors under each probe."""
    layers = sorted({probe.layer for probe in probes})
    matrices = [reader.tensor(probe.matrix) for probe in probes]
    for members, states in reader.read(sentences, layers):
        for probe in probes:
            _check_width(probe, states[layers.index(probe.layer)].shape[1])
        ends = np.cumsum([len(sentences[member].words) for member in members[:-1]], dtype=int)
        with full_precision(reader.network.device):
            projected = [
                np.split((states[layers.index(probe.layer)] @ matrix).cpu().numpy(), ends)
                for probe, matrix in zip(probes, matrices, strict=True)
            ]
        for index, member in enumerate(members):
            yield member, [vectors[index] for vectors in projected]


def _check_width(probe: Probe, width: int) -> None:
    if len(probe.matrix) != width:
        raise InputError(
            f"This probe reads states of size {len(probe.matrix)}, and the model's have size "
            f"{width}. Train a probe for this model."
        )


def predict_distances(
    checkpoint: Checkpoint, probes: Sequence[Probe], passages: Sequence[Passage], device: str | None
) -> Predicted:
    """Squared distances between all words, from one pass of the model. They are kept in the
    cache, unless the model may be altered."""
    width = max(len(passage.spans) for passage in passages)
    size = max(1, min(_BLOCK_SENTENCES, _BLOCK_DISTANCES // width**2))
    distances = np.empty((len(probes), len(passages), width, width), np.float32)
    subwords = np.zeros(len(passages), int)
    packages = versions("transformers", "tokenizers")
    cache = checkpoint.cache("distances", _VERSION, packages, checkpoint.key)
    probe_keys = [probe.key for probe in probes]
    reader = None
    with Progress(f"Distances in {checkpoint.name}", len(passages), "sentences") as bar:
        for start in range(0, len(passages), size):
            block = slice(start, start + size)
            block_key = fingerprint(passages[block], width)
            keys = [f"{key} {block_key}" for key in probe_keys]
            kept = cache.get_many(keys)
            missing = {key: p for key, p in zip(keys, probes, strict=True) if key not in kept}
            if missing:
                reader = reader or StateReader(checkpoint, device)
                fresh = _measure(reader, list(missing.values()), passages[block], width)
                packed = (_packed(part, fresh.subwords) for part in fresh.distances)
                added = dict(zip(missing, packed, strict=True))
                cache.put(added)
                kept |= added
                bar.update(len(passages[block]))
            else:
                bar.skip(len(passages[block]))
            for index, key in enumerate(keys):
                with np.load(io.BytesIO(kept[key])) as saved:
                    distances[index, block] = saved["distances"]
                    subwords[block] = saved["subwords"]
    return Predicted(distances, subwords)


def _measure(
    reader: StateReader, probes: Sequence[Probe], passages: Sequence[Passage], width: int
) -> Predicted:
    distances = np.full((len(probes), len(passages), width, width), np.nan, np.float32)
    subwords = np.zeros(len(passages), int)
    # Stimuli that differ in a word that the model cannot read would seem not to differ.
    aligned = {row: s for row, s in reader.align(passages)[0].items() if not s.unknown}
    rows = list(aligned)
    usable = list(aligned.values())
    for number, vectors in project(reader, usable, probes):
        length = len(vectors[0])
        subwords[rows[number]] = len({token for word in usable[number].words for token in word})
        for index, words in enumerate(vectors):
            distances[index, rows[number], :length, :length] = squared_distances(words)
    return Predicted(distances, subwords)


def _packed(distances: Array, subwords: Array) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, distances=distances, subwords=subwords)
    return buffer.getvalue()
