"""Where sentences end, by punctuation. A model for that would take a sixth of a parser's time,
even on the sentences that are never parsed."""

from collections.abc import Sequence

import regex

_TERMINAL = regex.compile(r"[\p{Sentence_Terminal}…]+")
_CLOSING = regex.compile(r"[\p{Pe}\p{Pi}\p{Pf}\"'\p{Sentence_Terminal}]+")
_CONTINUING = regex.compile(r"[\p{Ll},;:]")
_INITIAL = regex.compile(r"\p{Lu}")


def sentence_starts(words: Sequence[str], spaces: Sequence[bool]) -> list[int]:
    """`spaces` says which words have one after them. An abbreviation is one word with its stop."""
    starts = [0]
    for place in [n for n, word in enumerate(words) if _ends_with_a_stop(word)]:
        if place < starts[-1] or not _is_an_end(words, place):
            continue
        after = place + 1
        while after < len(words) and not spaces[after - 1] and _CLOSING.fullmatch(words[after]):
            after += 1
        is_apart = spaces[after - 1] or not words[place].isascii()
        if after < len(words) and is_apart and not _CONTINUING.match(words[after]):
            starts.append(after)
    return starts


def _ends_with_a_stop(word: str) -> bool:
    return not word[-1].isalnum() and bool(_TERMINAL.fullmatch(word[-1]))


def _is_an_end(words: Sequence[str], place: int) -> bool:
    word = words[place]
    if _TERMINAL.fullmatch(word):
        return not (word == "." and place and _INITIAL.fullmatch(words[place - 1]))
    # Some tokenizers keep a number's stop, as for an ordinal. A year is seldom one.
    return bool(regex.fullmatch(r"\d{4}\.", word))
