"""Slots whose fillers have several forms, of which agreement picks one."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from syntaxlab.errors import InputError, suggest
from syntaxlab.items.items import joined_levels
from syntaxlab.items.template_settings import Filler, Slot


def form_column(slot: str) -> str:
    return f"{slot}_form"


def lemma_column(slot: str) -> str:
    return f"{slot}_lemma"


def wanted_forms(table: pd.DataFrame, name: str, slot: Slot) -> pd.Series:
    """The name of the form that each row takes, such as "pl", or "f-pl" for two features."""
    columns = [_controlling_column(table, name, given) for given in slot.controllers]
    agreeing = pd.Series(joined_levels(table, columns), table.index)
    if not slot.except_when:
        return agreeing
    others = _other_forms(name, slot, list(agreeing.unique()))
    return agreeing.mask(_is_exception(table, name, slot), agreeing.map(others))


def _controlling_column(table: pd.DataFrame, name: str, controller: str) -> str:
    for column in (form_column(controller), controller):
        if column in table:
            return column
    raise InputError(
        f"Template: {name} agrees with {controller!r}, which must be a factor or come earlier. "
        f"{suggest(controller, table)}"
    )


def _is_exception(table: pd.DataFrame, name: str, slot: Slot) -> pd.Series:
    holds = pd.Series(True, table.index)
    for column, value in slot.except_when.items():
        place = f"Template: `except_when` of {name}"
        if column not in table:
            raise InputError(f"{place} names an unknown {column!r}. {suggest(column, table)}")
        levels = table[column].astype("str")
        if not (levels == str(value)).any():
            raise InputError(f"{place}: {column} is never {value!r}. {suggest(str(value), levels)}")
        holds &= levels == str(value)
    return holds


def _other_forms(name: str, slot: Slot, forms: list[str]) -> dict[str, str]:
    if not slot.instead and len(forms) == 2:
        return dict(zip(forms, reversed(forms), strict=True))
    if lacking := [form for form in forms if slot.instead.get(form, form) == form]:
        raise InputError(
            f"Template: say which other form {name} takes for {lacking[0]!r}, as in "
            f'instead = {{ "{lacking[0]}" = "…" }}.'
        )
    return slot.instead


def inflected(name: str, filler: Filler, forms: Sequence[str]) -> list[dict[str, Any]]:
    """An ordinary filler for each form. Keys that are not forms are attributes of them all."""
    lacking = [form for form in forms if isinstance(filler, str) or form not in filler]
    if isinstance(filler, str) or lacking:
        raise InputError(
            f"Template: {filler!r} in slot {name} has no form {lacking[0]!r}. Each filler of a "
            f"slot that agrees is a table of its forms: {', '.join(forms)}."
        )
    attributes = {key: value for key, value in filler.items() if key not in forms}
    texts = dict.fromkeys(str(text) for form, text in filler.items() if form in forms and text)
    attributes[lemma_column(name)] = "/".join(texts)
    return [{"text": filler[form], form_column(name): form} | attributes for form in forms]
