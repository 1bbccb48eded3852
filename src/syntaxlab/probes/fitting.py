"""Fitting and scoring probes on a model's stored states."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, is_out_of_memory
from syntaxlab.lm.precision import full_precision
from syntaxlab.lm.state_cache import stored_states
from syntaxlab.lm.states import StateReader
from syntaxlab.probes.examples import Splits
from syntaxlab.probes.gold import Group, split_vectors
from syntaxlab.probes.metrics import linear_baseline, score_vectors
from syntaxlab.probes.saved import Probe, Training
from syntaxlab.probes.trainers import relation_prototypes, train_fast, train_recipe
from syntaxlab.probes.treebank import Treebank
from syntaxlab.progress import Progress


def fit_probes(
    reader: StateReader, treebank: Treebank, jobs: Mapping[int, Sequence[Training]]
) -> Iterator[Probe]:
    """A probe for each layer and training in `jobs`, from one pass of the model."""
    splits = Splits(reader, treebank)
    checkpoint = reader.network.checkpoint
    trainings = [training for layer in jobs for training in jobs[layer]]
    gold = {}
    for seed in set(map(control_seed, trainings)):
        groups = splits.train.groups(0, seed)
        dev_groups = splits.dev.groups(groups[-1].rows.stop, seed)
        gold[seed] = groups, dev_groups, linear_baseline(dev_groups)
    with (
        stored_states(reader, splits, list(jobs)) as stored,
        Progress(f"Probes of {checkpoint.name}", len(trainings), "probes") as bar,
    ):
        for layer in jobs:
            states = stored.layer(layer)
            for training in jobs[layer]:
                groups, dev_groups, baseline = gold[control_seed(training)]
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
                    baseline,
                    splits.left_out,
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
