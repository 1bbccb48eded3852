"""Distributed alignment search, at many sites at once."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from syntaxlab.arrays import Array
from syntaxlab.lm.interventions.graphs import Graph
from syntaxlab.lm.interventions.passes import Pass, Trial, packed, route_of
from syntaxlab.lm.interventions.patches import Action, Patch, Site
from syntaxlab.lm.interventions.schedule import Example, Schedule
from syntaxlab.lm.interventions.sites import Sites


def trained(
    sites: Sites,
    graphs: Sequence[Graph],
    places: Sequence[Site],
    frame: Array,
    rank: int,
    schedule: Schedule,
    batches: Sequence[Sequence[Example]],
    advance: Callable[[int], object] = lambda _: None,
) -> Array:
    """Places × size × rank. Each starts as the first columns of `frame`, which is orthogonal.

    No site's loss depends on another's subspace, and Adam treats each number alone, so this is
    just what training them one by one would give."""
    with sites.running(gradients=True):
        rotation = sites.tensor(frame)
        free = rotation.new_zeros(len(places), sites.width, rank).requires_grad_()
        optimiser = torch.optim.Adam([free])
        for step, batch in enumerate(batches):
            bases = _orthonormal(free, rotation)
            gradient = loss_gradient(sites, graphs, places, bases.detach(), batch)
            [free.grad] = torch.autograd.grad(bases, free, gradient)
            optimiser.param_groups[0]["lr"] = schedule.rate * schedule.factor(step)
            optimiser.step()
            advance(1)
        return _orthonormal(free, rotation).detach().cpu().numpy()


def _orthonormal(free: Tensor, rotation: Tensor) -> Tensor:
    """A product of Householder reflections, as in PyTorch's `orthogonal` and so in pyvene, but
    without a square matrix for each site."""
    identity = torch.eye(*free.shape[1:], dtype=free.dtype, device=free.device)
    vectors = free.tril(-1) + identity
    overlaps = vectors.mT @ vectors
    triangle = overlaps.triu() - torch.diag_embed(overlaps.diagonal(dim1=1, dim2=2)) / 2
    steps = torch.linalg.solve_triangular(triangle, vectors.mT @ identity, upper=True)
    reflected: Tensor = identity - vectors @ steps
    return (reflected.mT @ rotation.T).mT


def loss_gradient(
    sites: Sites,
    graphs: Sequence[Graph],
    places: Sequence[Site],
    bases: Tensor,
    batch: Sequence[Example],
) -> Tensor:
    """Of each place's mean cross-entropy on the source's continuation."""
    own = [basis.requires_grad_() for basis in bases.clone().unbind()]
    patches = [Patch(place, Action.INSIDE, basis) for place, basis in zip(places, own, strict=True)]
    trials = (
        Trial(graphs[item], route, patch, ())
        for item, side in batch
        for patch in patches
        if patch.site.region in graphs[item].sites
        and (route := route_of(graphs[item], side, patch, sites.depth, is_loss=True))
    )
    for some in packed(trials, sites):
        torch.autograd.backward(Pass(sites, some).sums().sum() / len(batch), inputs=own)
    return torch.stack([torch.zeros_like(b) if b.grad is None else b.grad for b in own])
