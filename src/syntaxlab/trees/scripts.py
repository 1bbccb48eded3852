"""Which script a text is in, and whether that script puts spaces between words."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache

# Japanese mixes the first three, so they count as one script.
_WITH_HAN = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC", "BOPOMOFO"}
# One of their characters says as much as this many letters.
_WEIGHTS = {"Han": 3, "Hangul": 2}
_LEAST_SHARE = 0.1
_UNSPACED = {"Han", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Yi", "Javanese", "Balinese"}


@cache
def script_of(character: str) -> str | None:
    """Such as `Latin` or `Han`; None for what is not a letter or a letter's mark."""
    if unicodedata.category(character)[0] not in "LM":
        return None
    name = unicodedata.name(character, "").removeprefix("HALFWIDTH ").removeprefix("FULLWIDTH ")
    first = name.partition(" ")[0]
    if first in ("", "COMBINING", "MODIFIER", "VARIATION"):
        return None
    return "Han" if first in _WITH_HAN else first.title()


def letters_by_script(text: str) -> Counter[str]:
    letters = Counter[str]()
    for character, count in Counter(text).items():
        if script := script_of(character):
            letters[script] += count
    return letters


def scripts_of(words: Iterable[str]) -> set[str]:
    """Those of a model's vocabulary, other than of a few foreign names."""
    letters = letters_by_script("".join(words))
    return {name for name in letters if letters[name] >= _LEAST_SHARE * letters.total()}


def main_script(text: str) -> str | None:
    letters = letters_by_script(text)
    return max(letters, key=lambda name: letters[name] * _WEIGHTS.get(name, 1), default=None)


def is_unspaced(character: str) -> bool:
    return script_of(character) in _UNSPACED


def runs_leftward(text: str) -> bool:
    """By most of its letters, since a Hebrew sentence may start with a Latin name."""
    classes = Counter(map(unicodedata.bidirectional, text))
    return classes["R"] + classes["AL"] > classes["L"]
