"""CoNLL-U, its Plus and CoNLL-X, read and checked a block of sentences at a time, with NumPy."""

import codecs
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from syntaxlab.errors import InputError
from syntaxlab.files import reading
from syntaxlab.trees.dialects import STANDARD, standardised, trimmed
from syntaxlab.trees.rows import ANCHOR_FORM, COLUMNS, FIELDS, integers

MAX_WORDS = 2000
Array = NDArray[Any]
_TAB, _NEWLINE, _HASH, _DASH, _DOT, _ZERO, _UNDERSCORE, _SPACE = b"\t\n#-.0_ "
_NO_BREAK_SPACE = "\xa0".encode()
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
        line, columns = 1, STANDARD
        while data := file.read(size):
            data = b"".join([data, file.readline(), *_rest_of_sentence(file)])
            data, columns = standardised(
                data.removeprefix(codecs.BOM_UTF8), columns, str(path), line
            )
            yield Block(data, str(path), line)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))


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
    parsed = _Parsed(block)
    if trees:
        parsed.require_heads()
    return pa.table({name: parsed.column(name) for name in COLUMNS if name in columns})


class _Parsed:
    """Where every field lies. Arrays have one entry for each token line unless named otherwise."""

    def __init__(self, block: Block) -> None:
        self.block = block
        data = block.data
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")
        self._scan(data)
        self._check_encoding()
        if len(padded := self._padded_lines()):
            lines = data.split(b"\n")
            for line in padded:
                lines[line] = trimmed(lines[line])
            self._scan(b"\n".join(lines))
        self._find_lines()
        self._number_words()
        self._link_heads()

    def _scan(self, data: bytes) -> None:
        """Finds the `stops`: every tab and line end."""
        # Anchors take their values from after the last line.
        self.data = data + f"\n{ANCHOR_FORM}_".encode()
        self.bytes = np.frombuffer(self.data, np.uint8, len(data) + 1)
        self.stops = np.flatnonzero(self.bytes <= _NEWLINE)
        self.kinds = self.bytes.take(self.stops)
        if self.kinds.min() < _TAB:
            is_stop = self.kinds >= _TAB
            self.stops, self.kinds = self.stops[is_stop], self.kinds[is_stop]

    def _padded_lines(self) -> Array:
        """Those, other than comments, in which a column starts or ends with a space."""
        spaces = np.flatnonzero(self.bytes == _SPACE)
        starts, ends = spaces, spaces + 1
        if _NO_BREAK_SPACE[:1] in self.data:
            leads = np.flatnonzero(self.bytes == _NO_BREAK_SPACE[0])
            leads = leads[self.bytes[leads + 1] == _NO_BREAK_SPACE[1]]
            starts, ends = np.append(starts, leads), np.append(ends, leads + 2)
        padding = starts[(self.bytes[starts - 1] <= _NEWLINE) | (self.bytes[ends] <= _NEWLINE)]
        if not len(padding):
            return padding
        line_starts = np.append(0, self.stops[self.kinds == _NEWLINE] + 1)
        lines = np.unique(np.searchsorted(line_starts, padding, "right") - 1)
        openings = (self.data[start : start + 80].lstrip(b" ") for start in line_starts[lines])
        return lines[[not opening.startswith(b"#") for opening in openings]]

    def _fail(self, line: int | np.integer[Any], cause: str) -> NoReturn:
        raise InputError(f"{self.block.source}, line {self.block.first_line + line}: {cause}")

    def _require(self, good: Array, cause: str, among: Array | None = None) -> None:
        if not good.all():
            token = int(np.argmin(good) if among is None else among[np.argmin(good)])
            line = self.data[self.start[token] : self._end(9)[token]].decode()
            fields = dict(zip(FIELDS, line.split("\t"), strict=True))
            self._fail(self.line[token], cause.format(**fields))

    def _check_encoding(self) -> None:
        try:
            self._slices(np.array([0, len(self.data)])).validate(full=True)
        except pa.ArrowInvalid:
            good = self.data.decode(errors="replace").partition("\ufffd")[0]
            self._fail(good.count("\n"), "this is not UTF-8 text. Save the file again as UTF-8.")

    def _find_lines(self) -> None:
        stops, kinds = self.stops, self.kinds
        last_stop = np.flatnonzero(kinds == _NEWLINE)
        ends = stops[last_stop]
        starts = np.concatenate([[0], ends[:-1] + 1])
        widths = np.diff(last_stop, prepend=-1)
        first = self.bytes[starts]
        is_comment = first == _HASH
        is_token = (widths == len(FIELDS)) & (first - _ZERO < 10)
        for line in np.flatnonzero(~is_token & ~is_comment & (starts < ends)):
            text = self.data[starts[line] : ends[line]].decode()
            if text.lstrip().startswith("#"):
                is_comment[line] = True
            elif text.strip() and widths[line] == len(FIELDS):
                self._fail(line, f"{text.split(chr(9))[0]!r} is not a word's ID.")
            elif text.strip():
                self._fail(
                    line,
                    f"expected 10 columns separated by tabs, found {widths[line]} in "
                    f"{text[:60]!r}. A comment must start with #.",
                )
        for line in np.flatnonzero(is_comment[1:] & is_token[:-1])[:1]:
            self._fail(line + 1, "a comment follows a word. Put a blank line between sentences.")

        self.line = np.flatnonzero(is_token)
        self.first_stop = last_stop[self.line] - 9
        self.start = starts[self.line]
        self.opens = np.diff(self.line, prepend=-2) > 1
        self.first_token = np.flatnonzero(self.opens)
        comments = np.flatnonzero(is_comment)
        for line in comments[comments > self.line.max(initial=-1)][:1]:
            self._fail(line, "no sentence follows this comment. Is the file cut short?")
        previous_line = np.concatenate([[-1], self.line])[self.first_token]
        next_comment = np.append(starts[comments], len(self.data))
        self.comments_end = self.start[self.first_token]
        self.comments_start = np.minimum(
            next_comment[np.searchsorted(comments, previous_line)], self.comments_end
        )
        touching = np.flatnonzero(stops[1:] - stops[:-1] == 1)
        for line in np.searchsorted(last_stop, touching[kinds[touching] == _TAB]):
            if is_token[line]:
                self._fail(line, "a column is empty. Write _ where there is no value.")

    def _start(self, field: int) -> Array:
        return self.start if field == 0 else self._end(field - 1) + 1

    def _end(self, field: int) -> Array:
        return self.stops[field:].take(self.first_stop)

    def _numbers(self, start: Array) -> tuple[Array, Array]:
        """The number at each offset (-1 for none or a leading zero), and the offset after it."""
        first, second = (
            self.bytes.take(start) - _ZERO,
            self.bytes[1:].take(start, mode="clip") - _ZERO,
        )
        has_one = first < 10
        has_two = has_one & (first > 0) & (second < 10)
        value = np.where(has_two, first * np.uint8(10) + second, first).astype(np.int32)
        value[~has_one] = -1
        end = start + has_one + has_two
        going = np.flatnonzero(has_two)
        for _ in range(5):
            digit = self.bytes[end[going]] - _ZERO
            going, digit = going[digit < 10], digit[digit < 10]
            value[going] = value[going] * 10 + digit
            end[going] += 1
        return value, end

    def _number_words(self) -> None:
        self.number, end = self._numbers(self.start)
        mark = self.bytes[end]
        self.is_word = mark == _TAB
        self.sentence = np.cumsum(self.opens, dtype=np.int32) - 1
        seen = np.cumsum(self.is_word, dtype=np.int32)
        before = (seen - self.is_word)[self.first_token]
        self.length = np.diff(before, append=seen[-1:])[self.sentence]
        self.words_before = before[self.sentence]
        self._require(self.is_word | (mark == _DASH) | (mark == _DOT), "{id!r} is not an ID.")
        self._require(
            self.number == seen - self.words_before + (mark == _DASH),
            "ID {id} is out of sequence. Words count from 1, with one blank line between "
            "sentences and none inside them.",
        )
        self._require(self.length > 0, "this sentence has no words.")
        self._require(
            self.length <= MAX_WORDS, f"the sentence is over the limit of {MAX_WORDS} words."
        )
        for sign in (_DASH, _DOT):
            among = np.flatnonzero(mark == sign)
            second, after = self._numbers(end[among] + 1)
            self._require((self.bytes[after] == _TAB) & (second > 0), "{id!r} is not an ID.", among)
            first, offset = self.number[among], self.words_before[among]
            previous = np.roll(second, 1)
            if sign == _DASH:
                apart = (first > previous) | (np.diff(offset, prepend=-1) > 0)
                fits = apart & (first < second) & (second <= self.length[among])
                self._require(fits, "range {id} is reversed, overlaps or runs too far.", among)
            else:
                continues = np.diff(offset + first + self.sentence[among], prepend=-1) == 0
                expected = np.where(continues, previous + 1, 1)
                self._require(second == expected, "empty node {id} is out of sequence.", among)

    def _link_heads(self) -> None:
        start = self._start(6)
        self.head, end = self._numbers(start)
        inside = (self.head >= 0) & (self.head <= self.length) & (self.bytes[end] == _TAB)
        self.has_head = self.is_word & inside
        others = np.flatnonzero(~self.has_head)
        blank = (self.bytes[start[others]] == _UNDERSCORE) & (self.bytes[start[others] + 1] == _TAB)
        self._require(
            blank | self.is_word[others], "{id} is not a word, so its HEAD must be _.", others
        )
        if (headless := self.is_word[others]).any():
            is_parsed = np.isin(self.sentence[others], self.sentence[self.has_head])
            cause = "HEAD {head!r} is not 0 or a word of the sentence."
            self._require(~headless | (blank & ~is_parsed), cause, others)

        self.key = np.arange(len(self.line), dtype=np.int32) + self.sentence + 1
        self.anchor_key = self.key[self.first_token] - 1
        self.size = len(self.key) + len(self.anchor_key)
        word_key = self.key[self.is_word]
        self.head_key = np.where(
            self.head > 0,
            word_key[self.words_before + np.maximum(self.head, 1) - 1],
            self.anchor_key[self.sentence],
        )
        # Doubling the step each round brings every word to its anchor, unless there is a cycle.
        above = np.arange(self.size)
        above[self.key] = self.head_key
        for _ in range(int(self.length.max(initial=0)).bit_length()):
            above = above.take(above)
        self._require(
            above[self.key] == self.anchor_key[self.sentence],
            "the heads above word {id} form a cycle and never reach the root.",
        )

    def require_heads(self) -> None:
        self._require(self.has_head == self.is_word, f"this sentence has no heads: it {NO_TREES}")

    def _slices(self, offsets: Array) -> pa.Array:
        buffers = [
            None,
            pa.py_buffer(offsets.astype(np.int32, copy=False)),
            pa.py_buffer(self.data),
        ]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)

    def _spread(self, keys: Array, values: Array, anchor: Any = None) -> pa.Array:
        """A column with these values at these rows, `anchor` at anchors, and null elsewhere."""
        column = np.full(self.size, -1, np.int32)
        column[keys] = values
        if anchor is not None:
            column[self.anchor_key] = anchor
        return integers(column, column >= 0)

    def _strings(
        self, keys: Array, start: Array, end: Array, anchor: str | None = None
    ) -> pa.Array:
        # Cut the text into wanted and unwanted pieces in turn, and take every other one.
        offsets = np.empty(2 * len(keys) + 3, np.int32)
        offsets[:-3:2], offsets[1:-3:2] = start, end
        offsets[-3:] = len(self.bytes), len(self.data) - 1, len(self.data)
        piece = None if anchor is None else 2 * len(keys) + (anchor == "_")
        return self._slices(offsets).take(self._spread(keys, np.arange(0, 2 * len(keys), 2), piece))

    def column(self, name: str) -> pa.Array:
        words = self.is_word
        match name:
            case "key":
                return integers(np.arange(self.size))
            case "sentence":
                return self._spread(self.key, self.sentence, np.arange(len(self.anchor_key)))
            case "word":
                return self._spread(self.key[words], self.number[words], 0)
            case "head":
                return self._spread(self.key[self.has_head], self.head[self.has_head])
            case "head_key":
                head_keys = np.full(self.size, -1, np.int32)
                head_keys[self.key] = np.where(self.has_head, self.head_key, -1)
                return integers(head_keys)
            case "id":
                return self._strings(self.key[~words], self.start[~words], self._end(0)[~words])
            case "comments":
                return self._strings(self.anchor_key, self.comments_start, self.comments_end)
        field = FIELDS.index(name)
        return self._strings(
            self.key, self._start(field), self._end(field), ANCHOR_FORM if name == "form" else "_"
        )
