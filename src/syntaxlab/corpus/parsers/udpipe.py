"""UDPipe 1."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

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

    def parse(self, texts: Sequence[str], max_words: int) -> list[list[str | None]]:
        udpipe = import_extra("ufal.udpipe", "udpipe")
        model = _load(self.path, self.identity)
        tokenizer = model.newTokenizer("")
        writer = udpipe.OutputFormat.newConlluOutputFormat()
        if tokenizer is None:
            raise InputError(f"UDPipe model {self.path} has no tokenizer.")

        def sentences(text: str) -> Iterator[str | None]:
            sentence = udpipe.Sentence()
            error = udpipe.ProcessingError()
            tokenizer.setText(text)
            while tokenizer.nextSentence(sentence, error):
                if len(sentence.words) - 1 > max_words:  # The first word is the root.
                    yield None
                elif model.tag(sentence, "", error) and model.parse(sentence, "", error):
                    yield writer.writeSentence(sentence)
                else:
                    break
            if error.occurred():
                raise RuntimeError(error.message)

        return [list(sentences(text)) for text in texts]
