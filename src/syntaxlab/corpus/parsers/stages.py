"""Parsing in stages, so that a sentence goes no further than it must."""

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import compress
from typing import Protocol

from syntaxlab.errors import InputError


class Stage(Enum):
    WORDS = "words"
    TAGS = "tags"


class ScreenError(InputError):
    """The request is at fault, and not a document."""


class Screen(Protocol):
    description: str
    """For people: the request that it is from."""
    identity: str
    """The same for any two that pass the same sentences."""

    def tests(self, stage: Stage) -> bool:
        """Whether it can stop any sentence there."""

    def passes(self, stage: Stage, sentences: Sequence[str]) -> list[bool]:
        """Of CoNLL-U that has come as far as that stage."""


def staged[Sentence](
    sentences: Sequence[Sentence],
    screen: Screen | None,
    tag: Callable[[list[Sentence]], object],
    parse: Callable[[list[Sentence]], object],
    write: Callable[[Sentence], str],
) -> list[str]:
    """Each one's CoNLL-U. `tag` and `parse` annotate in place, and `write` gives all there is."""
    written = [""] * len(sentences)
    going = list(range(len(sentences)))
    for stage, annotate in ((Stage.WORDS, tag), (Stage.TAGS, parse)):
        if screen and screen.tests(stage):
            for number in going:
                written[number] = write(sentences[number])
            going = list(compress(going, screen.passes(stage, [written[n] for n in going])))
        if going:
            annotate([sentences[number] for number in going])
    for number in going:
        written[number] = write(sentences[number])
    return written


def by_document[Sentence](
    documents: Sequence[Sequence[Sentence | None]], write_all: Callable[[list[Sentence]], list[str]]
) -> list[list[str | None]]:
    """None stands for a sentence that is too long, and stays."""
    written = iter(write_all([each for own in documents for each in own if each is not None]))
    return [[None if each is None else next(written) for each in own] for own in documents]
