"""Texts' scores in the cache."""

import json
import time
from collections.abc import Iterable, Iterator

from syntaxlab.cache import Cache, versions
from syntaxlab.lm.tokens import TokenScores

_VERSION = 3
_SAVE_EVERY_SECONDS = 1.0
_SAMPLE = ""  # No score has this key.


class ScoreCache(Cache):
    def __init__(self, *determinants: object) -> None:
        super().__init__("scores", _VERSION, versions("transformers", "tokenizers"), determinants)

    def scores(self, texts: Iterable[str]) -> dict[str, TokenScores]:
        found = self.get_many(text for text in texts if text != _SAMPLE)
        return {text: TokenScores(*json.loads(value)) for text, value in found.items()}

    def sample(self) -> tuple[str, TokenScores] | None:
        """One text that has a score, if any has."""
        text = (self.get(_SAMPLE) or b"").decode()
        return next(iter(self.scores([text]).items()), None) if text else None

    def _save(self, values: dict[str, bytes]) -> None:
        sample = {} if self.has(_SAMPLE) else {_SAMPLE: max(values, key=len).encode()}
        self.put(values | sample)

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
                    self._save(waiting)
                    waiting.clear()
                    saved_at = time.monotonic()
                yield text, value
        finally:
            if waiting:
                self._save(waiting)
