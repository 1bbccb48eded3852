"""Texts' scores in the cache."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from syntaxlab.cache import Cache, versions
from syntaxlab.lm.tokens import TokenScores

_VERSION = 3
_SAVE_EVERY_SECONDS = 1.0
# A blank text is never looked up, so these keys are free.
_SAMPLE = ""
_READING = " "
Outcome = tuple[str, TokenScores | None]
"""A text and its scores, or None if the model cannot take it."""


class Reading(NamedTuple):
    """How a model reads a text, which only transformers can work out."""

    is_causal: bool
    start: str | None


class ScoreCache(Cache):
    def __init__(self, *determinants: object) -> None:
        super().__init__("scores", _VERSION, versions("transformers", "tokenizers"), determinants)

    def scores(self, texts: Iterable[str]) -> dict[str, TokenScores | None]:
        found = self.get_many(texts)
        return {text: _decoded(value) for text, value in found.items()}

    def reading(self, work_out: Callable[[], Reading]) -> Reading:
        kept = self.remember(_READING, lambda: json.dumps(work_out()).encode())
        return Reading(*json.loads(kept))

    def sample(self) -> tuple[str, TokenScores] | None:
        """One text that has a score, if any has."""
        text = (self.get(_SAMPLE) or b"").decode()
        if not text:
            return None
        scores = self.scores([text]).get(text)
        return (text, scores) if scores else None

    def _save(self, outcomes: list[Outcome]) -> None:
        values = {text: json.dumps(scores).encode() for text, scores in outcomes}
        scored = [text for text, scores in outcomes if scores]
        if scored and not self.has(_SAMPLE):
            values[_SAMPLE] = max(scored, key=len).encode()
        self.put(values)

    def keeping(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Passes outcomes on, saving them every second and when stopped."""
        waiting: list[Outcome] = []
        saved_at = time.monotonic()
        try:
            for outcome in outcomes:
                waiting.append(outcome)
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    self._save(waiting)
                    waiting.clear()
                    saved_at = time.monotonic()
                yield outcome
        finally:
            if waiting:
                self._save(waiting)


def _decoded(value: bytes) -> TokenScores | None:
    fields = json.loads(value)
    return None if fields is None else TokenScores(*fields)
