"""A model's own forward pass, with a hand on the hidden states between its layers.

All tokens lie in one row, under a mask that says which sees which. More can join at any layer, so
an edited copy of a token costs only the layers above its edit.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, is_out_of_memory
from syntaxlab.lm.interventions.architectures import blocks_of
from syntaxlab.lm.interventions.head import Head
from syntaxlab.lm.live import has_own_hooks, predicts_tokens
from syntaxlab.lm.network import Network
from syntaxlab.lm.precision import full_precision

AtLayer = Callable[[int, Tensor], Tensor]
"""Gets `hidden_states[n]`, as tokens × size, and gives the states to go on with. After the last
layer, those are the ones to predict from."""
# In nats. Rounding is far under this, and a pass that is not the model's own far over it.
_SAME_PASS = 0.02


class Row(NamedTuple):
    """All the tokens that will pass through any block, in the order in which they join."""

    ids: Array
    positions: Array
    sees: Array


class _AtTheHead(Exception):
    pass


class Sites:
    def __init__(self, network: Network) -> None:
        self.network = network
        name = network.checkpoint.name
        path = blocks_of(network.architecture.kind, name)
        self.module = network.own_module
        if not predicts_tokens(self.module):
            raise InputError(f"Model {name} predicts no tokens. Load it with its head.")
        if network.is_live and has_own_hooks(self.module):
            raise InputError(
                f"Model {name} has hooks, which would see many edited copies of each token. "
                "Remove them."
            )
        self.blocks: nn.ModuleList = self.module.base_model.get_submodule(path)
        self.depth = len(self.blocks)
        self.width = int(network.architecture.config.hidden_size)
        self.head = Head(network)
        embeddings = getattr(self.module.base_model, "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        self._first_position = 0 if padding is None else padding + 1  # As in RoBERTa.
        self._check_against_plain_pass()

    @contextmanager
    def running(self, gradients: bool = False) -> Iterator[None]:
        """Around passes, and all that is computed from them."""
        device = self.network.device
        try:
            with (
                self.network.using(self.module),
                torch.inference_mode(False),
                torch.set_grad_enabled(gradients),
                full_precision(device),
            ):
                yield
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise InputError(
                f"These interventions do not fit in the memory of {device}. Use a smaller model "
                "or --device cpu."
            ) from None
        self.network.checkpoint.check_unchanged()

    def tensor(self, values: Array) -> Tensor:
        own = torch.from_numpy(np.ascontiguousarray(values))
        dtype = self.head.weight.dtype if own.is_floating_point() else None
        return own.to(self.network.device, dtype)

    def run(self, row: Row, at_layer: AtLayer) -> Tensor:
        """What the vocabulary's weights would be applied to."""
        features: list[Tensor] = []

        def before_block(layer: int, _: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
            states = at_layer(layer, args[0][0])
            cut = partial(_first_tokens, len(states), len(row.ids))
            others, named = tree_map_only(Tensor, cut, (args[1:], kwargs))
            return (states[None], *others), named

        def after_blocks(_: nn.Module, args: Any, output: Any) -> None:
            output.last_hidden_state = at_layer(self.depth, output.last_hidden_state[0])[None]

        def before_head(_: nn.Module, args: Any) -> None:
            features.append(args[0][0])
            raise _AtTheHead

        with ExitStack() as hooks, suppress(_AtTheHead):
            for layer, block in enumerate(self.blocks):
                hook = partial(before_block, layer)
                hooks.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
            hooks.enter_context(self.module.base_model.register_forward_hook(after_blocks))
            hooks.enter_context(self.head.layer.register_forward_pre_hook(before_head))
            self.module(**self._inputs(row))
        return features[0]

    def _inputs(self, row: Row) -> dict[str, Any]:
        mask = np.where(row.sees, np.float32(0), np.finfo(np.float32).min)
        return {
            "input_ids": self.tensor(row.ids)[None],
            "position_ids": self.tensor(row.positions + self._first_position)[None],
            "attention_mask": self.tensor(mask)[None, None],
            "output_hidden_states": False,
            "output_attentions": False,
            **({"use_cache": False} if self.network.causal else {}),
        }

    def _check_against_plain_pass(self) -> None:
        """A setting, or a change that the user has made, could take the model off the table."""
        ids = np.array(self.network.encode(["a b c"])[0].ids)
        size = len(ids)
        own = np.tri(size, dtype=bool) if self.network.causal else np.ones((size, size), bool)
        sees = np.kron(np.eye(2, dtype=bool), own)
        row = Row(np.append(ids[::-1], ids), np.tile(np.arange(size), 2), sees)
        with self.running():
            plain = self.module(input_ids=self.tensor(ids)[None]).logits[0].log_softmax(1)
            features = self.run(row, lambda _, states: states)[size:]
            logits = nn.functional.linear(features, self.head.weight, self.head.bias)
            error = (logits.log_softmax(1) - plain).abs().max()
        if not error < _SAME_PASS:
            raise InputError(
                f"Model {self.network.checkpoint.name} does not compute as a plain "
                f"{self.network.architecture.kind} does, so interventions on it would be wrong."
            )


def _first_tokens(count: int, total: int, given: Tensor) -> Tensor:
    """A block's mask or positions, for the tokens that have joined so far."""
    if given.ndim == 4:
        return given[:, :, :count, :count]
    return given[:, :count] if given.ndim > 1 and given.shape[1] == total else given
