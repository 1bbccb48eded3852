"""The HEAD column of CoNLL-U, checked and made into links between rows."""

from dataclasses import dataclass

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.trees.lines import TokenLines
from syntaxlab.trees.numbering import Numbering
from syntaxlab.trees.scanning import TAB

_UNDERSCORE = ord("_")


@dataclass(frozen=True)
class Links:
    """A key is a row's number. Unless noted, arrays have an entry for each token line."""

    key: Array
    anchor_key: Array
    """For each sentence."""
    has_head: Array
    head: Array
    head_key: Array
    """Its anchor's, if it has no head."""

    @property
    def row_count(self) -> int:
        return len(self.key) + len(self.anchor_key)


def link_heads(tokens: TokenLines, words: Numbering) -> Links:
    """Each token's row and its head's. A sentence must be a tree, or have no heads at all."""
    head, has_head = _read_heads(tokens, words)
    key = np.arange(len(tokens.line), dtype=np.int32) + words.sentence + 1
    anchor_key = key[tokens.first_token] - 1
    word_key = key[words.is_word]
    governor_key = word_key[words.words_before + np.maximum(head, 1) - 1]
    head_key = np.where(head > 0, governor_key, anchor_key[words.sentence])
    links = Links(key, anchor_key, has_head, head, head_key)
    _check_acyclic(tokens, words, links)
    return links


def _read_heads(tokens: TokenLines, words: Numbering) -> tuple[Array, Array]:
    """Each token's head, and whether it has one."""
    codes = tokens.text.codes
    start = tokens.starts("head")
    head, end = tokens.text.numbers(start)
    is_inside = (head >= 0) & (head <= words.length) & (codes[end] == TAB)
    has_head = words.is_word & is_inside

    others = np.flatnonzero(~has_head)
    is_blank = (codes[start[others]] == _UNDERSCORE) & (codes[start[others] + 1] == TAB)
    is_word = words.is_word[others]
    tokens.require(is_blank | is_word, "{id} is not a word, so its HEAD must be _.", others)
    if is_word.any():
        is_parsed = np.isin(words.sentence[others], words.sentence[has_head])
        cause = "HEAD {head!r} is not 0 or a word of the sentence."
        tokens.require(~is_word | (is_blank & ~is_parsed), cause, others)
    return head, has_head


def _check_acyclic(tokens: TokenLines, words: Numbering, links: Links) -> None:
    # Doubling the step each round brings every word to its anchor, unless there is a cycle.
    above = np.arange(links.row_count)
    above[links.key] = links.head_key
    for _ in range(int(words.length.max(initial=0)).bit_length()):
        above = above.take(above)
    tokens.require(
        above[links.key] == links.anchor_key[words.sentence],
        "the heads above word {id} form a cycle and never reach the root.",
    )
