"""A study's word lists: those in [lexicons], and its template's slots."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from syntaxlab.items.template_settings import Slot
from syntaxlab.study.file import StudyFile


def lexicons_for(file: StudyFile, texts: Sequence[str]) -> dict[str, Any]:
    """Those that the texts mention, as `read_lexicons` takes them."""
    study = file.study
    mentioned = set(re.findall(r"(\w+)\.\w", "\n".join(texts)))
    slots = study.template.slots if study.template else {}
    lexicons: dict[str, Any] = {name: _fillers(slots[name]) for name in slots if name in mentioned}
    for name, given in study.lexicons.items():
        if name in mentioned:
            lexicons[name] = file.find(given) if isinstance(given, str) else given
    return lexicons


def _fillers(slot: Slot) -> pd.DataFrame:
    """A row for each, with its text or forms, its attributes and its classes."""
    rows = [{"text": own} if isinstance(own, str) else dict(own) for own in slot.all_fillers]
    spellings = [[row["text"]] if "text" in row else list(row.values()) for row in rows]
    for attribute, classes in slot.classes.items():
        rest = next((name for name, texts in classes.items() if texts == "rest"), "")
        listed = {
            text: name for name, texts in classes.items() if texts != "rest" for text in texts
        }
        for row, own in zip(rows, spellings, strict=True):
            row[attribute] = next((listed[text] for text in map(str, own) if text in listed), rest)
    table = pd.DataFrame(rows, dtype=object)
    return table[sorted(table.columns, key=lambda name: name != "text")]
