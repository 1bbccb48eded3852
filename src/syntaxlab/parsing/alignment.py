"""A treebank's sentences beside a parser's, which may divide them and their words otherwise."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from syntaxlab.errors import InputError
from syntaxlab.parsing.comparing import document_number
from syntaxlab.query.found import Match
from syntaxlab.trees.sentence import Sentence

BySource = Sequence[Sequence[Sentence]]
"""The sentences of each shard."""


class Place(NamedTuple):
    """Two matches are the same if each node's word starts at the same letter."""

    sentence: int
    """Among the parser's sentences that are compared: the one with the match's first word."""
    letters: tuple[tuple[str, int], ...]


class _Parts(NamedTuple):
    first: int
    starts: list[int]
    """The letter at which each of the parser's sentences starts."""


class Aligned:
    def __init__(self, gold: BySource, parsed: BySource, max_words: int) -> None:
        self._gold_firsts = [0, *accumulate(map(len, gold))]
        documents = defaultdict[int, list[tuple[tuple[int, int], Sentence]]](list)
        for piece, own in enumerate(parsed):
            for number, sentence in enumerate(own):
                documents[document_number(sentence.meta("document"))].append(
                    ((piece, number), sentence)
                )
        self._parts: dict[int, _Parts] = {}
        self._parsed: dict[tuple[int, int], tuple[int, int]] = {}
        self.size = 0
        left_out = Counter[str]()
        for number, sentence in enumerate(each for own in gold for each in own):
            texts = [_letters(part.text) for _, part in documents[number]]
            if "".join(texts) != _letters(sentence.text):
                left_out[_why_lost(sentence, texts, max_words)] += 1
                continue
            starts = [0, *accumulate(map(len, texts[:-1]))]
            self._parts[number] = _Parts(self.size, starts)
            for (place, _), start in zip(documents[number], starts, strict=True):
                self._parsed[place] = number, start
            self.size += len(texts)
        self.left_out = dict(left_out)
        self.compared = len(self._parts)
        if self.compared < left_out.total():
            reason, _ = left_out.most_common(1)[0]
            raise InputError(f"Most of the treebank cannot be compared: it has {reason}.")

    def of_gold(self, match: Match) -> Place | None:
        piece, number = match.occurrence.place
        return self._place(match, self._gold_firsts[piece] + number, 0)

    def of_parsed(self, match: Match) -> Place | None:
        where = self._parsed.get(match.occurrence.place)
        return where and self._place(match, *where)

    def _place(self, match: Match, document: int, offset: int) -> Place | None:
        if document not in self._parts:
            return None
        text, spans = match.sentence.passage
        letters = {
            name: offset + len(_letters(text[: spans[word - 1][0]]))
            for name, word in match.words.items()
        }
        first, starts = self._parts[document]
        part = bisect_right(starts, min(letters.values(), default=offset)) - 1
        return Place(first + part, tuple(sorted(letters.items())))


def _letters(text: str) -> str:
    return "".join(text.split())


def _why_lost(sentence: Sentence, texts: Sequence[str], max_words: int) -> str:
    is_short = len("".join(texts)) < len(_letters(sentence.text))
    if is_short:
        return f"sentences that the parser skipped, or took for over {max_words} words"
    return "sentences that the parser respelt or transliterated"
