"""Using trained probes: scores on a treebank, and a sentence's tree."""

from typing import Any

import numpy as np

from syntaxlab.arguments import checked
from syntaxlab.arrays import Array
from syntaxlab.corpus.sources import Corpora, as_list, read_sentences, resolve
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, composed
from syntaxlab.lm.scoring import Scoring
from syntaxlab.probes.decode import polar_trees, spanning_trees, squared_distances
from syntaxlab.probes.gold import Words, split_vectors
from syntaxlab.probes.projection import project
from syntaxlab.probes.saved import Probe
from syntaxlab.progress import Progress
from syntaxlab.trees.drawing import Drawing
from syntaxlab.trees.sentence import is_punctuation, split_words
lazy from syntaxlab.lm.model import Model
lazy from syntaxlab.lm.states import StateReader
lazy from syntaxlab.probes.examples import examples, warn_of_unknown
lazy from syntaxlab.probes.fitting import control_seed
lazy from syntaxlab.probes.metrics import linear_baseline, score_vectors, uuas_breakdown


@checked
def evaluate_probe(
    probe: Probe,
    corpus: Corpora,
    *,
    model: StrPath | Scoring | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> dict[str, Any]:
    """Scores on any treebank, in any language that the model covers."""
    sentences = list(read_sentences(resolve(corpus)))
    reader = _reader(probe, model, device, trust_remote_code)
    name = " ".join(as_list(corpus))
    data = examples(reader, sentences, name)
    unknown = data.with_unknown_tokens
    warn_of_unknown(name, unknown, len(data.aligned), reader.network.checkpoint.name)
    groups = Words.of(data.sentences).groups(0, control_seed(probe.training))
    found = {}
    with Progress("Hidden states", len(data.aligned), "sentences") as bar:
        for number, [words] in project(reader, data.aligned, [probe]):
            found[number] = words
            bar.update()
    vectors = split_vectors(np.concatenate([found[number] for number in sorted(found)]), groups)
    result: dict[str, Any] = {
        **score_vectors(probe.training.kind, groups, vectors, probe.prototypes, probe.labels),
        "sentences": len(data.sentences),
        "left_out": dict(data.left_out),
        "with_unknown_tokens": unknown,
    }
    if probe.training.kind != "depth":
        result["linear_baseline"] = linear_baseline(groups)
        result |= uuas_breakdown(groups, [squared_distances(part) for part in vectors])
    return result


@checked
def parse_with_probe(
    probe: Probe,
    sentence: str,
    *,
    model: StrPath | Scoring | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> Drawing:
    """A distance probe gives an undirected tree without punctuation, a polar probe a directed
    and labelled one, and a depth probe each word's depth."""
    passage = split_words(composed(sentence).strip())
    reader = _reader(probe, model, device, trust_remote_code)
    aligned, left_out = reader.align([passage])
    if left_out:
        raise InputError(f"This sentence cannot be parsed: {next(iter(left_out))}.")
    if aligned[0].unknown:
        raise InputError("This sentence cannot be parsed: the model has no token for part of it.")
    [(_, [vectors])] = project(reader, [aligned[0]], [probe])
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


def _reader(
    probe: Probe, model: StrPath | Scoring | None, device: str | None, trust_remote_code: bool
) -> StateReader:
    checkpoint = probe.checkpoint(model, trust_remote_code)
    if isinstance(model, Model) and device in (None, model.device):
        return model.reader(checkpoint)
    return StateReader(checkpoint, device)


def distance_drawing(words: list[str], parents: Array, distances: Array) -> Drawing:
    lengths = [f"{distances[word, parent]:.1f}" for word, parent in enumerate(parents)]
    return Drawing.from_heads(words, parents.tolist(), lengths, directed=False)
