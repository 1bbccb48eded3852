"""The ID column of CoNLL-U, read and checked."""

from dataclasses import dataclass

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.trees.lines import TokenLines
from syntaxlab.trees.scanning import TAB

_DASH = ord("-")
_DOT = ord(".")
_NOT_AN_ID = "{id!r} is not an ID."


@dataclass(frozen=True)
class Numbering:
    """Arrays have an entry for each token line."""

    number: Array
    """The first in its ID."""
    is_word: Array
    sentence: Array
    length: Array
    """Of its sentence, in words."""
    words_before: Array
    """In the block's earlier sentences."""


def number_words(tokens: TokenLines, max_words: int) -> Numbering:
    """Each token's place in its sentence. IDs out of order are refused, and so is a sentence of
    more than `max_words`."""
    number, end = tokens.text.numbers(tokens.start)
    mark = tokens.text.codes[end]
    is_word = mark == TAB
    is_range = mark == _DASH
    is_empty_node = mark == _DOT
    tokens.require(is_word | is_range | is_empty_node, _NOT_AN_ID)

    sentence = np.cumsum(tokens.opens, dtype=np.int32) - 1
    seen = np.cumsum(is_word, dtype=np.int32)
    before = (seen - is_word)[tokens.first_token]
    length = np.diff(before, append=seen[-1:])[sentence]
    words = Numbering(number, is_word, sentence, length, words_before=before[sentence])
    tokens.require(
        number == seen - words.words_before + is_range,
        "ID {id} is out of sequence. Words count from 1, with one blank line between "
        "sentences and none inside them.",
    )
    tokens.require(length > 0, "this sentence has no words.")
    tokens.require(length <= max_words, f"the sentence is over the limit of {max_words} words.")
    _check_ranges(tokens, words, np.flatnonzero(is_range), end)
    _check_empty_nodes(tokens, words, np.flatnonzero(is_empty_node), end)
    return words


def _second_numbers(tokens: TokenLines, among: Array, marks: Array) -> Array:
    """Those after the dash or dot, whose offset in each token line is in `marks`."""
    second, after = tokens.text.numbers(marks[among] + 1)
    tokens.require((tokens.text.codes[after] == TAB) & (second > 0), _NOT_AN_ID, among)
    return second


def _check_ranges(tokens: TokenLines, words: Numbering, among: Array, marks: Array) -> None:
    first = words.number[among]
    last = _second_numbers(tokens, among, marks)
    is_in_new_sentence = np.diff(words.words_before[among], prepend=-1) > 0
    is_apart = (first > np.roll(last, 1)) | is_in_new_sentence
    fits = is_apart & (first < last) & (last <= words.length[among])
    tokens.require(fits, "range {id} is reversed, overlaps or runs too far.", among)


def _check_empty_nodes(tokens: TokenLines, words: Numbering, among: Array, marks: Array) -> None:
    second = _second_numbers(tokens, among, marks)
    # Adding the sentence parts one sentence's last word from the next one's word 0.
    follows = words.words_before[among] + words.number[among] + words.sentence[among]
    continues = np.diff(follows, prepend=-1) == 0
    expected = np.where(continues, np.roll(second, 1) + 1, 1)
    tokens.require(second == expected, "empty node {id} is out of sequence.", among)
