"""CoNLL-U, its Plus and CoNLL-X, read and checked a block of sentences at a time, with NumPy."""

import codecs
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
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
    return _table(_checked(block, trees), columns)


def parse_together(
    blocks: Sequence[Block], columns: Collection[str], trees: bool
) -> tuple[pa.Table, Array] | None:
    """The rows of all, and the number of each one's first sentence. None if they must be parsed
    one by one, which takes far longer for small ones, but says where a fault is."""
    if not all(map(_can_be_joined, blocks)):
        return None
    try:
        maker = _checked(Block(b"\n\n".join(block.data for block in blocks), ""), trees)
    except InputError:
        return None
    lines = np.array([block.data.count(b"\n") + 2 for block in blocks])
    opening_lines = maker.tokens.line[maker.tokens.first_token]
    return _table(maker, columns), np.searchsorted(opening_lines, np.cumsum(lines) - lines)


def _can_be_joined(block: Block) -> bool:
    """A last comment would pass for the next file's, and so hide that this one is cut short."""
    last_line = block.data.rstrip().rpartition(b"\n")[2]
    return last_line[:1].isdigit() and b"\r" not in last_line


def _checked(block: Block, trees: bool) -> ColumnMaker:
    text = scan(block.data, block.source, block.first_line)
    tokens = find_tokens(text)
    words = number_words(tokens, MAX_WORDS)
    links = link_heads(tokens, words)
    if trees:
        cause = f"this sentence has no heads: it {NO_TREES}"
        tokens.require(links.has_head == words.is_word, cause)
    return ColumnMaker(tokens, words, links)


def _table(maker: ColumnMaker, columns: Collection[str]) -> pa.Table:
    return pa.table({name: maker.column(name) for name in COLUMNS if name in columns})
