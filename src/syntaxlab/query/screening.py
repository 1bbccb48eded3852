"""What a request needs of a sentence's words and tags, before there is any tree. The test is a
weaker request, which the same engine runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from syntaxlab.corpus.bundles import Origin
from syntaxlab.corpus.naming import Corpus
from syntaxlab.corpus.parsers.stages import ScreenError, Stage
from syntaxlab.errors import InputError
from syntaxlab.files import fingerprint
from syntaxlab.query.compiler import Query, compile_request
from syntaxlab.query.engine import ready, run
from syntaxlab.query.features import place_of
from syntaxlab.query.syntax import (
    Binned,
    Block,
    Clause,
    Constant,
    Entry,
    Field,
    Lookup,
    Node,
    Operation,
    Request,
    Split,
    Test,
    all_parts,
    lexicons_of,
)
from syntaxlab.trees.conllu import Block as Text
from syntaxlab.trees.conllu import parse_block

_KNOWN = {
    Stage.WORDS: {"form", "textform"},
    Stage.TAGS: {"form", "textform", "lemma", "upos", "xpos", "feats"},
}
_OF_ITS_PARTS = (Field, Entry, Constant, Operation, Binned, Split, Lookup)
_ORIGIN = [Origin("The parser's output", Corpus(""), 0)]


def weakened(request: Request, stage: Stage) -> Request:
    """It matches, once, every sentence in which the request can come to match. For each node it
    asks only that some word pass the tests that are of that word alone."""
    filters = [(request.pattern, name) for name in request.pattern.nodes]
    for block in request.required:
        filters += [(block, name) for name in dict.fromkeys([*block.nodes, *request.pattern.nodes])]
    blocks = [(name, tuple(_of_node(block, name, stage))) for block, name in filters]
    required = [Block((Node(name, ((),)), *clauses)) for name, clauses in blocks if clauses]
    return Request(Block(), tuple(required), (), request.lexicons)


def _of_node(block: Block, name: str, stage: Stage) -> Iterator[Clause]:
    for clause in block.clauses:
        if isinstance(clause, Test) and _is_decided(clause, name, stage):
            yield clause
        elif isinstance(clause, Node) and clause.name == name:
            alternatives = tuple(
                tuple(chain for chain in own if all(_is_decided(t, name, stage) for t in chain))
                for own in clause.alternatives
            )
            if all(alternatives):
                yield replace(clause, alternatives=alternatives)


def _is_decided(test: Test, name: str, stage: Stage) -> bool:
    if lexicons_of(test) and test.sign != "=":  # Fewer tests of its rows could make that stricter.
        return False
    parts = [part for value in test.values for part in all_parts(value)]
    fields = [part for part in parts if isinstance(part, Field)]
    is_known = all(field.owner == name and _is_known(str(field.name), stage) for field in fields)
    return bool(fields) and is_known and all(isinstance(part, _OF_ITS_PARTS) for part in parts)


def _is_known(feature: str, stage: Stage) -> bool:
    return feature in _KNOWN[stage] or (stage is Stage.TAGS and place_of(feature)[0] == ("feats",))


class RequestScreen:
    """Passes a sentence that any of the requests could match."""

    def __init__(self, requests: Sequence[Request], description: str) -> None:
        self.description = description
        self._queries: dict[Stage, list[Query]] = {}
        identities: dict[str, list[str]] = {}
        earlier: list[str] = []
        for stage in Stage:
            weaker = [weakened(request, stage) for request in requests]
            queries = [compile_request(own, [], False) for own in weaker]
            current = list(map(_identity, queries))
            if current != earlier and all(own.required for own in weaker):
                self._queries[stage] = queries
                identities[stage.value] = current
                earlier = current
        self.identity = fingerprint(identities)

    def __bool__(self) -> bool:
        """Whether it can stop anything."""
        return bool(self._queries)

    def tests(self, stage: Stage) -> bool:
        return stage in self._queries

    def passes(self, stage: Stage, sentences: Sequence[str]) -> list[bool]:
        passed = np.zeros(len(sentences), bool)
        text = Text("\n\n".join(sentences).encode(), _ORIGIN[0].source)
        for query in self._queries[stage] if sentences else []:
            rows = parse_block(text, query.columns)
            try:
                with ready(query, rows, _ORIGIN) as database:
                    passed[run(database, query, "sentence", "").fetchnumpy()["sentence"]] = True
            except InputError as error:
                raise ScreenError(str(error)) from None
        return list(passed.tolist())


def _identity(query: Query) -> str:
    regexes = [(table.regex.pattern, table.regex.flags) for table in query.regex_tables]
    lexicons = {name: cells.to_pydict() for name, cells in query.lexicons.items()}
    return fingerprint(query.matches.text, dict(query.matches.parameters), regexes, lexicons)
