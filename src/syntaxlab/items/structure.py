"""What a study's [structure] and [languages] may say."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from syntaxlab.errors import suggest
from syntaxlab.schema import Schema

Clauses = str | list[str]


class Structure(Schema):
    pattern: dict[str, str] = Field(
        description="Grew clauses, in parts that a language can replace."
    )
    factors: tuple[tuple[str, str], tuple[str, str]] = Field(
        description='Two head-dependent orders that share a node: [["AUX", "V"], ["V", "O"]].'
    )
    gap: str = Field(description='The order predicted to be missing, such as "v-o-aux".')
    exclude: dict[str, Clauses] = Field({}, description="By reason: clauses that rule a match out.")
    scheme: Literal["ud", "sud"] = Field("sud", description="The labels that the pattern uses.")
    max_words: int = Field(40, ge=1, description="Longer sentences are left out.")
    travels: dict[str, Clauses] = Field(
        {}, description="By head: clauses whose new nodes move with it."
    )
    stays_first: Clauses = Field(
        [], description="Clauses for phrases that the lower head stays after."
    )

    @property
    def nodes(self) -> tuple[str, str, str]:
        return (*self.factors[0], self.factors[1][1])

    def order(self, upper_first: bool, lower_first: bool) -> str:
        upper, lower, complement = (name.lower() for name in self.nodes)
        inner = f"{lower}-{complement}" if lower_first else f"{complement}-{lower}"
        return f"{upper}-{inner}" if upper_first else f"{inner}-{upper}"

    @property
    def cells(self) -> dict[str, tuple[bool, bool]]:
        """Each order, and whether the upper and the lower head come first in it."""
        sides = [(True, True), (False, False), (True, False), (False, True)]
        return {self.order(*side): side for side in sides}

    @property
    def all_orders(self) -> list[str]:
        """Also the two in which the upper head splits the lower one's phrase."""
        upper, lower, complement = (name.lower() for name in self.nodes)
        return [*self.cells, f"{complement}-{upper}-{lower}", f"{lower}-{upper}-{complement}"]

    @property
    def rival(self) -> str:
        """The order with both heads on the other side from the gap's."""
        return self.order(*(not first for first in self.cells[self.gap]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.factors[0][1] != self.factors[1][0] or len({n.lower() for n in self.nodes}) < 3:
            raise ValueError("the first factor's dependent must be the second factor's head.")
        if self.gap not in self.cells:
            raise ValueError(f"`gap` is not an order. {suggest(self.gap, self.cells)}")
        return self


class Language(Schema):
    corpus: list[str] = Field(
        min_length=1, description="Treebanks or stores; or text, with `parser`."
    )
    parser: str | None = Field(
        None, description="spacy:MODEL, stanza:LANGUAGE, udpipe:FILE or command:COMMAND."
    )
    max_shards: int | None = Field(None, ge=1, description="Of each mc4: source.")
    max_sentences: int | None = Field(None, ge=1, description="Stop parsing after this many.")
    unique: bool | None = Field(
        None, description="Count repeats once. On by default for parsed text."
    )
    pattern: dict[str, str] = Field({}, description="Parts to replace or add.")
    loosen: dict[str, str] = Field({}, description="Parts to replace for reordered pairs only.")
    exclude: dict[str, Clauses] = Field({}, description="Exclusions to replace or add.")
    travels: dict[str, Clauses] = {}

    @field_validator("corpus", mode="before")
    @classmethod
    def _allow_one(cls, corpus: Any) -> Any:
        return [corpus] if isinstance(corpus, str) else corpus
