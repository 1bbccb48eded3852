"""Surprisal and entropy of words in texts of any length, by overlapping windows."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import batched

import numpy as np
import pandas as pd

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, counted, warn
from syntaxlab.lm.scoring import Scoring
from syntaxlab.lm.tokens import Encoded, Predictions, TokenScores, span_logprobs, unknown_spans
from syntaxlab.progress import Progress
from syntaxlab.trees.joining import is_mostly_unspaced
from syntaxlab.trees.sentence import Passage
lazy from syntaxlab.lm.causal import CausalScorer, Stretch

COLUMNS = ["surprisal", "entropy", "tokens", "crossing", "unknown"]
# Memory grows with a window, and some models allow hundreds of thousands of tokens.
USUAL_WINDOW = 4096
_VERSION = 1
_TOKENS_AT_ONCE = 50_000
_TEXTS_AT_ONCE = 1024


def windows(length: int, size: int) -> Iterator[tuple[int, int, int]]:
    """Of at most `size` tokens: where each starts, where its scored tokens start, and its end."""
    context = (size + 1) // 2
    first, end = 0, min(size, length)
    while first < length:
        yield max(first - context, 0), first, end
        first, end = end, min(end + size - context, length)


class DocumentScorer:
    """Each window starts with the model's start token, which counts toward its size."""

    def __init__(self, model: Scoring, window: int | None, correct: bool) -> None:
        title = model.settings.title
        if model.settings.endpoint:
            raise InputError(f"{title} is served, and gives no entropy or word boundaries.")
        self.model = model
        self.correct = correct
        self.network = model.network
        if not self.network.causal:
            raise InputError(f"{title} is masked. Surprisal needs a causal model, such as GPT-2.")
        most = self.network.max_tokens
        least = len(self.network.start) + 2
        self.window = min(most, USUAL_WINDOW) if window is None else window
        if not least <= self.window <= most:
            raise InputError(f"A window of {title} has {least} to {most:,} tokens, not {window:,}.")
        self._scorer = CausalScorer(self.network)
        self._cache = model.cache_of("scores", _VERSION, "windows", self.window, correct)

    def words(self, passages: Sequence[Passage]) -> pd.DataFrame:
        """A row for each span of each passage, in bits."""
        distinct = sorted(set(passages))  # Sorted, so that shared prefixes meet.
        tables: dict[Passage, Array] = {}
        size = sum(len(passage.spans) for passage in distinct)
        with Progress(f"Reading with {self.model.settings.title}", size, "words") as bar:
            for some in batched(distinct, _TEXTS_AT_ONCE, strict=False):
                tables |= dict(zip(some, self._tables(some, bar.update), strict=True))
        table = pd.DataFrame(np.concatenate([tables[own] for own in passages]), columns=COLUMNS)
        table = table.astype({"tokens": int, "crossing": bool, "unknown": int})
        self._warn(table)
        return table

    def _tables(
        self, passages: Sequence[Passage], advance: Callable[[int], object]
    ) -> Iterator[Array]:
        space = " " if self.model.settings.leading_space else ""
        texts = [space + passage.text for passage in passages]
        encoded = self.network.encode(texts)
        kept = self._cache.get_many(texts)
        if empty := [t for t, own in zip(texts, encoded, strict=True) if not own.own]:
            raise InputError(f"{self.model.settings.title} has no token for {empty[0]!r:.60}.")
        missing = {text: own for text, own in zip(texts, encoded, strict=True) if text not in kept}
        words = sum(len(passage.spans) for passage in passages)
        tokens = sum(len(own.ids) for own in missing.values())
        for finished in self._predicted(missing, lambda done: advance(words * done // tokens)):
            self._cache.put(finished)
            kept |= finished
        for passage, text, own in zip(passages, texts, encoded, strict=True):
            spans = [(start + len(space), end + len(space)) for start, end in passage.spans]
            values = np.frombuffer(kept[text]).reshape(-1, 3)
            yield self._by_word(Passage(text, tuple(spans)), own, values)

    def _predicted(
        self, texts: dict[str, Encoded], advance: Callable[[int], object]
    ) -> Iterator[dict[str, bytes]]:
        """Texts as they are finished. For each token, and for the end, they have three numbers:
        its log-probability, that of a boundary before it, and the entropy."""
        start = self.network.start
        size = self.window - len(start)
        values = {text: np.zeros((len(own.ids) - len(start) + 1, 3)) for text, own in texts.items()}
        jobs = [(text, *span) for text in texts for span in windows(len(values[text]) - 1, size)]
        waiting = Counter(text for text, *_ in jobs)
        longest = max((end - begin for _, begin, _, end in jobs), default=1)
        for some in batched(jobs, max(_TOKENS_AT_ONCE // longest, 1), strict=False):
            stretches = [
                Stretch(
                    start + texts[text].ids[len(start) + begin : len(start) + end],
                    len(start) + first - begin,
                )
                for text, begin, first, end in some
            ]
            for number, found in self._scorer.predict(stretches, self.correct, entropies=True):
                text, _, first, end = some[number]
                _fill(values[text], first, found)
                advance(end - first)
                waiting[text] -= 1
            yield {text: values.pop(text).tobytes() for text in list(values) if not waiting[text]}

    def _by_word(self, passage: Passage, encoded: Encoded, values: Array) -> Array:
        text, spans = passage
        added = len(self.network.start)
        unknown = unknown_spans(text, encoded, self.network.tokenizer.unk_token_id)
        scores = TokenScores(
            encoded.ids[added:], encoded.offsets[added:], unknown, values[:-1, 0].tolist(), None
        )
        logprobs, tokens, crossing, unknowns = np.array(span_logprobs(text, scores, spans)).T
        firsts = np.append(0, np.cumsum(tokens)).astype(int)
        if self.correct:
            is_spaced = not is_mostly_unspaced(text)
            has_gap = [text[start - 1 : start].isspace() for start, _ in spans]
            is_boundary = np.array([has_gap[0] or is_spaced, *has_gap[1:], is_spaced])
            is_boundary[1:-1] &= ~((crossing[:-1] == 1) & (crossing[1:] == 1))
            logprobs = logprobs + np.diff(np.where(is_boundary, values[firsts, 1], 0))
        entropies = np.where(tokens > 0, values[firsts[:-1], 2], np.nan)
        bits = [0.0 - logprobs / math.log(2), entropies / math.log(2)]
        return np.column_stack([*bits, tokens, crossing, unknowns])

    def _warn(self, table: pd.DataFrame) -> None:
        title = self.model.settings.title
        if crossing := int(table["crossing"].sum()):
            warn(
                f"Tokens of {title} run across the edges of {counted(crossing, 'word')}. Each "
                "counts for the word of its first letter, and the column `crossing` marks them."
            )
        if unknown := int((table["unknown"] > 0).sum()):
            warn(
                f"{title} cannot read {counted(unknown, 'word')}. The column `unknown` marks them."
            )


def _fill(values: Array, first: int, found: Predictions) -> None:
    end = first + len(found.logprobs)
    values[first:end, 0] = found.logprobs
    values[first:end, 2] = found.entropies
    if found.boundaries:  # That after a window's last token is the next window's to give.
        stop = end + 1 if end + 1 == len(values) else end
        values[first:stop, 1] = found.boundaries[: stop - first]
