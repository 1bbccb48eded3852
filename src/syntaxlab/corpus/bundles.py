"""Small files and shards gathered into bundles, since each query costs some milliseconds."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from glob import escape
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.corpus.indexing import converted_rows, needs_conversion
from syntaxlab.corpus.naming import Corpus, Member
from syntaxlab.corpus.sources import BLOCK_BYTES, Part, is_empty_file
from syntaxlab.corpus.store import Shard
from syntaxlab.trees.conllu import Block, parse_together, read_blocks
from syntaxlab.trees.rows import (
    COLUMNS,
    PIECE_SHIFT,
    integers,
    numbers_of,
    rekeyed,
    select_sentences,
    with_column,
)

_MOST_PIECES = 1 << (31 - PIECE_SHIFT)
# Searching a stored word takes about as long as reading this much CoNLL-U.
_BYTES_A_STORED_WORD = 16
# This much CoNLL-U, and the arrays made of it, stay in the processor's cache.
_PIECE_BYTES = 2_000_000


class Origin(NamedTuple):
    source: str
    corpus: Corpus
    number: int
    """Among all the pieces of a search."""


@dataclass(frozen=True)
class Bundle:
    """Its pieces are all shards, or all blocks of CoNLL-U."""

    pieces: Sequence[Part]
    origins: Sequence[Origin]
    to: str | None = None
    repeats: pa.Table | None = None
    """The `sentence` numbers to leave out."""

    @property
    def shards(self) -> list[Shard]:
        """Its pieces, if they can be read as they are stored."""
        stored = [
            p for p in self.pieces if isinstance(p, Shard) and not needs_conversion(p, self.to)
        ]
        return stored if len(stored) == len(self.pieces) else []

    def rows(self, columns: Collection[str] = COLUMNS, trees: bool = False) -> pa.Table:
        """With `trees`, a sentence that is only tagged is refused."""
        names = [name for name in COLUMNS if name in {*columns, "sentence", "key"}]
        blocks = [piece for piece in self.pieces if isinstance(piece, Block)]
        are_small = sum(len(block.data) for block in blocks) < len(blocks) * _PIECE_BYTES // 4
        if (
            len(blocks) > 1
            and are_small
            and not self.to
            and (parsed := parse_together(blocks, names, trees))
        ):
            rows, firsts = parsed
            sentence = numbers_of(rows["sentence"])
            piece = np.searchsorted(firsts, sentence, "right") - 1
            return _numbered(rows, piece, sentence - firsts[piece])
        tables = [converted_rows(p, self.to, names, trees).select(names) for p in self.pieces]
        return tables[0] if len(tables) == 1 else _joined(dict(enumerate(tables)))

    def sentence_rows(self, numbers: Array) -> pa.Table:
        """Of a few sentences, which must be there."""
        if not self.shards:
            return select_sentences(self.rows(), numbers)
        piece, within = np.divmod(numbers, 1 << PIECE_SHIFT)
        used = np.unique(piece).tolist()
        return _joined({n: self.shards[n].sentence_rows(within[piece == n]) for n in used})

    def scan(self, columns: Collection[str], trees: bool) -> str:
        """SQL for the rows of its shards. It has the paths in it, since a view cannot take
        parameters."""
        for shard in self.shards:
            if trees:
                shard.require_trees()
            shard.verify()
        paths = ", ".join(_quoted(escape(str(shard.path))) for shard in self.shards)
        offset = f"(file_index::INT << {PIECE_SHIFT})"
        moved = {
            "sentence": f"sentence + {offset} AS sentence",
            "key": f"key + {offset} AS key",
            "head_key": f"if(head_key < 0, -1, head_key + {offset}) AS head_key",
        }
        names = [
            moved.get(name, name) if len(self.shards) > 1 else name for name in sorted(columns)
        ]
        return f"SELECT {', '.join(names)} FROM read_parquet([{paths}], hive_partitioning = false)"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _joined(by_piece: Mapping[int, pa.Table]) -> pa.Table:
    rows = rekeyed(pa.concat_tables(by_piece.values()).combine_chunks())
    piece = np.repeat(list(by_piece), list(map(len, by_piece.values())))
    return _numbered(rows, piece, numbers_of(rows["sentence"]))


def _numbered(rows: pa.Table, piece: np.ndarray, sentence: np.ndarray) -> pa.Table:
    return with_column(rows, "sentence", integers(piece << PIECE_SHIFT | sentence))


def bundles(members: Sequence[Member], to: str | None, size: int = BLOCK_BYTES) -> Iterator[Bundle]:
    pieces: list[Part] = []
    origins: list[Origin] = []
    held = 0
    for number, (piece, corpus) in enumerate(_pieces(members, size)):
        weight = _weight(piece, to)
        is_full = held + weight > size or len(pieces) == _MOST_PIECES
        if pieces and (is_full or type(piece) is not type(pieces[0])):
            yield Bundle(pieces, origins, to)
            pieces, origins, held = [], [], 0
        pieces.append(piece)
        origins.append(Origin(piece.source, corpus, number))
        held += weight
    if pieces:
        yield Bundle(pieces, origins, to)


def gathered(some: Iterable[Bundle], words: int) -> Iterator[Bundle]:
    """Neighbours that are read as they are stored, joined up to so many words."""
    held: Bundle | None = None
    for bundle in some:
        if held and _fit_together(held, bundle, words):
            pieces, origins = [*held.pieces, *bundle.pieces], [*held.origins, *bundle.origins]
            held = Bundle(pieces, origins, bundle.to)
            continue
        if held:
            yield held
        held = bundle
    if held:
        yield held


def _fit_together(first: Bundle, second: Bundle, words: int) -> bool:
    if not (first.shards and second.shards) or first.repeats is not None:
        return False
    shards = [*first.shards, *second.shards]
    return len(shards) <= _MOST_PIECES and sum(shard.words for shard in shards) <= words


def _pieces(members: Sequence[Member], size: int) -> Iterator[tuple[Part, Corpus]]:
    filled = [member for member in members if not is_empty_file(member.part)]
    for part, corpus in filled:
        for piece in (
            [part] if isinstance(part, Shard) else read_blocks(part, min(size, _PIECE_BYTES))
        ):
            yield piece, corpus


def _weight(piece: Part, to: str | None) -> int:
    """Converting is slow enough to be worth sharing out in smaller lots."""
    is_stored = isinstance(piece, Shard)
    size = _BYTES_A_STORED_WORD * piece.words if isinstance(piece, Shard) else len(piece.data)
    return size * (16 if is_stored else 4) if needs_conversion(piece, to) else size
