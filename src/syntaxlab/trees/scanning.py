"""A block of CoNLL-U as checked UTF-8, with the place of every tab and line end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError
from syntaxlab.trees.dialects import trimmed
from syntaxlab.trees.rows import ANCHOR_FORM

TAB = ord("\t")
NEWLINE = ord("\n")
ZERO = ord("0")
_SPACE = ord(" ")
_NO_BREAK_SPACE = "\xa0".encode()


@dataclass(frozen=True)
class Text:
    source: str
    first_line: int
    data: bytes
    """The block and a line end, then the anchors' form and `_`, for columns to take from."""
    codes: Array
    """Each byte, up to that line end."""
    is_control: Array
    """Whether each byte is a tab, a line end or below."""
    stops: Array
    """The offset of every tab and line end."""
    kinds: Array
    """The byte at each stop."""

    def fault(self, line: int | np.integer[Any], cause: str) -> InputError:
        """The error for a line, counted from 0 in the block."""
        return InputError(f"{self.source}, line {self.first_line + line}: {cause}")

    def pieces(self, offsets: Array) -> pa.Array:
        """The strings between each offset and the next, without copying them."""
        bounds = pa.py_buffer(offsets.astype(np.int32, copy=False))
        buffers = [None, bounds, pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)

    def numbers(self, start: Array) -> tuple[Array, Array]:
        """The number at each offset (-1 for none), and the offset after it. A leading zero is a
        number by itself."""
        first = self.codes.take(start) - ZERO
        second = self.codes[1:].take(start, mode="clip") - ZERO
        has_one = first < 10
        has_two = has_one & (first > 0) & (second < 10)
        value = np.where(has_two, first * np.uint8(10) + second, first).astype(np.int32)
        value[~has_one] = -1
        end = start + has_one + has_two
        going = np.flatnonzero(has_two)
        for _ in range(5):
            digit = self.codes[end[going]] - ZERO
            is_digit = digit < 10
            going = going[is_digit]
            value[going] = value[going] * 10 + digit[is_digit]
            end[going] += 1
        return value, end


def scan(data: bytes, source: str, first_line: int) -> Text:
    """`data` with Unix line ends, and no spaces round its columns. `source` and `first_line` say
    in messages where it came from."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")
    text = _with_stops(data, source, first_line)
    _check_encoding(text)
    padded = _padded_lines(text)
    if not len(padded):
        return text
    lines = data.split(b"\n")
    for line in padded:
        lines[line] = trimmed(lines[line])
    return _with_stops(b"\n".join(lines), source, first_line)


def _with_stops(data: bytes, source: str, first_line: int) -> Text:
    extended = data + f"\n{ANCHOR_FORM}_".encode()
    codes = np.frombuffer(extended, np.uint8, len(data) + 1)
    is_control = codes <= NEWLINE
    stops = np.flatnonzero(is_control)
    kinds = codes.take(stops)
    if kinds.min() < TAB:
        is_stop = kinds >= TAB
        stops = stops[is_stop]
        kinds = kinds[is_stop]
    return Text(source, first_line, extended, codes, is_control, stops, kinds)


def _check_encoding(text: Text) -> None:
    try:
        text.pieces(np.array([0, len(text.data)])).validate(full=True)
    except pa.ArrowInvalid:
        good = text.data.decode(errors="replace").partition("\ufffd")[0]
        cause = "this is not UTF-8 text. Save the file again as UTF-8."
        raise text.fault(good.count("\n"), cause) from None


def _padded_lines(text: Text) -> Array:
    """Those, other than comments, in which a column starts or ends with a space."""
    codes, is_control = text.codes, text.is_control
    is_space = codes == _SPACE
    could_open = is_space | (codes == _NO_BREAK_SPACE[0])
    could_close = is_space | (codes == _NO_BREAK_SPACE[1])
    could_open[1:] &= is_control[:-1]
    could_close[:-1] &= is_control[1:]
    opening, closing = np.flatnonzero(could_open), np.flatnonzero(could_close)
    opening = opening[is_space[opening] | (codes[opening + 1] == _NO_BREAK_SPACE[1])]
    closing = closing[is_space[closing] | (codes[closing - 1] == _NO_BREAK_SPACE[0])]
    padding = np.append(opening, closing)
    if not len(padding):
        return padding
    line_starts = np.append(0, text.stops[text.kinds == NEWLINE] + 1)
    lines = np.unique(np.searchsorted(line_starts, padding, "right") - 1)
    openings = (text.data[start : start + 80].lstrip(b" ") for start in line_starts[lines])
    return lines[[not opening.startswith(b"#") for opening in openings]]
