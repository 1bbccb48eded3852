"""What a study's [counts] may say."""

from pydantic import Field

from syntaxlab.schema import Schema


class Counts(Schema):
    skip: list[str] = Field([], description="Languages that are scored but not counted.")
    labels: list[str] = Field([], description="Label files from `syntaxlab audit`.")
    published: dict[str, dict[str, int]] = Field({}, description="Counts by language and order.")
