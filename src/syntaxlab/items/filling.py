"""One sentence of a template: a frame with its slots filled, its words and its tree."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from syntaxlab.errors import InputError
from syntaxlab.items.items import Regions, Tree
from syntaxlab.items.judgements import split_judgement
from syntaxlab.trees.sentence import Passage, Span, split_words

SLOT = re.compile(r"\{(\w+)\}")
_CLOSING_MARKS = ",.;:?!"


class Phrase(NamedTuple):
    passage: Passage
    head: int
    """Which of its words."""


class _Piece(NamedTuple):
    """A slot or a fixed word of a frame."""

    name: str
    fixed: Phrase | None
    slot: str
    space_before: str


@cache
def phrase(text: str, head: str = "") -> Phrase:
    """Without a `head`, the last word is."""
    passage = split_words(text)
    if head and head not in passage.words:
        raise InputError(f"Template: the head {head!r} is not a word of {text!r}.")
    return Phrase(passage, passage.words.index(head) if head else len(passage.spans) - 1)


def fill(frame: str, fillers: Mapping[str, Phrase], heads: Mapping[str, str]) -> Tree:
    """`heads` names the head of each slot and fixed word."""
    text = ""
    waiting_space = ""
    placed = {}
    for piece in _pieces(frame, tuple(fillers)):
        filler = piece.fixed or fillers[piece.slot]
        waiting_space = piece.space_before or waiting_space  # An empty slot passes its space on.
        if filler.passage.text:
            closes = not piece.space_before and filler.passage.text[0] in _CLOSING_MARKS
            if text and not closes:
                text += waiting_space
            waiting_space = ""
        placed[piece.name] = (len(text), filler)
        text += filler.passage.text
    return _tree(text, placed, heads)


def tree_of_regions(regions: Regions, heads: Mapping[str, str]) -> Tree:
    """A region's head is its last word."""
    text = regions.passage.text
    extents: dict[str, Span] = {}
    for name, (start, end) in zip(regions.names, regions.passage.spans, strict=True):
        extents[name] = (extents.get(name, (start, end))[0], end)  # It may take several rows.
    placed = {name: (start, phrase(text[start:end])) for name, (start, end) in extents.items()}
    return _tree(text, placed, heads)


def _tree(text: str, placed: Mapping[str, tuple[int, Phrase]], gold: Mapping[str, str]) -> Tree:
    """`placed` has the character at which each named phrase starts."""
    spans: list[Span] = []
    heads: list[int] = []
    words, regions = {}, {}
    for name, (offset, (passage, head)) in placed.items():
        regions[name] = (offset, offset + len(passage.text))
        if passage.spans:
            words[name] = len(spans) + head
            heads += [words[name]] * len(passage.spans)
            spans += [(start + offset, end + offset) for start, end in passage.spans]
    for name, word in words.items():
        heads[word] = words.get(gold.get(name, ""), -1)
    return Tree(Passage(text, tuple(spans)), words, heads, regions)


@cache
def _pieces(frame: str, slots: tuple[str, ...]) -> list[_Piece]:
    """A slot keeps its name. A word that comes again, or is spelt like a slot, is `the'`, then
    `the''`."""
    frame = split_judgement(frame)[1]
    without_slots = SLOT.sub(lambda slot: " " * len(slot[0]), frame)
    found = [(span, "") for span in split_words(without_slots).spans]
    found += [(slot.span(), slot[1]) for slot in SLOT.finditer(frame)]
    reserved = set(slots) & set(SLOT.findall(frame))
    pieces: dict[str, _Piece] = {}
    for (start, end), slot in sorted(found):
        name = slot or frame[start:end]
        while name in pieces or (not slot and name in reserved):
            name += "'"
        fixed = None if slot else phrase(frame[start:end])
        space_before = frame[len(frame[:start].rstrip()) : start]
        pieces[name] = _Piece(name, fixed, slot, space_before)
    return list(pieces.values())


def capitalised(tree: Tree, has_dotless_i: bool) -> Tree:
    """An alphabet with ı, such as Turkish, keeps the dot on a capital i."""
    text, spans = tree.passage
    capital = "İ" if has_dotless_i and text.startswith("i") else text[:1].title()
    if len(capital) != 1:
        return tree
    return tree._replace(passage=Passage(capital + text[1:], spans))
