"""Any program that reads text on standard input and writes CoNLL-U on standard output."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from syntaxlab.cache import known_checksum
from syntaxlab.corpus.parsers import SKIPPED
from syntaxlab.corpus.parsers.stages import Screen
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.folders import list_folder
from syntaxlab.trees.conllu import Block, parse_block
from syntaxlab.trees.rows import sentences

# A parser that respells its text, or splits contractions, still gives about as many letters.
_LEAST_SHARE_RESPELT = 0.9
_INCOMPLETE = "it returned trees for only part of the text"
# What follows such an option changes with every run, and is no model.
_WRITTEN_TO = re.compile(r"--?(log|out|output|tmp|temp|cache)([-_]?(dir|file|folder|path))?")


class CommandParser:
    is_fully_identified = False
    has_stages = False
    foreign_labels: Sequence[str] = ()

    def __init__(self, command: str) -> None:
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"Cannot read the parser's command: {error}.") from None
        if shutil.which(words[0]) is None:
            raise InputError(f"There is no program {words[0]!r}. The command runs without a shell.")
        self.words = words
        self.folder = Path.cwd()

    def identify(self) -> str:
        """The command, and the content of each file and folder that it names."""
        files = []
        for before, word in pairwise(["", *self.words]):
            option, _, name = word.rpartition("=")
            if not 0 < len(name) < 256:
                continue
            path = Path(name)
            if _WRITTEN_TO.fullmatch(option or before):
                continue
            if path.is_file():
                files.append(path)
            elif path.is_dir() and not self.folder.is_relative_to(path.resolve()):
                files += [file for file in list_folder(path).files if file.suffix != ".pyc"]
        return fingerprint(self.words, list(map(known_checksum, files)))

    def scripts(self) -> set[str] | None:
        return None

    def parse(
        self, texts: Sequence[str], max_words: int, screen: Screen | None = None
    ) -> list[list[str | None]]:
        output = self._run("\n\n".join(texts) + "\n")
        trees = list(sentences(parse_block(Block(output, "its output"))))
        pieces = [p for p in re.split(r"\n\s*\n", output.decode()) if re.search(r"(?m)^\d", p)]
        parsed: list[list[str | None]] = [[] for _ in texts]
        returned: list[list[str]] = [[] for _ in texts]
        written = [tree.text for tree in trees]
        for tree, piece, document in zip(trees, pieces, _traced(written, texts), strict=True):
            parsed[document].append(piece if len(tree.words) <= max_words else None)
            returned[document].append(_letters(tree.text))
        given = list(map(_letters, texts))
        last = max((n for n, letters in enumerate(given) if letters), default=0)
        for document, letters in enumerate(given):
            gaps = _count_gaps(returned[document], letters, ends_run=document == last)
            parsed[document] += [SKIPPED] * gaps
        return parsed

    def _run(self, text: str) -> bytes:
        done = subprocess.run(self.words, input=text.encode(), capture_output=True, cwd=self.folder)
        if done.returncode == -getattr(signal, "SIGKILL", 9):
            raise MemoryError("the parser was killed")
        if done.returncode or not done.stdout.strip():
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise RuntimeError(f"it exited with {done.returncode} and no trees: {said}")
        return done.stdout


def _traced(sentences: Sequence[str], texts: Sequence[str]) -> Iterator[int]:
    """One run takes many documents, so each sentence is traced to its own by its letters."""
    letters = ["".join(text.split()) for text in texts]
    everything = "".join(letters)
    ends = list(accumulate(map(len, letters)))
    position = 0
    for sentence in sentences:
        own = "".join(sentence.split())
        found = everything.find(own, position, position + len(own) + 10_000)
        start = found if found >= 0 else position
        document = min(bisect_right(ends, start), len(texts) - 1)
        yield document
        position = min(start + len(own), ends[document])


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _count_gaps(returned: list[str], given: str, ends_run: bool) -> int:
    """How many passages of a document the parser passed over. A gap at the end of a run may mean
    that it stopped early, so that is an error."""
    gaps = 0
    position = 0
    for sentence in returned:
        found = given.find(sentence, position)
        if found < 0:
            if sum(map(len, returned)) < _LEAST_SHARE_RESPELT * len(given):
                raise RuntimeError(_INCOMPLETE)
            return 0
        gaps += found > position
        position = found + len(sentence)
    if position < len(given) and ends_run:
        raise RuntimeError(_INCOMPLETE)
    return gaps + (position < len(given))
