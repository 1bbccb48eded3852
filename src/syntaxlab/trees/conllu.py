"""CoNLL-U, its Plus and CoNLL-X, read and checked a block of sentences at a time, with NumPy."""

import codecs
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.files import reading
from syntaxlab.trees.columns import ColumnMaker
from syntaxlab.trees.dialects import STANDARD, standardised
from syntaxlab.trees.lines import find_tokens
from syntaxlab.trees.linking import link_heads
from syntaxlab.trees.numbering import number_words
from syntaxlab.trees.rows import COLUMNS
from syntaxlab.trees.scanning import NEWLINE, scan

MAX_WORDS = 2000
NO_TREES = (
    "is tagged but not parsed. It can be searched by words and their order, but not by edges."
)


class Block(NamedTuple):
    """Whole sentences, and where they came from."""

    data: bytes
    source: str
    first_line: int = 1


def read_blocks(path: Path, size: int) -> Iterator[Block]:
    with reading(path, binary=True) as file:
        line = 1
        columns = STANDARD
        while data := file.read(size):
            data = b"".join([data, file.readline(), *_rest_of_sentence(file)])
            data, columns = standardised(
                data.removeprefix(codecs.BOM_UTF8), columns, str(path), line
            )
            yield Block(data, str(path), line)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE))


def _rest_of_sentence(lines: Iterator[bytes] | Any) -> Iterator[bytes]:
    after_word = False
    for line in lines:
        yield line
        if after_word and not line.strip():
            return
        after_word = bool(line.strip()) and not line.lstrip().startswith(b"#")


def parse_block(block: Block, columns: Collection[str] = COLUMNS, trees: bool = False) -> pa.Table:
    """The block's rows. Every line is checked, whichever columns are asked for. With `trees`, a
    sentence that is only tagged is refused."""
    text = scan(block.data, block.source, block.first_line)
    tokens = find_tokens(text)
    words = number_words(tokens, MAX_WORDS)
    links = link_heads(tokens, words)
    if trees:
        cause = f"this sentence has no heads: it {NO_TREES}"
        tokens.require(links.has_head == words.is_word, cause)
    maker = ColumnMaker(tokens, words, links)
    return pa.table({name: maker.column(name) for name in COLUMNS if name in columns})
