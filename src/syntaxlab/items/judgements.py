"""The marks that linguists put before an example: *, ?, # and %."""

import re

import pandas as pd

from syntaxlab.sheets.written import making_room

JUDGEMENT = "judgement"
# "#1" and "%5" are text. A backslash keeps any mark as text.
_MARKS = "*∗＊?？#＃%％✓✗"
_MARKED = re.compile(rf"\\(?=[{_MARKS}])|(?![#%]\d)(\(?[{_MARKS}]+\)|[{_MARKS}]+)\s*")
_EMPHASIS = re.compile(r"(\*+)\w[^*]*[\w.?!]\1(?!\w)")  # As in Markdown.


def split_judgement(text: str) -> tuple[str, str]:
    """The mark, if there is one, and the sentence without it."""
    found = None if _EMPHASIS.match(text) else _MARKED.match(text)
    return (found[1] or "", text[found.end() :]) if found else ("", text)


def with_judgements(table: pd.DataFrame, marks: list[str]) -> pd.DataFrame:
    """The column is added only if some sentence has a mark."""
    if not any(marks):
        return table
    return making_room(table, [JUDGEMENT]).assign(**{JUDGEMENT: marks})
