"""Token log-probabilities from a causal model."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from syntaxlab.errors import InputError
from syntaxlab.lm.linear import linear, should_pack
from syntaxlab.lm.network import Network
from syntaxlab.lm.packing import Batch, Layout
from syntaxlab.lm.precision import HAS_LARGE_OFFSETS, centred_head
from syntaxlab.lm.tokens import Encoded, Predictions

# Logits for this many tokens at a time stay in the processor's cache.
_VOCABULARY_SLICE = 2048
_SPACE_MARKS = ("Ġ", "▁")


class CausalScorer:
    def __init__(self, network: Network) -> None:
        self.network = network

    def score(
        self, encoded: Sequence[Encoded], boundaries: bool
    ) -> Iterator[tuple[int, Predictions]]:
        layout = self.network.layout(max((len(text.ids) for text in encoded), default=0))
        # Nothing is predicted from the last token, but some models' positions depend on the length.
        needs_last = boundaries or layout is Layout.EQUAL_LENGTHS
        sequences = [text.ids if needs_last else text.ids[:-1] for text in encoded]
        added = len(self.network.start)

        def work(batch: Batch) -> list[Predictions]:
            own = [encoded[member].ids[added:] for member in batch.members]
            paths = [path[added - 1 :] for path in batch.paths]
            rows = [row for path, ids in zip(paths, own, strict=True) for row in path[: len(ids)]]
            targets = [token for ids in own for token in ids]
            logprobs, masses = self._reduce(self._logits(batch, layout), rows, targets, boundaries)
            values = iter(logprobs)
            return [
                Predictions(
                    list(islice(values, len(ids))),
                    self._boundaries(masses[path], ids[0]) if boundaries else None,
                )
                for path, ids in zip(paths, own, strict=True)
            ]

        for members, scores in self.network.run(sequences, work, layout):
            yield from zip(members, scores, strict=True)

    def _logits(self, batch: Batch, layout: Layout) -> Iterator[Tensor]:
        """Positions × vocabulary, in slices of the vocabulary."""
        module = self.network.own_module
        if layout is Layout.TREE:
            states = module.base_model(**batch.inputs).last_hidden_state.flatten(0, 1)
            return (head(states).float() for head in self._head_slices)
        logits = module(**batch.inputs).logits.flatten(0, 1)
        parts = logits.split(_VOCABULARY_SLICE, dim=1)
        # The slices get overwritten, and a user's hook may have kept the logits.
        return (part.to(torch.float32, copy=self.network.is_live) for part in parts)

    @cached_property
    def _head_slices(self) -> list[Callable[[Tensor], Tensor]]:
        module = self.network.own_module
        head = module.get_output_embeddings()
        weight = head.weight
        if self.network.architecture.kind in HAS_LARGE_OFFSETS:
            weight = centred_head(weight)
        size = _VOCABULARY_SLICE if self.network.device.type == "cpu" else len(weight)
        weights = weight.split(size)
        biases = [None] * len(weights) if head.bias is None else head.bias.split(size)
        pack = should_pack(module)
        return [linear(w, b, pack=pack) for w, b in zip(weights, biases, strict=True)]

    def _reduce(
        self, slices: Iterator[Tensor], rows: list[int], targets: list[int], boundaries: bool
    ) -> tuple[list[float], np.ndarray]:
        """Each target's log-probability at its row; and by row, the log-probabilities of
        a token that starts with a space, and of the end of the text."""
        at = self.network.indices(rows)
        wanted = self.network.indices(targets)
        picked = torch.zeros(len(rows), device=at.device)
        totals = []
        masses = []
        start = 0
        for logits in slices:
            stop = start + logits.shape[1]
            here = logits[at, (wanted - start).clamp(0, stop - start - 1)]
            picked = torch.where(wanted >= start, here, picked)
            if boundaries:
                kinds = (torch.isin(torch.arange(start, stop), ids) for ids in self._boundary_ids)
                masses.append(torch.stack([logits[:, kind].logsumexp(1) for kind in kinds], 1))
            peak = logits.amax(1, keepdim=True).clamp(min=-1e30)
            totals.append(logits.sub_(peak).exp_().sum(1).log_() + peak[:, 0])
            start = stop
        total = torch.stack(totals).logsumexp(0)
        mass = torch.stack(masses).logsumexp(0) - total[:, None] if boundaries else total[:0]
        return (picked - total[at]).tolist(), mass.cpu().double().numpy()

    @cached_property
    def _boundary_ids(self) -> tuple[Tensor, Tensor]:
        tokenizer = self.network.tokenizer
        spaced = [n for token, n in tokenizer.get_vocab().items() if token.startswith(_SPACE_MARKS)]
        if not spaced or tokenizer.eos_token_id is None:
            raise InputError(
                f"The tokenizer of {self.network.checkpoint.name} does not mark the starts of "
                "words, so they cannot be corrected. Turn the word-boundary correction off."
            )
        return torch.tensor(spaced), torch.tensor([tokenizer.eos_token_id])

    def _boundaries(self, masses: np.ndarray, first_token: int) -> list[float]:
        """Pimentel and Meister (2024): a word ends only when a new word or the text's end
        follows."""
        boundaries = np.logaddexp(masses[:, 0], masses[:, 1])
        if first_token not in self._boundary_ids[0]:  # The first word has no space before it.
            boundaries[0] = np.log1p(-np.exp(masses[0, 0]))
        return list(boundaries.tolist())
