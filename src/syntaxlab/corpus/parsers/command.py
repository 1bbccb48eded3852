"""Any program that reads text on standard input and writes CoNLL-U on standard output."""

import os
import re
import shlex
import shutil
import subprocess
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.files import checksum, fingerprint
from syntaxlab.trees.conllu import Block, parse_block
from syntaxlab.trees.rows import sentences


class CommandParser:
    def __init__(self, command: str) -> None:
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"Cannot read the parser's command: {error}.") from None
        if shutil.which(words[0]) is None:
            raise InputError(f"There is no program {words[0]!r}. The command runs without a shell.")
        self.words, self.folder = words, Path.cwd()

    def identify(self) -> str:
        """The command, and the content of each file that it names, such as a script or a model."""
        named = [Path(word.rpartition("=")[2]) for word in self.words if len(word) < 256]
        return fingerprint(self.words, [checksum(path) for path in named if path.is_file()])

    def parse(self, texts: Sequence[str], max_words: int) -> list[list[str | None]]:
        given = "\n\n".join(texts).encode() + b"\n"
        done = subprocess.run(self.words, input=given, capture_output=True, cwd=self.folder)
        if done.returncode or not done.stdout.strip():
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise RuntimeError(f"it exited with {done.returncode} and no trees: {said}")
        trees = sentences(parse_block(Block(done.stdout, "its output")))
        pieces = [p for p in re.split(r"\n\s*\n", done.stdout.decode()) if re.search(r"(?m)^\d", p)]
        # One run takes many documents, so each sentence is traced to its own by its letters.
        letters = ["".join(text.split()) for text in texts]
        everything, ends, position = "".join(letters), list(accumulate(map(len, letters))), 0
        parsed: list[list[str | None]] = [[] for _ in texts]
        for tree, piece in zip(trees, pieces, strict=True):
            own = "".join(tree.text.split())
            found = everything.find(own, position, position + len(own) + 10_000)
            start = found if found >= 0 else position
            document = min(bisect_right(ends, start), len(texts) - 1)
            parsed[document].append(piece if len(tree.words) <= max_words else None)
            position = min(start + len(own), ends[document])
        return parsed
