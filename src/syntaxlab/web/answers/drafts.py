"""A search, or its pairs, as a study file."""

import json
import re
from pathlib import Path

from syntaxlab.query.syntax import Block, corpus_field
from syntaxlab.web.answers.asked import Search
from syntaxlab.web.answers.study_files import Saved, created
from syntaxlab.web.workspace import Workspace

_PREDICTION = """
# State a prediction before you run the study. Brackets stand for a number of matches:
# [predictions.first]
# says = "In words."
# expect = '[{column}="one value"] > [{column}="another"]'
# A column of keys in braces has the values true and false.
"""
_PREFERENCES = """
# The study predicts that the attested sentence is more probable than the edited one.
[preferences]
"""


class Draft(Search):
    edits: str = ""
    model: str = ""


def draft_study(workspace: Workspace, asked: Draft) -> Saved:
    columns = _columns(asked)
    own = {name: key for name, key in columns.items() if key}
    lines = [f"title = {_toml('Minimal pairs' if asked.edits else 'A search')}"]
    lines += [f"models = {_toml([asked.model])}"] if asked.edits else []
    lines += [f"seed = {asked.seed}"] if asked.seed else []
    lines += [f"catalogue = {_toml(workspace.catalogue)}"] if workspace.catalogue else []
    lines += ["", "[pairs.edited]" if asked.edits else "[matches.found]"]
    lines += (
        ["# This has all the request's matches, not only the chosen cell."] if asked.cell else []
    )
    lines += [f"request = {_verbatim(asked.text)}"]
    lines += [f"corpus = {_toml(asked.checked_corpora(workspace))}"]
    lines += [f"to = {_toml(asked.to)}"] if asked.to else []
    lines += [f"columns.{_toml(name)} = {_toml(key)}" for name, key in own.items()]
    if asked.edits:
        lines += [f"edits = {_toml(asked.edits)}", "sample = 200", _PREFERENCES]
        return created(Path("pairs"), "\n".join(lines))
    lines += [f"cross = {_toml([list(columns)])}"] if columns else []
    lines += ["enhanced = true"] if asked.enhanced else []
    # A study would otherwise leave out the repeats of parsed text.
    lines += [f"unique = {_toml(asked.unique)}"]
    lines += [_PREDICTION.format(column=next(reversed(columns), "corpus"))]
    return created(Path("search"), "\n".join(lines))


def _columns(asked: Search) -> dict[str, str | None]:
    """Keys by a column's name; None for one that every table has."""
    columns: dict[str, str | None] = {}
    for number, (text, key) in enumerate(zip(asked.keys, asked.parsed_keys(), strict=True), 1):
        if field := corpus_field(key, asked.whole()):
            columns["corpus" if field == "name" else field] = None
            continue
        words = re.findall(r"[^\W_]+", text)
        name = "_".join(["whether", *words] if isinstance(key, Block) else words)[:50]
        is_usable = "_" in name and name[0].isalpha() and name not in columns
        columns[name if is_usable else f"key{number}"] = text
    return columns


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _verbatim(text: str) -> str:
    """As it was typed, where TOML allows that."""
    if re.search(r"'''|[\x00-\x08\x0b-\x1f\x7f]", text):
        return _toml(text)
    return f"'''\n{text.strip('\n')}\n'''"
