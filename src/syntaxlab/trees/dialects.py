"""CoNLL-U Plus and stray spaces, made into plain CoNLL-U line for line."""

import re

from syntaxlab.errors import InputError, counted
from syntaxlab.trees.rows import FIELDS

STANDARD = tuple(name.upper().encode() for name in FIELDS)
Columns = tuple[bytes, ...]
_DECLARATION = re.compile(rb"\s*#\s*global\.columns\s*=(.*)")
# Some treebanks declare the usual columns, and need no rewriting.
_OTHER_COLUMNS = re.compile(rb"global\.columns(?! = %b\r?\n)" % b" ".join(STANDARD))
_SYNONYMS = {b"UPOSTAG": b"UPOS", b"XPOSTAG": b"XPOS"}


def standardised(
    data: bytes, columns: Columns, place: str, first_line: int
) -> tuple[bytes, Columns]:
    """Whole sentences in the ten usual columns; and the columns in force after them.

    Any other column goes into MISC, so that `PARSEME:MWE` is the feature `PARSEME_MWE`.
    """
    # Looking for the bare words first is three times as quick.
    declares_others = b"global.columns" in data and _OTHER_COLUMNS.search(data)
    if columns == STANDARD and not declares_others:
        return data, columns
    lines = []
    words = 0
    for number, line in enumerate(data.splitlines(), first_line):
        if declared := _DECLARATION.match(line):
            columns = _declared(declared[1], f"{place}, line {number}")
            lines.append(
                line if columns == STANDARD else b"# global.columns = " + b" ".join(STANDARD)
            )
        elif not line.strip() or _is_comment(line, columns):
            words = 0
            lines.append(line)
        else:
            words += 1
            lines.append(_standard_line(line, columns, words, f"{place}, line {number}"))
    return b"\n".join(lines) + b"\n", columns


def _declared(names: bytes, place: str) -> Columns:
    columns = tuple(_SYNONYMS.get(name, name) for name in names.upper().split())
    if not set(columns) & set(STANDARD) or len(set(columns)) < len(columns):
        raise InputError(f"{place}: global.columns must name each column once, as in ID FORM UPOS.")
    return columns


def _is_comment(line: bytes, columns: Columns) -> bool:
    """Where the form comes first, # may be a word."""
    is_word = columns[0] != b"ID" and line.count(b"\t") == len(columns) - 1 > 0
    return line.lstrip().startswith(b"#") and not is_word


def _standard_line(line: bytes, columns: Columns, word: int, place: str) -> bytes:
    cells = line.rstrip(b"\t").split(b"\t")
    if len(cells) != len(columns):
        named = counted(len(columns), "column")
        raise InputError(f"{place}: global.columns names {named}, and this line has {len(cells)}.")
    values = {b"ID": b"%d" % word} | dict(zip(columns, cells, strict=True))
    misc = [values.get(b"MISC", b"_").strip()]
    for name in columns:
        if name not in STANDARD and values[name].strip() not in (b"_", b"*"):
            misc.append(re.sub(rb"[:.-]", b"_", name) + b"=" + values[name].replace(b"|", b","))
    values[b"MISC"] = b"|".join(entry for entry in misc if entry != b"_") or b"_"
    return b"\t".join(values.get(name, b"_") for name in STANDARD)


def trimmed(line: bytes) -> bytes:
    """Without the spaces at the edges of its columns, which would hide a label from a request."""
    cells = line.decode().split("\t")
    return "\t".join(cell.strip(" \xa0") or cell for cell in cells).encode()
