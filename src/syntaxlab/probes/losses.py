"""What a probe is trained to minimise."""

import torch
from torch import Tensor

ANGULAR_WEIGHT = 10.0


def distance_errors(vectors: Tensor, gold: Tensor) -> Tensor:
    """|squared distance − path length| for each pair, without building their differences."""
    products = vectors @ vectors.mT
    norms = products.diagonal(dim1=1, dim2=2)
    return (norms[:, :, None] + norms[:, None] - 2 * products - gold).abs()


def depth_errors(vectors: Tensor, gold: Tensor) -> Tensor:
    return (vectors.square().sum(-1) - gold).abs()


def edge_directions(vectors: Tensor, heads: Tensor) -> Tensor:
    """Unit vectors from head to dependent, for the words that have a head."""
    above = vectors.gather(1, heads.clamp(min=0)[..., None].expand_as(vectors))
    return torch.nn.functional.normalize((vectors - above)[heads >= 0], dim=-1)


def angular_loss(directions: Tensor, labels: Tensor) -> Tensor:
    """Mean over pairs of edges of (cosine − 1)² within a relation and cosine² across.

    Expanding the square avoids the edges × edges matrix.
    """
    sizes = labels.bincount()
    sums = directions.new_zeros(len(sizes), directions.shape[1]).index_add(0, labels, directions)
    total = (directions.T @ directions).square().sum() - 2 * sums.square().sum()
    return (total + sizes.square().sum()) / len(labels) ** 2
