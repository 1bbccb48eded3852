"""Grew's two kinds of regular expression, as Python's."""

import re

_STR_PIECE = re.compile(r"\[\^?\]?[^\]]*\]|\\.|.", re.DOTALL)
_POSIX_CLASS = re.compile(r"\[:\w+:\]")


def from_ocaml(source: str) -> re.Pattern[str]:
    r"""In OCaml's Str, `\|` and `\(…\)` are operators, and bare `|(){}` are characters."""
    # A line break is layout: no value holds one, and keeping it would disable an alternative.
    source = re.sub(r"[ \t]*\n\s*", "", source)
    return re.compile("".join(map(_translate, _STR_PIECE.findall(source))))


def _translate(piece: str) -> str:
    if len(piece) > 2:
        return "[" + re.sub(r"([\\\[&~|])", r"\\\1", piece[1:])
    if piece == r"\b" or re.fullmatch(r"\\[1-9]", piece):
        return f"(?:{piece})"
    if len(piece) == 2:
        if piece[1].isalpha():
            raise re.error(f'{piece} means nothing in re"…"; write the regex between slashes')
        return piece[1] if piece[1] in "|()" else re.escape(piece[1])
    return re.escape(piece) if piece in "|(){}" else piece


def from_pcre(literal: str) -> re.Pattern[str]:
    source, _, flags = literal[1:].rpartition("/")
    if _POSIX_CLASS.search(source):
        raise re.error(r"classes like [:alpha:] are not supported; use \w, \d or a range")
    return re.compile(source, re.IGNORECASE if flags else 0)
