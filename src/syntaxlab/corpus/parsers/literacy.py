"""Which scripts a parser can read. Given any other, it still makes trees, and they mean nothing."""

import json
import random
import re
from collections.abc import Callable, Sequence
from typing import Any

from syntaxlab.cache import Cache
from syntaxlab.corpus.parsers import Parser, serbian
from syntaxlab.corpus.parsers.running import parse_all
from syntaxlab.files import fingerprint
from syntaxlab.trees.conllu import MAX_WORDS
from syntaxlab.trees.scripts import script_of

_VERSION = 1
_SAMPLE_CHARACTERS = 1500
_LEAST_LETTERS = 30
_CIPHERS = 3
# Common letters, to write a sample in where its own script makes no difference to a parser.
_ALPHABETS = {
    "Latin": "aeiounrstlkdm",
    "Cyrillic": "аеиоунрстлкдм",
    "Greek": "αειουνρστλκπμ",
    "Arabic": "الميونرتبهعدس",
    "Hebrew": "יוהאלמרתבנשעד",
    "Devanagari": "करनसतमहपलयाेी",
    "Han": "的一是在不了有人中のはにを",
    "Hangul": "이다는의에을를하고가한은지",
}
# A parser that minds its letters retags this share of words or more when they are swapped.
_MINDS_LETTERS = 0.1


class Literacy:
    """Each answer is found once, by trying the parser, and kept in the cache."""

    def __init__(self, parser: Parser, identity: str, afresh: bool) -> None:
        self._parser = parser
        self._cache = Cache("checks", _VERSION, "literacy", identity)
        self._reads: dict[str, bool | None] = {}
        if afresh:
            self._cache.forget()

    def reads(self, script: str, texts: Sequence[str]) -> bool | None:
        """`texts` are in that script. None if they are too short, or no letter matters to it."""
        if (known := self._parser.scripts()) is not None:
            return script in known
        if script not in self._reads:
            sample = "\n\n".join(texts)[:_SAMPLE_CHARACTERS]
            if sum(script_of(letter) == script for letter in sample) < _LEAST_LETTERS:
                return None
            self._reads[script] = self._kept(sample, lambda: self._try_script(script, sample))
        return self._reads[script]

    def knows_latin_serbian(self) -> bool:
        return bool(self._kept(serbian.SAMPLE, self._try_serbian))

    def _kept(self, sample: str, find: Callable[[], bool | None]) -> Any:
        return json.loads(
            self._cache.remember(fingerprint(sample), lambda: json.dumps(find()).encode())
        )

    def _try_serbian(self) -> bool:
        [words] = self._tagged([serbian.SAMPLE])
        right = sum(serbian.SAMPLE_TAGS.get(form) == tag for form, tag in set(words))
        return right > len(serbian.SAMPLE_TAGS) / 2

    def _try_script(self, script: str, sample: str) -> bool | None:
        """To a parser that has not seen a script, one of its letters is as good as another."""
        own = "".join(sorted({c for c in sample.lower() if script_of(c) == script and c.isalpha()}))
        [minded] = self._retagged(sample, script, [own])
        if minded >= _MINDS_LETTERS:
            return True
        others = [letters for name, letters in _ALPHABETS.items() if name != script]
        return False if max(self._retagged(sample, script, others)) >= _MINDS_LETTERS else None

    def _retagged(self, sample: str, script: str, alphabets: Sequence[str]) -> list[float]:
        """For each alphabet: the share of words whose tag depends on which of its letters stand
        for the sample's."""
        texts = [_ciphered(sample, script, a, seed) for a in alphabets for seed in range(_CIPHERS)]
        tags = [
            [tag for form, tag in words if any(map(script_of, form))]
            for words in self._tagged(texts)
        ]
        shares = []
        for start in range(0, len(tags), _CIPHERS):
            words = list(zip(*tags[start : start + _CIPHERS], strict=False))
            shares.append(sum(len(set(word)) > 1 for word in words) / max(len(words), 1))
        return shares

    def _tagged(self, texts: Sequence[str]) -> list[list[tuple[str, str]]]:
        """Each text's forms and tags."""
        tagged = []
        for parsed in parse_all(self._parser, texts, MAX_WORDS):
            trees = [] if isinstance(parsed, Exception) else filter(None, parsed)
            tagged.append(re.findall(r"(?m)^\d+\t([^\t]*)\t[^\t]*\t([^\t]*)", "\n".join(trees)))
        return tagged


def _ciphered(text: str, script: str, alphabet: str, seed: int) -> str:
    """With another letter for each of the script's, and the same capitals and punctuation."""
    rng = random.Random(seed)
    cipher = {}
    for letter in sorted(set(text)):
        if script_of(letter) == script and letter.isalpha():
            other = rng.choice(alphabet)
            cipher[letter] = other.upper()[0] if letter.isupper() else other
    return text.translate(str.maketrans(cipher))
