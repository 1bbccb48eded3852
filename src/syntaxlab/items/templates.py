"""Factorial templates: every combination of the fillers of a sentence's slots."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import pandas as pd
from pydantic import Field, field_validator, model_validator

from syntaxlab.errors import InputError, suggest
from syntaxlab.items.judgements import split_judgement, with_judgements
from syntaxlab.schema import Schema
from syntaxlab.trees.sentence import Passage, Span, split_words

MAX_SENTENCES = 500_000
FRAME = "frame"
_SLOT = re.compile(r"\{(\w+)\}")
_RESERVED = {
    "sentence",
    "item",
    "model",
    "pair",
    "distance",
    "kept",
    "paradigm",
    "logprob",
    "tokens",
}
Filler = str | dict[str, str | float]


class Slot(Schema):
    fillers: list[Filler] | dict[str, list[Filler]] = Field(
        description=(
            "Text, or tables of `text`, an optional `head` word and any attributes. "
            "With `depends_on`, a list for each value of that."
        )
    )
    depends_on: str | None = Field(None, description="An earlier slot, or an attribute of one.")
    classes: dict[str, dict[str, list[str] | Literal["rest"]]] = Field(
        {}, description='Attributes by listing: {type = {pronoun = ["him"], noun = "rest"}}.'
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.fillers, dict) != (self.depends_on is not None):
            raise ValueError("`fillers` is a table when the slot has `depends_on`, else a list.")
        lists = self.fillers.values() if isinstance(self.fillers, dict) else [self.fillers]
        known = {f if isinstance(f, str) else str(f.get("text")) for fs in lists for f in fs}
        for classes in self.classes.values():
            listed = [t for texts in classes.values() if texts != "rest" for t in set(texts)]
            for text in listed:
                if text not in known:
                    raise ValueError(
                        f"`classes` lists {text!r}, which is no filler. {suggest(text, known)}"
                    )
                if listed.count(text) > 1:
                    raise ValueError(f"`classes` lists {text!r} twice.")
        return self


class Template(Schema):
    sentence: str | list[dict[str, str | float | dict[str, str]]] = Field(
        description=(
            "Text with {slots}; or several such frames, as tables of `text`, attributes "
            "and any `heads` of their own."
        )
    )
    slots: dict[str, Slot]
    heads: dict[str, str] = Field(
        {}, description="The gold head of each slot and fixed word. Only the root has none."
    )
    capitalize: bool = Field(True, description="Start each sentence with a capital.")

    @field_validator("slots", mode="before")
    @classmethod
    def _allow_bare_lists(cls, slots: Any) -> Any:
        if not isinstance(slots, dict):
            return slots
        return {name: {"fillers": s} if isinstance(s, list) else s for name, s in slots.items()}


class Filled(NamedTuple):
    passage: Passage
    words: dict[str, int]
    """The head word of each slot and fixed word."""
    heads: list[int]
    regions: dict[str, Span]
    """The characters of each slot and fixed word."""


@dataclass(frozen=True)
class Stimuli:
    table: pd.DataFrame
    """`sentence`, each slot's filler, and the attributes."""
    filled: list[Filled]
    attributes: dict[str, list[str]]
    """The attributes that each slot, or the frame, brings."""


def _filler_rows(name: str, fillers: list[Any], slot: Slot | None = None) -> list[dict[str, Any]]:
    rows = []
    for filler in fillers:
        row: dict[str, Any] = {"text": filler} if isinstance(filler, str) else dict(filler)
        if not isinstance(row.get("text"), str):
            raise InputError(f"Template: {filler!r} in {name} needs a `text`.")
        text = re.sub(r"[ \t\r\n]+", " ", row.pop("text")).strip()
        for attribute, classes in slot.classes.items() if slot else ():
            listed = [
                value for value, texts in classes.items() if texts != "rest" and text in texts
            ]
            rest = [value for value, texts in classes.items() if texts == "rest"]
            row[attribute] = next(iter(listed + rest), None)
        head = row.pop("head", "") if slot else tuple(row.pop("heads", {}).items())
        rows.append({name: text, f"{name} head": head} | row)
    return rows


def _slot_table(name: str, slot: Slot) -> pd.DataFrame:
    if isinstance(slot.fillers, list):
        return pd.DataFrame(_filler_rows(name, slot.fillers, slot))
    return pd.DataFrame(
        {slot.depends_on: value} | row
        for value, fillers in slot.fillers.items()
        for row in _filler_rows(name, fillers, slot)
    )


def _cross(table: pd.DataFrame, name: str, fillers: pd.DataFrame, on: str | None) -> pd.DataFrame:
    if fillers.empty:
        raise InputError(f"Template: slot {name} has no fillers.")
    for column in fillers:
        if column in _RESERVED or (column in table and column != on):
            raise InputError(f"Template: the name {column!r}, in slot {name}, is already taken.")
        if fillers[column].isna().any():
            lacking = fillers[name][fillers[column].isna()].iloc[0]
            raise InputError(f"Template: {lacking!r} in slot {name} has no {column!r}.")
    size = len(table) * len(fillers)
    if on:
        if on not in table:
            raise InputError(
                f"Template: {name} depends on {on!r}, which must come earlier. {suggest(on, table)}"
            )
        for value in sorted(set(table[on]) ^ set(fillers[on]), key=str):
            side = "has no fillers for" if value in set(table[on]) else "has fillers for an unknown"
            raise InputError(f"Template: slot {name} {side} {on} {value!r}.")
        size = int(table[on].map(fillers[on].value_counts()).sum())
    if size > MAX_SENTENCES:
        raise InputError(
            f"Template: slot {name} brings it to {size:,} sentences, over the limit of "
            f"{MAX_SENTENCES:,}. Use fewer fillers."
        )
    return table.merge(fillers, on=on) if on else table.merge(fillers, how="cross")


