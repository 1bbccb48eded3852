"""What a study's [template] may say."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from syntaxlab.errors import suggest
from syntaxlab.schema import Schema

Value = str | bool | int | float
Filler = str | dict[str, Value]


class Slot(Schema):
    fillers: list[Filler] | dict[str, list[Filler]] = Field(
        description=(
            "Text, or tables of `text`, an optional `head` word and any attributes. "
            "With `depends_on`, a list for each value of that. "
            "With `agrees_with`, each table has its forms in place of `text`."
        )
    )
    depends_on: str | None = Field(None, description="An earlier slot, or an attribute of one.")
    classes: dict[str, dict[str, list[str] | Literal["rest"]]] = Field(
        {}, description='Attributes by listing: {type = {pronoun = ["him"], noun = "rest"}}.'
    )
    agrees_with: str | list[str] = Field(
        [], description="What picks the form: factors, attributes, or a slot that has forms."
    )
    except_when: dict[str, Value] = Field(
        {}, description='Where the slot takes the other form: {condition = "bad"}.'
    )
    instead: dict[str, str] = Field(
        {}, description='Which the other form is, unless there are two: {sg = "pl", du = "pl"}.'
    )

    @property
    def controllers(self) -> list[str]:
        return [self.agrees_with] if isinstance(self.agrees_with, str) else self.agrees_with

    @property
    def all_fillers(self) -> list[Filler]:
        lists = self.fillers.values() if isinstance(self.fillers, dict) else [self.fillers]
        return [filler for fillers in lists for filler in fillers]

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if isinstance(self.fillers, dict) != (self.depends_on is not None):
            raise ValueError("`fillers` is a table when the slot has `depends_on`, else a list.")
        if self.except_when and not self.agrees_with:
            raise ValueError("`except_when` needs `agrees_with`.")
        if self.instead and not self.except_when:
            raise ValueError("`instead` needs `except_when`.")
        return self

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        known = {text for filler in self.all_fillers for text in self._texts(filler)}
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

    def _texts(self, filler: Filler) -> list[str]:
        if isinstance(filler, str):
            return [filler]
        return list(map(str, filler.values())) if self.agrees_with else [str(filler.get("text"))]


class Template(Schema):
    sentence: str | list[dict[str, Value | dict[str, str]]] = Field(
        description=(
            "Text with {slots}; or several such frames, as tables of `text`, attributes "
            "and any `heads` of their own."
        )
    )
    factors: dict[str, list[str]] = Field(
        {}, description="Each with its levels. All are crossed, and slots can agree with them."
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
