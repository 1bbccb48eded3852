"""Scores that have been computed, keyed by everything that determines them."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from syntaxlab.errors import InputError
from syntaxlab.files import cache_folder
from syntaxlab.lm.tokens import TokenScores

_SAVE_EVERY_SECONDS = 1.0


class ScoreCache:
    def __init__(self, settings: str) -> None:
        self._path = cache_folder("scores") / f"{settings}.sqlite"

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS scores (text BLOB PRIMARY KEY, value)")
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"Cannot use the score cache {self._path}: {error}. Free disk space, or delete it."
            ) from None

    def get(self, texts: Iterable[str]) -> dict[str, TokenScores]:
        with self._database() as database:
            query = "SELECT value FROM scores WHERE text = ?"
            rows = ((text, database.execute(query, [_digest(text)]).fetchone()) for text in texts)
            return {text: TokenScores(*json.loads(row[0])) for text, row in rows if row}

    def keeping(
        self, scores: Iterable[tuple[str, TokenScores]]
    ) -> Iterator[tuple[str, TokenScores]]:
        """Passes scores on, saving them every second and when stopped."""
        waiting, saved_at = [], time.monotonic()
        try:
            for text, value in scores:
                waiting.append((_digest(text), json.dumps(value)))
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    self._put(waiting)
                    waiting, saved_at = [], time.monotonic()
                yield text, value
        finally:
            self._put(waiting)

    def _put(self, rows: list[tuple[bytes, str]]) -> None:
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", rows)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