def expand(template: Template) -> Stimuli:
    frames = [template.sentence] if isinstance(template.sentence, str) else template.sentence
    tables = {FRAME: pd.DataFrame(_filler_rows(FRAME, list(frames)))}
    used = {name for frame in tables[FRAME].get(FRAME, []) for name in _SLOT.findall(frame)}
    for name in sorted(used ^ set(template.slots)):
        fault = (
            f"has no fillers. {suggest(name, template.slots)}"
            if name in used
            else "is not in the sentence."
        )
        raise InputError(f"Template: slot {name} {fault}")
    table = _cross(pd.DataFrame(index=[0]), FRAME, tables[FRAME], None)
    for name, slot in template.slots.items():
        tables[name] = _slot_table(name, slot)
        table = _cross(table, name, tables[name], slot.depends_on)
    columns = [
        FRAME,
        f"{FRAME} head",
        *template.slots,
        *(f"{name} head" for name in template.slots),
    ]
    filled = [
        _fill(template, *row) for row in zip(*(table[c].tolist() for c in columns), strict=True)
    ]
    marks = [split_judgement(frame)[0] for frame in table[FRAME]]
    if template.capitalize:
        has_dotless_i = bool(re.search("[ıİğ]", template.model_dump_json()))
        filled = [_capitalised(sentence, has_dotless_i) for sentence in filled]
    table = table.drop(columns=[f"{name} head" for name in tables])
    table.insert(0, "sentence", [sentence.passage.text for sentence in filled])
    attributes = {
        name: [c for c in fillers if c in table and c != name and not _is_key(template, name, c)]
        for name, fillers in tables.items()
    }
    table = with_judgements(table, marks)
    return Stimuli(table.drop(columns=[FRAME] * (len(frames) == 1)), filled, attributes)


def _is_key(template: Template, slot: str, column: str) -> bool:
    return slot in template.slots and template.slots[slot].depends_on == column


@cache
def _pieces(frame: str) -> list[tuple[str, bool, str]]:
    """Each slot and fixed word: its name, whether it is a slot, and the white space before it."""
    frame = split_judgement(frame)[1]
    masked = _SLOT.sub(lambda slot: " " * len(slot[0]), frame)
    spans = [(*span, False) for span in split_words(masked).spans]
    spans += [(*slot.span(), True) for slot in _SLOT.finditer(frame)]
    return [
        (
            frame[start + is_slot : end - is_slot],
            is_slot,
            frame[len(frame[:start].rstrip()) : start],
        )
        for start, end, is_slot in sorted(spans)
    ]


@cache
def _phrase(text: str, head: str) -> tuple[Passage, int]:
    passage = split_words(text)
    if head and head not in passage.words:
        raise InputError(f"Template: the head {head!r} is not a word of {text!r}.")
    return passage, passage.words.index(head) if head else len(passage.spans) - 1


def _fill(template: Template, frame: str, own_heads: Any, *values: str) -> Filled:
    fillers = dict(
        zip(template.slots, zip(values, values[len(template.slots) :], strict=False), strict=True)
    )
    text, gap = "", ""
    spans: list[Span] = []
    heads: list[int] = []
    words: dict[str, int] = {}
    regions: dict[str, Span] = {}
    for name, is_slot, own_gap in _pieces(frame):
        phrase, head = _phrase(*fillers[name]) if is_slot else _phrase(name, "")
        while name in regions:  # A word that comes again is `the'`, then `the''`.
            name += "'"
        gap = own_gap or gap  # An empty slot passes its gap on.
        if not phrase.spans:
            regions[name] = (len(text), len(text))
            continue
        closes = not own_gap and phrase.text[0] in ",.;:?!"
        if text and not closes:
            text += gap
        gap = ""
        words[name] = len(spans) + head
        heads += [words[name]] * len(phrase.spans)
        spans += [(start + len(text), end + len(text)) for start, end in phrase.spans]
        regions[name] = (len(text), len(text) + len(phrase.text))
        text += phrase.text
    gold = template.heads | dict(own_heads)
    for name, word in words.items():
        heads[word] = words.get(gold.get(name, ""), -1)
    return Filled(Passage(text, tuple(spans)), words, heads, regions)


def _capitalised(sentence: Filled, has_dotless_i: bool) -> Filled:
    """An alphabet with ı, such as Turkish, keeps the dot on a capital i."""
    text, spans = sentence.passage
    capital = "İ" if has_dotless_i and text.startswith("i") else text[:1].title()
    if len(capital) != 1:
        return sentence
    return sentence._replace(passage=Passage(capital + text[1:], spans))
