"""Fitting and scoring probes on a model's stored states."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from syntaxlab.errors import InputError, counted, is_out_of_memory, warn
from syntaxlab.lm.precision import full_precision
from syntaxlab.lm.state_cache import stored_states
from syntaxlab.lm.states import Aligned, StateReader
from syntaxlab.probes.gold import Array, Group, make_groups, split_vectors
from syntaxlab.probes.metrics import linear_baseline, score_vectors
from syntaxlab.probes.saved import Probe, Training
from syntaxlab.probes.trainers import relation_prototypes, train_fast, train_recipe
from syntaxlab.probes.treebank import Treebank, single_trees
from syntaxlab.progress import Progress
from syntaxlab.trees.sentence import Sentence


class Examples(NamedTuple):
    sentences: list[Sentence]
    aligned: list[Aligned]
    left_out: Counter[str]


def examples(reader: StateReader, sentences: Sequence[Sentence], name: str) -> Examples:
    """The sentences that the model can take, shortest first."""
    trees, left_out = single_trees(sentences)
    aligned, unusable = reader.align([sentence.passage for sentence in trees])
    left_out += unusable
    if not aligned or len(trees[max(aligned)].words) < 2:
        raise InputError(
            f"{name} has no usable sentence of two words or more "
            f"(left out: {dict(left_out) or 'none'}). Use a larger treebank."
        )
    if unknown := sum(sentence.unknown > 0 for sentence in aligned.values()):
        warn(
            f"{name}: there are unknown tokens in {unknown:,} of "
            f"{counted(len(aligned), 'sentence')}, which {reader.network.checkpoint.name} cannot "
            "read. They are kept, as is usual for a probe."
        )
    return Examples([trees[index] for index in aligned], list(aligned.values()), left_out)


def fit_probes(
    reader: StateReader, treebank: Treebank, jobs: Mapping[int, Sequence[Training]]
) -> Iterator[Probe]:
    """A probe for each layer and training in `jobs`, from one pass of the model."""
    train_sentences, dev_sentences = treebank.read()
    train = examples(reader, train_sentences, f"The train split of {treebank.name}")
    dev = examples(reader, dev_sentences, f"The dev split of {treebank.name}")
    checkpoint = reader.network.checkpoint
    trainings = [training for layer in jobs for training in jobs[layer]]
    gold = {}
    for seed in set(map(control_seed, trainings)):
        groups = make_groups(train.sentences, 0, seed)
        gold[seed] = groups, make_groups(dev.sentences, groups[-1].rows.stop, seed)
    with (
        stored_states(reader, train.aligned + dev.aligned, list(jobs)) as stored,
        Progress(f"Probes of {checkpoint.name}", len(trainings), "probes") as bar,
    ):
        for layer in jobs:
            states = stored.layer(layer)
            for training in jobs[layer]:
                groups, dev_groups = gold[control_seed(training)]
                matrix, prototypes, labels = _fit(reader, states, groups, dev_groups, training)
                first = dev_groups[0].rows.start
                vectors = split_vectors(states[first:].numpy() @ matrix, dev_groups)
                scores = score_vectors(training.kind, dev_groups, vectors, prototypes, labels)
                yield Probe(
                    matrix,
                    prototypes,
                    labels,
                    layer,
                    training,
                    checkpoint.describe() | {"start": reader.network.start_text},
                    {"name": treebank.name} | treebank.description,
                    [{"layer": layer} | scores],
                    linear_baseline(dev_groups),
                    dict(train.left_out + dev.left_out),
                )
                bar.update()


def control_seed(training: Training) -> int | None:
    return training.seed if training.kind == "control" else None


@contextmanager
def _training_on(device: torch.device) -> Iterator[None]:
    try:
        # The caller may have turned gradients off.
        with torch.inference_mode(False), torch.enable_grad(), full_precision(device):
            yield
    except RuntimeError as error:
        if device.type == "cpu" or not is_out_of_memory(error):
            raise
        raise InputError(
            f"Training this probe does not fit in the memory of {device}. "
            "Use a smaller treebank or --device cpu."
        ) from None


def _fit(
    reader: StateReader, states: Tensor, groups: list[Group], dev: list[Group], training: Training
) -> tuple[Array, Array, list[str]]:
    kind = training.kind
    labels = []
    if kind == "polar":
        labels = np.unique(np.concatenate([g.labels[g.heads >= 0] for g in groups])).tolist()
    device = reader.network.device
    shared = (training.rank, training.seed, device)
    with _training_on(device):
        # A tensor made in inference mode cannot be trained on.
        states = torch.from_numpy(states.numpy())
        if training.recipe:
            matrix = train_recipe(states, groups, dev, kind, *shared)
        else:
            matrix = train_fast(states, groups, kind, labels, *shared)
        vectors = states @ matrix if labels else matrix[:0]
    prototypes = relation_prototypes(vectors, groups, labels) if labels else vectors
    return matrix.numpy(), prototypes.numpy(), labels
