"""Parsers, behind one small interface."""

from collections.abc import Sequence
from typing import Protocol

from syntaxlab.corpus.parsers.stages import Screen
from syntaxlab.errors import InputError
lazy from syntaxlab.corpus.parsers.command import CommandParser
lazy from syntaxlab.corpus.parsers.spacy import SpacyParser
lazy from syntaxlab.corpus.parsers.stanza import StanzaParser
lazy from syntaxlab.corpus.parsers.udpipe import UdpipeParser

SKIPPED = ""
"""In place of a sentence: a passage that the parser passed over."""


class Parser(Protocol):
    is_fully_identified: bool
    """False if it may use a model that `identify` cannot see."""

    has_stages: bool
    """Whether it can stop after the words or the tags, and so take a screen."""
    foreign_labels: Sequence[str]
    """Those that its model declares, and that are neither UD's nor SUD's."""

    def scripts(self) -> set[str] | None:
        """Those that it was trained on, if its model says."""

    def identify(self) -> str:
        """A checksum of the model, or whatever else determines the output."""

    def parse(
        self, texts: Sequence[str], max_words: int, screen: Screen | None = None
    ) -> list[list[str | None]]:
        """For each text, each sentence's CoNLL-U; None for one of over `max_words` words."""


def make_parser(spec: str) -> Parser:
    kind, _, argument = spec.partition(":")
    if argument and kind == "stanza":
        return StanzaParser(argument)
    if argument and kind == "spacy":
        return SpacyParser(argument)
    if argument and kind == "udpipe":
        return UdpipeParser(argument)
    if argument.strip() and kind == "command":
        return CommandParser(argument)
    raise InputError(
        f"A parser is spacy:MODEL, stanza:LANGUAGE, udpipe:FILE or command:COMMAND, not {spec!r}."
    )
