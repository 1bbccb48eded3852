"""Using trained probes: scores on a treebank, a sentence's tree, and distances in stimuli."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from syntaxlab.corpus.sources import Corpora, as_list, read_sentences, resolve
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, atomic, cache_folder, composed, fingerprint
from syntaxlab.lm.checkpoint import Checkpoint
from syntaxlab.probes.decode import polar_trees, spanning_trees, squared_distances
from syntaxlab.probes.gold import Array, make_groups, split_vectors
from syntaxlab.probes.saved import Probe
from syntaxlab.progress import progress
from syntaxlab.trees.drawing import Drawing
from syntaxlab.trees.sentence import Passage, is_punctuation, split_words

if TYPE_CHECKING:
    from syntaxlab.lm.states import Aligned, StateReader

_SENTENCES_A_FILE = 4096


class Predicted(NamedTuple):
    distances: Array
    """Probes × sentences × words × words: NaN past a sentence's end, and for one left out."""
    subwords: Array


def _reader(checkpoint: Checkpoint, device: str | None) -> "StateReader":
    from syntaxlab.lm.states import StateReader

    return StateReader(checkpoint, device)


def _project(
    reader: "StateReader", sentences: Sequence["Aligned"], probes: Sequence[Probe]
) -> Iterator[tuple[int, list[Array]]]:
    """Each sentence's number, and its word vectors under each probe."""
    layers = sorted({probe.layer for probe in probes})
    matrices = [reader.tensor(probe.matrix) for probe in probes]
    for members, states in reader.read(sentences, layers):
        ends = np.cumsum([len(sentences[member].words) for member in members[:-1]], dtype=int)
        projected = [
            np.split((states[layers.index(probe.layer)] @ matrix).cpu().numpy(), ends)
            for probe, matrix in zip(probes, matrices, strict=True)
        ]
        for index, member in enumerate(members):
            yield member, [vectors[index] for vectors in projected]


def evaluate_probe(
    probe: Probe, corpus: Corpora, *, model: StrPath | None = None, device: str | None = None
) -> dict[str, Any]:
    """Scores on any treebank, in any language that the model covers."""
    from syntaxlab.probes.fitting import control_seed, examples
    from syntaxlab.probes.metrics import linear_baseline, score_vectors, uuas_breakdown

    sentences = list(read_sentences(resolve(corpus)))
    reader = _reader(probe.checkpoint(model), device)
    data = examples(reader, sentences, " ".join(as_list(corpus)))
    groups = make_groups(data.sentences, 0, control_seed(probe.training))
    found = {}
    with progress("Hidden states", len(data.aligned), "sentences") as bar:
        for number, [words] in _project(reader, data.aligned, [probe]):
            found[number] = words
            bar.update()
    vectors = split_vectors(np.concatenate([found[number] for number in sorted(found)]), groups)
    result: dict[str, Any] = {
        **score_vectors(probe.training.kind, groups, vectors, probe.prototypes, probe.labels),
        "sentences": len(data.sentences),
        "left_out": dict(data.left_out),
    }
    if probe.training.kind != "depth":
        result["linear_baseline"] = linear_baseline(groups)
        result |= uuas_breakdown(groups, [squared_distances(part) for part in vectors])
    return result


def parse_with_probe(
    probe: Probe, sentence: str, *, model: StrPath | None = None, device: str | None = None
) -> Drawing:
    """A distance probe gives an undirected tree without punctuation, a polar probe a directed
    and labelled one, and a depth probe each word's depth."""
    passage = split_words(composed(sentence).strip())
    reader = _reader(probe.checkpoint(model), device)
    aligned, left_out = reader.align([passage])
    if left_out:
        raise InputError(f"This sentence cannot be parsed: {next(iter(left_out))}.")
    [(_, [vectors])] = _project(reader, [aligned[0]], [probe])
    words = passage.words
    if probe.training.kind == "depth":
        return Drawing(words, [], [f"{depth:.1f}" for depth in np.square(vectors).sum(1)])
    if probe.training.kind == "polar":
        [heads], [labels] = polar_trees(vectors[None], probe.prototypes)
        names = [probe.labels[label] for label in labels]
        return Drawing.from_heads(words, heads.tolist(), names)
    included = np.array([[not is_punctuation(word) for word in words]])
    distances = squared_distances(vectors[None])
    return distance_drawing(words, spanning_trees(distances, included)[0], distances[0])


def distance_drawing(words: list[str], parents: Array, distances: Array) -> Drawing:
    lengths = [f"{distances[word, parent]:.1f}" for word, parent in enumerate(parents)]
    return Drawing.from_heads(words, parents.tolist(), lengths, directed=False)


def predict_distances(
    checkpoint: Checkpoint, probes: Sequence[Probe], passages: Sequence[Passage], device: str | None
) -> Predicted:
    """Squared distances between all words, from one pass of the model. They are kept in the
    cache."""
    width, reader = max(len(passage.spans) for passage in passages), None
    distances = np.full((len(probes), len(passages), width, width), np.nan, np.float32)
    subwords = np.zeros(len(passages), int)
    keys = [fingerprint(checkpoint.key, probe.key, width) for probe in probes]
    with progress(f"Distances in {checkpoint.name}", len(passages), "sentences") as bar:
        for start in range(0, len(passages), _SENTENCES_A_FILE):
            block = slice(start, start + _SENTENCES_A_FILE)
            block_key = fingerprint(passages[block])
            paths = [cache_folder("distances") / f"{fingerprint(k, block_key)}.npz" for k in keys]
            missing = [index for index, path in enumerate(paths) if not path.exists()]
            for index in set(range(len(probes))) - set(missing):
                with np.load(paths[index]) as saved:
                    distances[index, block], subwords[block] = saved["distances"], saved["subwords"]
            if not missing:
                bar.total -= len(passages[block])
                continue
            reader = reader or _reader(checkpoint, device)
            aligned = reader.align(passages[block])[0]
            rows, usable = [start + row for row in aligned], list(aligned.values())
            for number, vectors in _project(reader, usable, [probes[index] for index in missing]):
                length = len(vectors[0])
                subwords[rows[number]] = len({t for word in usable[number].words for t in word})
                for index, words in zip(missing, vectors, strict=True):
                    distances[index, rows[number], :length, :length] = squared_distances(words)
                bar.update()
            for index in missing:
                with atomic(paths[index]) as partial, partial.open("wb") as file:
                    np.savez(file, distances=distances[index, block], subwords=subwords[block])
    return Predicted(distances, subwords)
