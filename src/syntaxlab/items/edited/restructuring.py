"""Swapping, moving, deleting and inserting, on a draft."""

from collections.abc import Mapping, Sequence

from syntaxlab.items.edited.edits import PHRASE, WORD, Delete, Insert, Move, Part, Swap, TreeEdit
from syntaxlab.trees.editing import Draft
from syntaxlab.trees.sentence import Word, is_punctuation
from syntaxlab.trees.surface import CannotEdit, is_paired_mark

NO_WORD = "an edited node is not a word"
Names = Mapping[str, int]


def restructured(draft: Draft, names: Names, edits: Sequence[TreeEdit]) -> tuple[Draft, Names]:
    """Also the names, with those of inserted words."""
    for edit in edits:
        match edit:
            case Swap(one, other):
                first, second = _apart(draft, names, one, other)
                draft = draft.swapped(_movable(draft, first), _movable(draft, second))
            case Move(moved, is_after, beside):
                words, others = _apart(draft, names, moved, beside)
                draft = draft.moved(
                    _movable(draft, words), _edge(draft, others, is_after), is_after
                )
            case Delete(part):
                draft = _deleted(draft, names, part)
            case Insert():
                draft = _inserted(draft, names, edit)
                names = {**names, edit.name: draft.newest} if edit.name else names
    return draft, names


def _head(draft: Draft, names: Names, part: Part) -> int:
    if names.get(part.node) not in draft.order:
        raise CannotEdit("an edited node was deleted" if part.node in names else NO_WORD)
    return names[part.node]


def _words(draft: Draft, names: Names, part: Part) -> list[int]:
    """A phrase is without the marks that end its sentence."""
    head = _head(draft, names, part)
    if part.extent == WORD:
        return [head]
    final = list(draft.order)
    while final and (_is_mark(draft, final[-1]) and not _closes(draft, final[-1], head)):
        final.pop()
    return [word for word in draft.phrase(head) if word in final or word == head]


def _is_mark(draft: Draft, word: int) -> bool:
    return draft.words[word].upos == "PUNCT"


def _closes(draft: Draft, mark: int, head: int) -> bool:
    """Whether it is a quote or a bracket of a phrase that is less than the sentence."""
    is_inner = draft.words[head].head != 0 and mark in draft.phrase(head)
    return is_inner and is_paired_mark(draft.words[mark].form)


def _apart(draft: Draft, names: Names, one: Part, other: Part) -> tuple[list[int], list[int]]:
    """Of a phrase that holds the other, only its head is meant; or, if the edit says `phrase`,
    all the rest of it."""

    def without(part: Part, inner: Part) -> list[int]:
        words, inside = _words(draft, names, part), _words(draft, names, inner)
        if _head(draft, names, inner) not in words:
            return words
        return (
            [w for w in words if w not in inside] if part.extent == PHRASE else [names[part.node]]
        )

    if _head(draft, names, one) == _head(draft, names, other):
        raise CannotEdit("two edited nodes are one word")
    return without(one, other), without(other, one)


def _movable(draft: Draft, words: list[int]) -> list[int]:
    start = draft.order.index(words[0])
    if list(draft.order[start : start + len(words)]) != words:
        raise CannotEdit("discontinuous phrase")
    edges = [draft.words[w].form for w in (words[0], words[-1]) if _is_mark(draft, w)]
    is_set_off = len(words) > 1 and not all(map(is_paired_mark, edges))
    if is_set_off or _splits_a_pair(draft, words):
        raise CannotEdit("a phrase that moves is set off by punctuation")
    return words


def _splits_a_pair(draft: Draft, words: Sequence[int]) -> bool:
    """Whether a phrase of several words has a quote or a bracket without its partner."""
    marks = [draft.words[word].form for word in words if _is_mark(draft, word)]
    return len(words) > 1 and sum(map(is_paired_mark, marks)) % 2 == 1


def _edge(draft: Draft, words: Sequence[int], is_last: bool) -> int:
    """Inside any comma at that edge, and inside the quotes round a whole sentence."""
    is_whole = any(draft.words[word].head == 0 for word in words)
    inner = [
        word
        for word in words
        if not _is_mark(draft, word) or (not is_whole and is_paired_mark(draft.words[word].form))
    ]
    return (inner or words)[-1 if is_last else 0]


def _deleted(draft: Draft, names: Names, part: Part) -> Draft:
    words = _words(draft, names, part)
    if draft.words[names[part.node]].head == 0:
        raise CannotEdit("the root would be deleted")
    if _splits_a_pair(draft, words):
        raise CannotEdit("a quote or bracket would lose its partner")
    return draft.without(words)


def _inserted(draft: Draft, names: Names, edit: Insert) -> Draft:
    """The last word depends on the named node, and any others on that."""
    beside = _edge(draft, _words(draft, names, edit.beside), edit.is_after)
    forms = edit.text.split()
    last = draft.newest + len(forms)
    is_after = edit.is_after
    for form in forms:
        head = names[edit.beside.node] if draft.newest + 1 == last else last
        is_mark = is_punctuation(form)
        word = Word(
            form, form, "PUNCT" if is_mark else "X", head=head, deprel="punct" if is_mark else "dep"
        )
        draft = draft.inserted(word, beside, is_after)
        beside, is_after = draft.newest, True
    return draft
