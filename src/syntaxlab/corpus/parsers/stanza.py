"""Stanza, with its default models for a language."""

import logging
import re
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from syntaxlab.cache import known_checksum
from syntaxlab.corpus.parsers.stages import Screen, by_document, staged
from syntaxlab.errors import InputError, import_extra, is_out_of_memory
from syntaxlab.files import fingerprint
from syntaxlab.trees.scripts import scripts_of

_PROCESSORS = "tokenize,pos,lemma,depparse"
_PARSER = "depparse"
_SPLITTERS = ("tokenize", "mwt")


@cache
def _load(language: str, folder: str | None, identity: str | None) -> Any:
    stanza = import_extra("stanza", "stanza")
    logging.getLogger("stanza").setLevel(logging.ERROR)
    # A worker is given the folder, and downloads nothing.
    options = (
        {"dir": folder, "download_method": None}
        if folder
        else {"download_method": "reuse_resources"}
    )
    try:
        return stanza.Pipeline(language, processors=_PROCESSORS, **options)
    except Exception as error:  # Stanza and its downloader raise many unrelated types.
        if is_out_of_memory(error):
            raise
        if "not in the zipfile format" in str(error):
            raise InputError(
                "This PyTorch refuses the format of Stanza's model files. Install the one that"
                ' Stanza needs: pip install "torch<2.16"'
            ) from None
        raise InputError(
            f"Cannot load Stanza's models for {language!r} ({str(error)[:200]}). Check the language"
            " code and your connection, or set STANZA_RESOURCES_DIR to a folder that has them."
        ) from None


def _trained_scripts(pipeline: Any) -> set[str] | None:
    """From the words of the tagger's training data. Its pretrained vectors may know other scripts,
    without its having learned to tag them."""
    vocabulary = pipeline.processors["pos"].vocab["word"]
    words = [vocabulary.id2unit(n) for n in range(len(vocabulary))]
    return scripts_of(word for word in words if not word.startswith("<")) or None


class StanzaParser:
    is_fully_identified = True
    has_stages = True
    foreign_labels: Sequence[str] = ()

    def __init__(self, language: str) -> None:
        pipeline = _load.__wrapped__(language, None, None)
        self.language = language
        self.folder = str(Path(pipeline.dir).absolute())
        files = sorted(
            {str(path) for key, path in pipeline.config.items() if key.endswith("_path")}
        )
        self.identity = fingerprint(
            "stanza", version("stanza"), [known_checksum(Path(f)) for f in files]
        )
        self._scripts = _trained_scripts(pipeline)

    def identify(self) -> str:
        return self.identity

    def scripts(self) -> set[str] | None:
        return self._scripts

    def parse(
        self, texts: Sequence[str], max_words: int, screen: Screen | None = None
    ) -> list[list[str | None]]:
        stanza = import_extra("stanza", "stanza")
        pipeline = _load(self.language, self.folder, self.identity)
        splitters = [name for name in pipeline.processors if name in _SPLITTERS]
        documents = pipeline.bulk_process(list(texts), processors=splitters)
        taggers = [name for name in pipeline.processors if name not in (*_SPLITTERS, _PARSER)]

        def annotate(processors: list[str], sentences: list[Any]) -> None:
            batch = stanza.Document([])
            batch.sentences = sorted(sentences, key=lambda sentence: len(sentence.words))
            batch.num_words = sum(len(sentence.words) for sentence in sentences)
            batch.num_tokens = sum(len(sentence.tokens) for sentence in sentences)
            pipeline(batch, processors=processors)

        tag, parse = partial(annotate, taggers), partial(annotate, [_PARSER])
        return by_document(
            [[s if len(s.words) <= max_words else None for s in d.sentences] for d in documents],
            partial(staged, screen=screen, tag=tag, parse=parse, write=_written),
        )


def _written(sentence: Any) -> str:
    text = f"{sentence:C}"
    if sentence.words[0].deprel is not None:
        return text
    # Stanza makes up a head for a word that has none.
    return re.sub(r"(?m)^(\d+\t(?:[^\t]*\t){5})\d+", r"\1_", text)
