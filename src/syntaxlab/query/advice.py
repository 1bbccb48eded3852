"""Warnings about labels and features that a corpus never has, which would silently match
nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from syntaxlab.errors import suggest
from syntaxlab.query.engine import Work, opened
from syntaxlab.query.syntax import (
    EDGE_FIELDS,
    GLOBAL,
    META,
    Block,
    Clause,
    Edge,
    Field,
    FieldKey,
    Key,
    Node,
    Request,
    Test,
    TupleKey,
)
from syntaxlab.query.values import Values, used_parameters
from syntaxlab.trees.schemes import SUD_ONLY, UD_ONLY, main_type, scheme_of

_COLUMN_FEATURES = {"form", "lemma", "upos", "xpos", "textform", "wordform", "__id__"}
_OPEN_CLASSES = _COLUMN_FEATURES - {"upos", "xpos"}
_FEATURE, _METADATA = "feature", "metadata key"
Kind = tuple[str, str]
"""What a term is: ("edge", "label"), ("node", "Case"), or ("name", one of the two above)."""


def absent_terms(
    request: Request, keys: Sequence[Key], works: Iterable[Work], enhanced: bool, has_matches: bool
) -> list[str]:
    """Reads only as much of the corpus as it takes to meet every term."""
    seen, terms = defaultdict[Kind, set[str]](set), _terms(request, keys)
    proven = _terms(_necessary_part(request), []) if has_matches else {}
    missing = {kind: rest for kind in terms if (rest := terms[kind] - proven.get(kind, set()))}
    for work in works if missing else ():
        sql = Values(enhanced)
        sql.relation("nodes")
        queries = {kind: _vocabulary(kind, sql) for kind in missing}
        with opened(work, sql.columns) as database:
            for kind, query in queries.items():
                used = used_parameters(query, sql.parameters)
                values = database.execute(sql.preamble() + query, used).fetchall()
                seen[kind].update(value for (value,) in values if value)
        missing = {kind: rest for kind in missing if (rest := missing[kind] - seen[kind])}
        if not missing:
            break
    return [
        _message(kind, term, seen[kind])
        for kind in missing
        if kind[0] != "node" or kind[1] not in missing.get(("name", _FEATURE), ())
        for term in sorted(missing[kind])
    ]


def _necessary_part(request: Request) -> Request:
    """The tests that have no alternatives: a match shows that their terms occur."""

    def single(tests: Iterable[Test]) -> tuple[Test, ...]:
        return tuple(
            t for t in tests if t.sign == "=" and isinstance(t.right, tuple) and len(t.right) == 1
        )

    clauses: list[Clause] = []
    for clause in request.pattern.clauses:
        if isinstance(clause, Edge):
            clauses.append(replace(clause, tests=single(clause.tests)))
        elif isinstance(clause, Node) and len(clause.alternatives) == 1:
            clauses += single(chain[0] for chain in clause.alternatives[0] if len(chain) == 1)
    return Request(Block(tuple(clauses)), (), ())


def _terms(request: Request, keys: Sequence[Key]) -> dict[Kind, set[str]]:
    terms = defaultdict[Kind, set[str]](set)
    parts = [part for key in keys for part in (key.parts if isinstance(key, TupleKey) else [key])]
    fields = [field for part in parts if isinstance(part, FieldKey) for field in part.fields]
    blocks = [*request.blocks, *(part for part in parts if isinstance(part, Block))]
    for block in [*blocks, Block(tuple(Test(field, "present") for field in fields))]:
        edges = {c.name for c in request.pattern.clauses + block.clauses if isinstance(c, Edge)}
        for test in block.tests:
            listed = (
                test.right if isinstance(test.right, tuple) and test.sign in ("=", "<>") else ()
            )
            for field in (test.left, test.right):
                if not isinstance(field, Field) or field.owner == GLOBAL:
                    continue
                if field.owner == META:
                    terms["name", _METADATA].add(str(field.name))
                elif field.owner in edges:
                    if field.name in EDGE_FIELDS[:4]:
                        terms["edge", str(field.name)].update(map(str, listed))
                elif field.name not in _OPEN_CLASSES:
                    terms["name", _FEATURE].update({str(field.name)} - _COLUMN_FEATURES)
                    terms["node", str(field.name)].update(map(str, listed))
    return {kind: wanted for kind, wanted in terms.items() if wanted}


def _vocabulary(kind: Kind, sql: Values) -> str:
    owner, name = kind
    if owner == "edge":
        labels = f"(SELECT DISTINCT label FROM {sql.relation('edges')})"
        return f"SELECT DISTINCT {sql.label_part('label', name)} FROM {labels}"
    if owner == "node":
        return f"SELECT DISTINCT {sql.feature('n', name)} FROM nodes n"
    if name == _METADATA:
        keys = (
            rf"regexp_extract_all({sql.column('rows', 'comments')}, '(?m)^#\s*([^=\n]*?)\s*=', 1)"
        )
        return f"SELECT DISTINCT unnest({keys}) FROM rows"
    lists = " UNION ".join(f"SELECT {sql.column('rows', c)} FROM rows" for c in ("feats", "misc"))
    names = r"unnest(regexp_extract_all(feats, '(?:^|\|)([^=|]+)=', 1))"
    return f"SELECT DISTINCT replace(replace({names}, '[', '__'), ']', '') FROM ({lists})"


def _message(kind: Kind, term: str, seen: set[str]) -> str:
    owner, name = kind
    if owner == "name":
        known = seen | (_COLUMN_FEATURES if name == _FEATURE else set())
        return f"The corpus has no {name} {term!r}. {suggest(term, known)}"
    if owner == "node" or name in ("2", "deep"):
        return f"The corpus never has {name}={term}. {suggest(term, seen)}"
    scheme = scheme_of(label.removeprefix("E:") for label in seen)
    if term.startswith("E:") and not any(label.startswith("E:") for label in seen):
        remedy = "Enhanced edges need --enhanced, and a corpus with a DEPS column."
    elif scheme == "sud" and main_type(term) in UD_ONLY:
        remedy = "That is a UD label, and this corpus is SUD."
    elif scheme == "ud" and (main_type(term) in SUD_ONLY or "@" in term):
        remedy = "That is a SUD label, and this corpus is UD. Add --to sud to convert it."
    else:
        remedy = suggest(term, seen)
    return f"The corpus has no label {term!r}. {remedy}"
