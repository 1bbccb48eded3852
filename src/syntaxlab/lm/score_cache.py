"""Texts' scores in the cache."""

import json
import time
from collections.abc import Iterable, Iterator

from syntaxlab.cache import Cache, versions
from syntaxlab.lm.tokens import TokenScores

_VERSION = 2
_SAVE_EVERY_SECONDS = 1.0


class ScoreCache(Cache):
    def __init__(self, *determinants: object) -> None:
        super().__init__("scores", _VERSION, versions("transformers", "tokenizers"), determinants)

    def scores(self, texts: Iterable[str]) -> dict[str, TokenScores]:
        found = self.get_many(texts)
        return {text: TokenScores(*json.loads(value)) for text, value in found.items()}

    def keeping(
        self, scores: Iterable[tuple[str, TokenScores]]
    ) -> Iterator[tuple[str, TokenScores]]:
        """Passes scores on, saving them every second and when stopped."""
        waiting: dict[str, bytes] = {}
        saved_at = time.monotonic()
        try:
            for text, value in scores:
                waiting[text] = json.dumps(value).encode()
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    self.put(waiting)
                    waiting.clear()
                    saved_at = time.monotonic()
                yield text, value
        finally:
            if waiting:
                self.put(waiting)
