"""Two ways to fit a probe's matrix to one layer's states, with the same loss."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from syntaxlab.lm.linear import has_fast_bfloat16, linear
from syntaxlab.probes.gold import Group
from syntaxlab.probes.losses import (
    ANGULAR_WEIGHT,
    angular_loss,
    depth_errors,
    distance_errors,
    edge_directions,
)

_BATCH_WORDS = 1024
_EPOCHS = 7
# A small treebank needs more epochs to converge.
_MIN_STEPS = 600
_PEAK_RATES = {_MIN_STEPS: 0.002, 1800: 0.0012}
"""By the number of steps."""
# With a longer one, so few epochs cost some seeds a point of UUAS.
_WARM_UP = 0.1
_COVARIANCE_WORDS = 50_000


class Slab(NamedTuple):
    """Sentences of one length."""

    states: Tensor
    gold: Tensor
    heads: Tensor
    labels: Tensor


def slabs(
    states: Tensor, groups: Sequence[Group], kind: str, labels: Sequence[str], words: int
) -> Iterator[Slab]:
    for group in groups:
        count, length = group.heads.shape
        if length < 2:
            continue
        gold = group.depths if kind == "depth" else group.distances
        arrays = (gold, group.heads, np.searchsorted(labels, group.labels))
        whole = (states[group.rows].view(count, length, -1), *map(torch.from_numpy, arrays))
        parts = min(count, math.ceil(count * length / words))
        yield from map(Slab, *(tensor.tensor_split(parts) for tensor in whole), strict=True)


def _initial_matrix(width: int, rank: int, bound: float, generator: torch.Generator) -> Tensor:
    return torch.empty(width, rank).uniform_(-bound, bound, generator=generator)


def _schedule(
    batches: Sequence[Slab], steps: int, generator: torch.Generator
) -> Iterator[tuple[int, float]]:
    """Which batch each step takes, and its weight.

    Every sentence weighs the same in the loss, so a batch of short sentences counts for more than
    a batch of long ones. Giving half of that as extra visits keeps the steps of similar size.
    """
    shares = torch.tensor([len(batch.heads) for batch in batches]).double().sqrt()
    draws = (torch.randperm(steps, generator=generator) + 0.5) / steps
    order = torch.searchsorted(shares.cumsum(0) / shares.sum(), draws)
    return zip(order.tolist(), shares[order].tolist(), strict=True)


def _whitening(sample: Tensor) -> Tensor:
    """Evens out the few directions that dominate a model's states, and no more than that."""
    covariance = linear(sample.T.contiguous(), pack=False)(sample.T.contiguous()) / len(sample)
    values, vectors = torch.linalg.eigh(covariance.double())
    matrix: Tensor = vectors * (values + values.mean()).rsqrt() @ vectors.T
    return matrix.float()


def train_fast(
    states: Tensor,
    groups: Sequence[Group],
    kind: str,
    labels: Sequence[str],
    rank: int,
    seed: int,
    device: torch.device,
) -> Tensor:
    """One-cycle Adam on whitened states, with the whitening folded back into the matrix."""
    batches = list(slabs(states, groups, kind, labels, _BATCH_WORDS))

    def centred(batch: Slab) -> Tensor:
        # Distances do not change when a sentence is shifted. Depths do.
        return batch.states if kind == "depth" else batch.states - batch.states.mean(1, True)

    stride = math.ceil(len(states) / _COVARIANCE_WORDS)
    sample = torch.cat([centred(batch).flatten(0, 1) for batch in batches[::stride]])
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    whitening = _whitening(sample).to(device, dtype)
    batches = [
        Slab(centred(batch).to(device, dtype) @ whitening, *(t.to(device) for t in batch[1:]))
        for batch in batches
    ]
    steps = max(_EPOCHS * len(batches), _MIN_STEPS)
    generator = torch.Generator().manual_seed(seed)
    matrix = _initial_matrix(states.shape[1], rank, 0.01, generator).to(device).requires_grad_()
    optimiser = torch.optim.Adam([matrix], fused=True)
    rate = float(np.interp(steps, list(_PEAK_RATES), list(_PEAK_RATES.values())))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=_WARM_UP)
    errors = depth_errors if kind == "depth" else distance_errors
    for index, weight in _schedule(batches, steps, generator):
        batch = batches[index]
        vectors = (batch.states @ matrix.to(dtype)).float()
        loss = errors(vectors, batch.gold).mean()
        if kind == "polar":
            directions = edge_directions(vectors, batch.heads)
            loss += ANGULAR_WEIGHT * angular_loss(directions, batch.labels[batch.heads >= 0])
        optimiser.zero_grad()
        (loss * weight).backward()
        optimiser.step()
        schedule.step()
    return (whitening.float() @ matrix.detach()).cpu()


def train_recipe(
    states: Tensor,
    groups: Sequence[Group],
    dev_groups: Sequence[Group],
    kind: str,
    rank: int,
    seed: int,
    device: torch.device,
) -> Tensor:
    """Hewitt and Manning's schedule: Adam on batches of 20, for at most 40 epochs."""
    train, dev = (list(slabs(states, part, kind, [], 1)) for part in (groups, dev_groups))
    generator = torch.Generator().manual_seed(seed)
    matrix = _initial_matrix(states.shape[1], rank, 0.05, generator).to(device).requires_grad_()
    optimiser = torch.optim.Adam([matrix], lr=0.001)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.1, patience=0)

    def loss(batch: list[Slab]) -> Tensor:
        lengths = [sentence.heads.shape[1] for sentence in batch]
        words = torch.cat([sentence.states[0] for sentence in batch]).to(device) @ matrix
        vectors = pad_sequence(list(words.split(lengths)), batch_first=True)
        gold = torch.zeros(len(batch), *[max(lengths)] * (batch[0].gold.dim() - 1))
        weights = torch.zeros_like(gold)
        for row, sentence in enumerate(batch):
            place = tuple(slice(size) for size in sentence.gold.shape[1:])
            gold[row][place] = sentence.gold[0]
            weights[row][place] = 1 / sentence.gold.numel()
        errors = depth_errors if kind == "depth" else distance_errors
        return (errors(vectors, gold.to(device)) * weights.to(device)).sum() / len(batch)

    best = matrix.detach().clone()
    best_loss = math.inf
    best_epoch = 0
    for epoch in range(40):
        for indices in torch.randperm(len(train), generator=generator).split(20):
            optimiser.zero_grad()
            loss([train[index] for index in indices]).backward()
            optimiser.step()
        with torch.no_grad():
            dev_loss = np.mean([loss(dev[i : i + 20]).item() for i in range(0, len(dev), 20)])
        schedule.step(dev_loss)
        if dev_loss < best_loss - 0.0001:
            best = matrix.detach().clone()
            best_loss = float(dev_loss)
            best_epoch = epoch
        elif epoch - best_epoch >= 5:
            break
    return best.cpu()


def relation_prototypes(vectors: Tensor, groups: Sequence[Group], labels: Sequence[str]) -> Tensor:
    """The mean direction of each relation's edges."""
    sums = torch.zeros(len(labels), vectors.shape[1])
    for batch in slabs(vectors, groups, "polar", labels, _BATCH_WORDS):
        directions = edge_directions(batch.states, batch.heads)
        sums.index_add_(0, batch.labels[batch.heads >= 0], directions)
    return torch.nn.functional.normalize(sums, dim=-1)
