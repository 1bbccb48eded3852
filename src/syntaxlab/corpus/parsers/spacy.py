"""spaCy, with an installed model or one in a folder. Each sentence is parsed by itself."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from syntaxlab.cache import known_checksum
from syntaxlab.corpus.parsers.sentence_ends import sentence_starts
from syntaxlab.corpus.parsers.stages import Screen, by_document, staged
from syntaxlab.errors import InputError, import_extra, is_out_of_memory
from syntaxlab.files import fingerprint, read_json
from syntaxlab.folders import list_folder
from syntaxlab.trees.schemes import foreign_labels
from syntaxlab.trees.scripts import scripts_of

# Raise this with any change to what the same model gives.
_VERSION = 1
_EVERY = 20
_PARSER = "parser"
_UNUSED = ["ner", "senter", "sentencizer", "entity_ruler", "entity_linker", "textcat"]
_TAGGERS = ("tagger", "morphologizer", "lemmatizer", "trainable_lemmatizer", "attribute_ruler")
_WITHOUT_TAGS = "\t_" * 7


@dataclass(eq=False)
class _Sentence:
    words: list[str]
    spaces: list[bool]
    document: Any = None
    """spaCy's, once it is tagged."""
    is_parsed: bool = False


class SpacyParser:
    is_fully_identified = True
    has_stages = True

    def __init__(self, name: str) -> None:
        if not find_spec("spacy"):  # Only its workers need wait for it to be imported.
            import_extra("spacy", "spacy")
        self.folder = _model_folder(name)
        labels = read_json(self.folder / "meta.json").get("labels", {}).get(_PARSER)
        if not labels:
            raise InputError(f"spaCy model {name} has no parser.")
        self.foreign_labels: Sequence[str] = foreign_labels(map(_label, labels))
        files = list(map(known_checksum, list_folder(self.folder).files))
        self.identity = fingerprint("spacy", _VERSION, version("spacy"), files)

    def identify(self) -> str:
        return self.identity

    def scripts(self) -> set[str] | None:
        return self._scripts

    @cached_property
    def _scripts(self) -> set[str] | None:
        """It hashes whatever letters it is given, so trying it would show every script as known."""
        return scripts_of(read_json(self.folder / "vocab/strings.json")[::_EVERY]) or None

    def parse(
        self, texts: Sequence[str], max_words: int, screen: Screen | None = None
    ) -> list[list[str | None]]:
        model = _load(self.folder, self.identity)
        tag, parse = partial(_tag, model), partial(_parse, model)
        return by_document(
            [
                [own if len(own.words) <= max_words else None for own in _sentences(model, text)]
                for text in texts
            ],
            partial(staged, screen=screen, tag=tag, parse=parse, write=_written),
        )


def _model_folder(name: str) -> Path:
    """A package has its model in a folder of its own."""
    top = Path(name).expanduser()
    if not top.is_dir():
        package = find_spec(name) if name.isidentifier() else None
        top = Path(package.origin).parent if package and package.origin else top
    for folder in [top, *sorted(top.glob("*"))]:
        if (folder / "config.cfg").is_file() and (folder / "meta.json").is_file():
            return folder.absolute()
    raise InputError(
        f"There is no spaCy model {name!r}. Name its folder, or install it, as with: "
        "python -m spacy download fi_core_news_md"
    )


@cache
def _load(folder: Path, identity: str) -> Any:
    spacy = import_extra("spacy", "spacy")
    try:
        return spacy.load(folder, exclude=_UNUSED)
    except Exception as error:  # spaCy raises many unrelated types.
        if is_out_of_memory(error):
            raise
        raise InputError(f"spaCy cannot load the model in {folder}: {str(error)[:300]}") from None


def _label(label: str) -> str:
    return "root" if label == "ROOT" else label


@lru_cache(maxsize=1 << 18)
def _spelt(strings: Any, code: int) -> str:
    """Asking each token for its text would take as long as tokenising does."""
    return str(strings[code])


def _sentences(model: Any, text: str) -> Iterator[_Sentence]:
    for paragraph in re.split(r"\n\s*\n", text):
        tokens = model.tokenizer(" ".join(paragraph.split()))
        codes, has_space = tokens.to_array(["ORTH", "SPACY"]).T
        words = [_spelt(model.vocab.strings, code) for code in codes.tolist()]
        spaces = has_space.astype(bool).tolist()
        if words:
            spaces[-1] = True
            for start, stop in pairwise([*sentence_starts(words, spaces), len(words)]):
                yield _Sentence(words[start:stop], spaces[start:stop])


@cache
def _tagging_steps(model: Any) -> list[str]:
    """All that can change a tag. The parser is among them if a later step reads its trees."""
    names = list(model.pipe_names)
    is_read = any(_reads_trees(model, name) for name in names[names.index(_PARSER) + 1 :])
    return names if is_read else [name for name in names if name != _PARSER]


def _reads_trees(model: Any, name: str) -> bool:
    if model.get_pipe_meta(name).factory not in _TAGGERS:
        return True
    rules = getattr(model.get_pipe(name), "patterns", [])
    tests = [token for rule in rules for pattern in rule["patterns"] for token in pattern]
    return any("DEP" in test and not test.get("IS_SPACE") for test in tests)


def _run(model: Any, steps: Sequence[str], sentences: list[_Sentence]) -> None:
    documents = [own.document for own in sorted(sentences, key=lambda own: len(own.words))]
    for name in steps:
        step = model.get_pipe(name)
        deque(step.pipe(documents) if hasattr(step, "pipe") else map(step, documents), maxlen=0)


def _tag(model: Any, sentences: list[_Sentence]) -> None:
    make = import_extra("spacy.tokens", "spacy").Doc
    for own in sentences:
        starts = [True] + [False] * (len(own.words) - 1)
        own.document = make(model.vocab, own.words, own.spaces, sent_starts=starts)
    _run(model, _tagging_steps(model), sentences)


def _parse(model: Any, sentences: list[_Sentence]) -> None:
    _run(model, [] if _PARSER in _tagging_steps(model) else [_PARSER], sentences)
    for own in sentences:
        own.is_parsed = True


def _written(sentence: _Sentence) -> str:
    words, spaces = sentence.words, sentence.spaces
    middles = [_WITHOUT_TAGS] * len(words)
    if sentence.document is not None:
        middles = [_annotation(token, sentence.is_parsed) for token in sentence.document]
    text = "".join(f"{word} " if space else word for word, space in zip(words, spaces, strict=True))
    lines = [
        f"{number}\t{word}{middle}\t{'_' if space else 'SpaceAfter=No'}\n"
        for number, (word, middle, space) in enumerate(zip(words, middles, spaces, strict=True), 1)
    ]
    return f"# text = {text.rstrip()}\n{''.join(lines)}"


def _annotation(token: Any, is_parsed: bool) -> str:
    tags = [token.lemma_, token.pos_, token.tag_, str(token.morph)]
    head = 0 if token.head.i == token.i else token.head.i + 1
    edge = [str(head), _label(token.dep_)] if is_parsed else ["", ""]
    return "".join(f"\t{field.strip() or '_'}" for field in [*tags, *edge, ""])
