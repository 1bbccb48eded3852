"""Pseudo-log-likelihood from a masked model: each token is predicted from all the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from syntaxlab.errors import InputError
from syntaxlab.lm.network import Network
from syntaxlab.lm.packing import Batch
from syntaxlab.lm.tokens import Encoded, TokenScores

_BERT_LIKE = frozenset({"bert", "camembert", "roberta", "xlm-roberta"})
# A text of n tokens becomes n² of them, so only this many are made at a time.
_TOKENS_AT_ONCE = 200_000


class MaskedScorer:
    def __init__(self, network: Network, within_word: bool) -> None:
        if network.tokenizer.mask_token_id is None:
            raise InputError(f"Model {network.checkpoint.name} has no mask token.")
        self.network, self.within_word = network, within_word

    def score(
        self, encoded: Sequence[Encoded], boundaries: bool
    ) -> Iterator[tuple[int, TokenScores]]:
        group: dict[int, Encoded] = {}
        size = 0
        for index in sorted(range(len(encoded)), key=lambda index: len(encoded[index].ids)):
            group[index] = encoded[index]
            size += len(encoded[index].ids) ** 2
            if size > _TOKENS_AT_ONCE:
                yield from self._score_group(group)
                group, size = {}, 0
        yield from self._score_group(group)

    def _score_group(self, texts: dict[int, Encoded]) -> Iterator[tuple[int, TokenScores]]:
        own = {i: [p for p, word in enumerate(texts[i].words) if word is not None] for i in texts}
        places = [(index, position) for index in texts for position in own[index]]
        sequences = [self._masked(texts[index], position) for index, position in places]

        def work(batch: Batch) -> list[float]:
            chosen = [places[member] for member in batch.members]
            rows = [path[at] for path, (_, at) in zip(batch.paths, chosen, strict=True)]
            targets = self.network.indices([texts[index].ids[at] for index, at in chosen])
            with self._only(self.network.indices(rows)):
                logits = self.network.module(**batch.inputs).logits[:, 0].float()
            return list((logits.gather(1, targets[:, None])[:, 0] - logits.logsumexp(1)).tolist())

        found: dict[int, dict[int, float]] = {index: {} for index in texts}
        for members, values in self.network.batcher.run(sequences, work):
            for member, value in zip(members, values, strict=True):
                index, position = places[member]
                found[index][position] = value
                if len(found[index]) == len(own[index]):
                    offsets = [texts[index].offsets[at] for at in own[index]]
                    yield index, TokenScores(offsets, [found[index][at] for at in own[index]])

    def _masked(self, text: Encoded, position: int) -> list[int]:
        end = position + 1
        while self.within_word and text.words[end : end + 1] == [text.words[position]]:
            end += 1
        masks = [self.network.tokenizer.mask_token_id] * (end - position)
        return text.ids[:position] + masks + text.ids[end:]

    @contextmanager
    def _only(self, rows: Tensor) -> Iterator[None]:
        """Drop all but the scored positions as soon as positions no longer see each other."""

        def keep(states: Tensor) -> Tensor:
            return states.flatten(0, 1)[rows, None]

        def after_attention(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return tuple(map(keep, inputs))

        def after_encoder(_: nn.Module, inputs: Any, output: Any) -> None:
            output.last_hidden_state = keep(output.last_hidden_state)

        encoder = self.network.module.base_model
        if self.network.config.model_type in _BERT_LIKE:
            last = encoder.encoder.layer[-1].attention.output
            hook = last.register_forward_pre_hook(after_attention)
        else:
            hook = encoder.register_forward_hook(after_encoder)
        with hook:
            yield
