"""The token that a causal model reads before a text, so that the first word has a probability."""

import re
from itertools import takewhile
from typing import Any

from syntaxlab.errors import InputError
from syntaxlab.lm.checkpoint import DECLARED_START, Checkpoint

# After one of these a model expects a speaker's name, not a sentence.
_CHAT_MARKER = re.compile(
    r"(?i)im_(start|end)|_of_turn|turn[|_]|\|turn|eo[tm]_id|header_id|_role|\[/?INST\]"
    r"|\|(user|assistant|system|start|end|return|eot)\|"
)
# Chat models that rename their BOS and EOS tokens keep this one from pretraining.
_END_OF_TEXT = "<|endoftext|>"


def start_tokens(tokenizer: Any, checkpoint: Checkpoint) -> list[int]:
    """One token, unless the tokenizer itself puts several before every text."""
    declared = [tokenizer.bos_token_id, tokenizer.cls_token_id, tokenizer.eos_token_id]
    declared = [token for token in declared if token is not None]
    if checkpoint.start == DECLARED_START:
        return declared[:1]
    if checkpoint.start is not None:
        return _chosen(tokenizer, checkpoint.start, checkpoint.name)
    end_of_text = tokenizer.backend_tokenizer.token_to_id(_END_OF_TEXT)
    for tokens in [_prepended(tokenizer), *([token] for token in [*declared, end_of_text])]:
        if tokens and None not in tokens and not _CHAT_MARKER.search(spelt(tokenizer, tokens)):
            return tokens
    raise InputError(
        f"Model {checkpoint.name} has no token to start a sentence with. Name one with --start, "
        "or as the model's `start`."
    )


def spelt(tokenizer: Any, tokens: list[int]) -> str:
    return "".join(tokenizer.convert_ids_to_tokens(tokens))


def _prepended(tokenizer: Any) -> list[int]:
    encoding = tokenizer.backend_tokenizer.encode("a")
    tokens = zip(encoding.ids, encoding.sequence_ids, strict=True)
    return [token for token, _ in takewhile(lambda pair: pair[1] is None, tokens)]


def _chosen(tokenizer: Any, start: str, name: str) -> list[int]:
    if (token := tokenizer.backend_tokenizer.token_to_id(start)) is not None:
        return [token]
    tokens: list[int] = tokenizer.encode(start, add_special_tokens=False)
    are_special = set(tokens) <= tokenizer.added_tokens_decoder.keys()
    if not tokens or not (len(tokens) == 1 or are_special) or tokenizer.unk_token_id in tokens:
        raise InputError(
            f"{start!r} is not a token of {name}. Its special tokens are "
            f"{', '.join(tokenizer.all_special_tokens[:10])}. For a longer context, use --prefix."
        )
    return tokens
