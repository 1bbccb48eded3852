"""What the page says of its search."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from syntaxlab.corpus.naming import read_catalogue
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request, within_cells
from syntaxlab.query.syntax import Key, Request
from syntaxlab.schema import Schema
from syntaxlab.web.workspace import Workspace

EVERY_SENTENCE = "pattern { }"
MAX_KEYS = 8


class Chosen(Schema):
    corpora: list[str] = []
    to: Literal["sud"] | None = None
    enhanced: bool = False
    unique: bool = False

    def checked_corpora(self, workspace: Workspace) -> list[str]:
        if not self.corpora:
            raise InputError("Choose a corpus first.")
        for name in self.corpora:
            workspace.check(name)
        return self.corpora

    def searcher(self, workspace: Workspace) -> Searcher:
        corpora = self.checked_corpora(workspace)
        catalogue = read_catalogue(workspace.catalogue)
        return Searcher(
            corpora, self.to, self.enhanced, self.unique, catalogue=catalogue, index_all=True
        )


def version_of(searcher: Searcher) -> str:
    """Changes with any corpus, since a shard's name holds its checksum."""
    return fingerprint([(str(member.part), member.corpus) for member in searcher.members])


class Search(Chosen):
    request: str = ""
    keys: list[str] = Field([], max_length=MAX_KEYS)
    cell: dict[str, str] = {}
    seed: int = Field(0, ge=0, lt=1 << 31)

    @cached_property
    def _read(self) -> tuple[str, Request]:
        text = self.request if self.request.strip() else EVERY_SENTENCE
        request = parse_request(text)
        if "{" not in text:
            raise InputError("A request starts like this: pattern { X [upos=VERB] }")
        return text, request

    @property
    def text(self) -> str:
        """Checked, so that no library call can take it for a file's name."""
        text, _ = self._read
        return text

    def parsed(self) -> Request:
        return within_cells(self.whole(), list(self.cell.items()))

    def parsed_keys(self) -> list[Key]:
        request = self.whole()
        keys = []
        for text in self.keys:
            try:
                keys.append(parse_key(text, request))
            except InputError as error:
                cause = str(error).partition(": ")[2].partition("\n")[0].partition(" Declare")[0]
                message = f"The key {text} cannot be used: {cause} Remove it under “Cluster by”."
                raise InputError(message) from None
        return keys

    def whole(self) -> Request:
        """Without its cell."""
        _, request = self._read
        return request
