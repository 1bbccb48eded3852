"""UDPipe 1."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from syntaxlab.corpus.parsers.stages import Screen, by_document, staged
from syntaxlab.errors import InputError, import_extra
from syntaxlab.files import checksum, fingerprint


@cache
def _load(path: Path, identity: str) -> Any:
    model = import_extra("ufal.udpipe", "udpipe").Model.load(str(path))
    if model is None:
        raise InputError(f"{path} is not a UDPipe 1 model.")
    return model


class UdpipeParser:
    is_fully_identified = True
    has_stages = True
    foreign_labels: Sequence[str] = ()

    def __init__(self, file: str) -> None:
        import_extra("ufal.udpipe", "udpipe")
        self.path = Path(file).expanduser().absolute()
        if not self.path.is_file():
            raise InputError(f"There is no UDPipe model {file!r}.")
        self.identity = fingerprint("udpipe", version("ufal.udpipe"), checksum(self.path))

    def identify(self) -> str:
        return self.identity

    def scripts(self) -> set[str] | None:
        return None

    def parse(
        self, texts: Sequence[str], max_words: int, screen: Screen | None = None
    ) -> list[list[str | None]]:
        udpipe = import_extra("ufal.udpipe", "udpipe")
        model = _load(self.path, self.identity)
        tokenizer = model.newTokenizer("")
        writer = udpipe.OutputFormat.newConlluOutputFormat()
        if tokenizer is None:
            raise InputError(f"UDPipe model {self.path} has no tokenizer.")

        error = udpipe.ProcessingError()

        def check() -> None:
            if error.occurred():
                raise RuntimeError(error.message)

        def sentences(text: str) -> Iterator[Any]:
            tokenizer.setText(text)
            while tokenizer.nextSentence(sentence := udpipe.Sentence(), error):
                # The first word is the root.
                yield sentence if len(sentence.words) - 1 <= max_words else None
            check()

        def annotate(step: Callable[..., bool], some: list[Any]) -> None:
            for sentence in some:
                step(sentence, "", error)
                check()

        tag, parse = partial(annotate, model.tag), partial(annotate, model.parse)
        return by_document(
            [list(sentences(text)) for text in texts],
            partial(staged, screen=screen, tag=tag, parse=parse, write=writer.writeSentence),
        )
