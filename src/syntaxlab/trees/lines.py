"""Which lines of scanned CoNLL-U are tokens and comments, and where their fields lie."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntaxlab.arrays import Array
from syntaxlab.trees.rows import FIELDS
from syntaxlab.trees.scanning import NEWLINE, TAB, ZERO, Text

_HASH = ord("#")


class Spans(NamedTuple):
    """Offsets into the text."""

    start: Array
    end: Array


@dataclass(frozen=True)
class TokenLines:
    """Words, multiword tokens and empty nodes. Unless noted, arrays have an entry for each."""

    text: Text
    line: Array
    start: Array
    """The offset of the line."""
    first_stop: Array
    """Which of the text's stops ends the ID."""
    opens: Array
    """Whether it is the first of its sentence."""
    first_token: Array
    """For each sentence."""
    comments: Spans
    """For each sentence."""

    def starts(self, field: str) -> Array:
        """The offset of a field in each line."""
        index = FIELDS.index(field)
        return self.ends(FIELDS[index - 1]) + 1 if index else self.start

    def ends(self, field: str) -> Array:
        """The offset after a field in each line."""
        return self.text.stops[FIELDS.index(field) :].take(self.first_stop)

    def require(self, good: Array, cause: str, among: Array | None = None) -> None:
        """Refuse the first token that is not `good`. `cause` may name its fields in braces.
        `among` lists the tokens that `good` is about, if not all."""
        if good.all():
            return
        token = int(np.argmin(good) if among is None else among[np.argmin(good)])
        line = self.text.data[self.start[token] : self.ends("misc")[token]].decode()
        fields = dict(zip(FIELDS, line.split("\t"), strict=True))
        raise self.text.fault(self.line[token], cause.format(**fields))


class _Lines(NamedTuple):
    """Arrays have an entry for every line."""

    start: Array
    end: Array
    last_stop: Array
    width: Array
    """The number of columns."""


def find_tokens(text: Text) -> TokenLines:
    """The token lines of `text`, once every other line is known to be blank or a comment."""
    lines = _split(text)
    is_token, is_comment = _classify(text, lines)
    _check_comments(text, is_token, is_comment)
    _check_filled(text, lines, is_token)
    line = np.flatnonzero(is_token)
    opens = np.diff(line, prepend=-2) > 1
    first_token = np.flatnonzero(opens)
    return TokenLines(
        text,
        line,
        start=lines.start[line],
        first_stop=lines.last_stop[line] - (len(FIELDS) - 1),
        opens=opens,
        first_token=first_token,
        comments=_comments(text, lines, is_comment, line, first_token),
    )


def _split(text: Text) -> _Lines:
    last_stop = np.flatnonzero(text.kinds == NEWLINE)
    end = text.stops[last_stop]
    start = np.concatenate([[0], end[:-1] + 1])
    return _Lines(start, end, last_stop, width=np.diff(last_stop, prepend=-1))


def _classify(text: Text, lines: _Lines) -> tuple[Array, Array]:
    """Whether each line is a token, and whether it is a comment."""
    first = text.codes[lines.start]
    is_comment = first == _HASH
    is_token = (lines.width == len(FIELDS)) & (first - ZERO < 10)
    for line in np.flatnonzero(~is_token & ~is_comment & (lines.start < lines.end)):
        written = text.data[lines.start[line] : lines.end[line]].decode()
        if written.lstrip().startswith("#"):
            is_comment[line] = True
        elif written.strip():
            raise text.fault(line, _why_no_token(written, lines.width[line]))
    return is_token, is_comment


def _why_no_token(written: str, width: int) -> str:
    if width == len(FIELDS):
        identifier = written.split("\t")[0]
        return f"{identifier!r} is not a word's ID."
    return (
        f"expected 10 columns separated by tabs, found {width} in {written[:60]!r}. "
        "A comment must start with #."
    )


def _check_comments(text: Text, is_token: Array, is_comment: Array) -> None:
    after_word = np.flatnonzero(is_comment[1:] & is_token[:-1]) + 1
    if len(after_word):
        cause = "a comment follows a word. Put a blank line between sentences."
        raise text.fault(after_word[0], cause)
    comments = np.flatnonzero(is_comment)
    trailing = comments[comments > np.flatnonzero(is_token).max(initial=-1)]
    if len(trailing):
        raise text.fault(trailing[0], "no sentence follows this comment. Is the file cut short?")


def _check_filled(text: Text, lines: _Lines, is_token: Array) -> None:
    touching = np.flatnonzero(text.is_control[:-1] & text.is_control[1:])
    after_tabs = touching[(text.codes[touching] == TAB) & (text.codes[touching + 1] >= TAB)]
    with_gaps = np.searchsorted(lines.end, after_tabs)
    faulty = with_gaps[is_token[with_gaps]]
    if len(faulty):
        raise text.fault(faulty[0], "a column is empty. Write _ where there is no value.")


def _comments(
    text: Text, lines: _Lines, is_comment: Array, token_lines: Array, first_token: Array
) -> Spans:
    """A sentence's run from the first comment after the previous sentence to its first token."""
    comments = np.flatnonzero(is_comment)
    comment_starts = np.append(lines.start[comments], len(text.data))
    previous_line = np.concatenate([[-1], token_lines])[first_token]
    next_comment = comment_starts[np.searchsorted(comments, previous_line)]
    end = lines.start[token_lines[first_token]]
    return Spans(np.minimum(next_comment, end), end)
