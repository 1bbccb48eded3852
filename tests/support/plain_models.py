"""One sentence at a time through transformers, with nothing clever."""

import threading
from functools import lru_cache

import torch
import transformers

from syntaxlab.lm.checkpoint import locate

_LOADING = threading.Lock()


def load(name):
    with _LOADING:  # Mock servers answer in threads, and transformers' loading is not safe in them.
        return _load(name)


@lru_cache(maxsize=1)
def _load(name):
    folder = locate(name).folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    loader = (
        transformers.AutoModelForMaskedLM
        if tokenizer.mask_token
        else transformers.AutoModelForCausalLM
    )
    return tokenizer, loader.from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(
        False
    )


forget = _load.cache_clear


def encode(name, text):
    """Ids and offsets, with one start token for a causal model."""
    tokenizer = load(name)[0]
    encoding = tokenizer(
        text, add_special_tokens=bool(tokenizer.mask_token), return_offsets_mapping=True
    )
    start = [] if tokenizer.mask_token else [tokenizer.bos_token_id]
    return start + encoding["input_ids"], [(0, 0)] * len(start) + encoding["offset_mapping"]


def next_token_logprobs(name, ids):
    return load(name)[1](torch.tensor([ids])).logits[0].double().log_softmax(-1)


def token_logprobs(name, ids):
    return next_token_logprobs(name, ids)[range(len(ids) - 1), ids[1:]].tolist()


def logprob(name, text, within_word=True):
    tokenizer, ids = load(name)[0], encode(name, text)[0]
    if not tokenizer.mask_token:
        return sum(token_logprobs(name, ids))
    words, total = tokenizer(text).word_ids(), 0.0
    for at, word in enumerate(words):
        if word is not None:
            hidden = [
                n for n in range(at, len(ids)) if n == at or (within_word and words[n] == word)
            ]
            masked = [
                tokenizer.mask_token_id if n in hidden else token for n, token in enumerate(ids)
            ]
            total += next_token_logprobs(name, masked)[at, ids[at]].item()
    return total


def word_states(name, text, spans):
    """Layers × words × state size, for text in which no token spans two words."""
    ids, offsets = encode(name, text)
    states = torch.stack(
        load(name)[1].base_model(torch.tensor([ids]), output_hidden_states=True).hidden_states
    )[:, 0]
    words = [
        [n for n, (a, b) in enumerate(offsets) if a < end and start < b and a < b]
        for start, end in spans
    ]
    return torch.stack([states[:, tokens].mean(1) for tokens in words], 1)
