"""Checked CoNLL-U as Arrow columns, each made only if it is asked for."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.trees.lines import Spans, TokenLines
from syntaxlab.trees.linking import Links
from syntaxlab.trees.numbering import Numbering
from syntaxlab.trees.rows import ANCHOR_FORM, integers


@dataclass(frozen=True)
class ColumnMaker:
    tokens: TokenLines
    words: Numbering
    links: Links

    def column(self, name: str) -> pa.Array:
        """One of `rows.COLUMNS`, with a row for each anchor and each token line."""
        tokens = self.tokens
        words = self.words
        links = self.links
        match name:
            case "key":
                return integers(np.arange(links.row_count))
            case "sentence":
                return self._spread(links.key, words.sentence, np.arange(len(links.anchor_key)))
            case "word":
                return self._spread(links.key[words.is_word], words.number[words.is_word], 0)
            case "head":
                return self._spread(links.key[links.has_head], links.head[links.has_head])
            case "head_key":
                head_keys = np.full(links.row_count, -1, np.int32)
                head_keys[links.key] = np.where(links.has_head, links.head_key, -1)
                return integers(head_keys)
            case "id":
                others = ~words.is_word
                spans = Spans(tokens.starts("id")[others], tokens.ends("id")[others])
                return self._strings(links.key[others], spans)
            case "comments":
                return self._strings(links.anchor_key, tokens.comments)
        spans = Spans(tokens.starts(name), tokens.ends(name))
        return self._strings(links.key, spans, ANCHOR_FORM if name == "form" else "_")

    def _spread(self, keys: Array, values: Array, anchor: Array | int | None = None) -> pa.Array:
        """A column with these values at these rows, `anchor` at anchors, and null elsewhere."""
        column = np.full(self.links.row_count, -1, np.int32)
        column[keys] = values
        if anchor is not None:
            column[self.links.anchor_key] = anchor
        return integers(column, column >= 0)

    def _strings(self, keys: Array, spans: Spans, anchor: str | None = None) -> pa.Array:
        # Cut the text into wanted and unwanted pieces in turn, and take every other one.
        text = self.tokens.text
        count = 2 * len(keys)
        offsets = np.empty(count + 3, np.int32)
        offsets[:count:2] = spans.start
        offsets[1:count:2] = spans.end
        # The last two pieces are what an anchor may have.
        offsets[count:] = len(text.codes), len(text.data) - 1, len(text.data)
        anchor_piece = {None: None, ANCHOR_FORM: count, "_": count + 1}[anchor]
        return text.pieces(offsets).take(self._spread(keys, np.arange(0, count, 2), anchor_piece))
