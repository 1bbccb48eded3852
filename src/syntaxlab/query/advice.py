"""Warnings about terms that a corpus never has, which would silently match nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from syntaxlab.corpus.bundles import Bundle
from syntaxlab.errors import suggest
from syntaxlab.query.engine import opened
from syntaxlab.query.features import FEATS_ONLY, MISC_ONLY, place_of
from syntaxlab.query.sql import ROWS, Sql, sql
from syntaxlab.query.syntax import (
    CORPUS,
    EDGE_FIELDS,
    GLOBAL,
    META,
    Block,
    Clause,
    Edge,
    Field,
    Key,
    Node,
    Request,
    Test,
)
from syntaxlab.query.values import Values
from syntaxlab.trees.schemes import SUD_ONLY, UD_ONLY, main_type, scheme_of

_COLUMN_FEATURES = {"form", "lemma", "upos", "xpos", "textform", "wordform", "__id__"}
_COLUMN_FEATURES |= {"deprel", "feats", "position"}
_OPEN_CLASSES = _COLUMN_FEATURES - {"upos", "xpos", "deprel", "feats"}
_FEATURE = "feature"
_METADATA = "metadata key"
_COLUMN = "column"
_NEEDS_ENHANCED = "Enhanced edges need --enhanced, and a corpus with a DEPS column."
Kind = tuple[str, str]
"""What a term is: ("edge", "label"), ("node", "Case"), or ("name", one of the three above)."""
Term = str | re.Pattern[str]


def absent_terms(
    request: Request,
    keys: Sequence[Key],
    bundles: Iterable[Bundle],
    enhanced: bool,
    has_matches: bool,
    *,
    brief: bool = False,
) -> list[str]:
    """Reads only as much of the corpus as it takes to meet every term. `brief` leaves out the
    remedies, which take the term for a slip."""
    terms = _terms(request, keys)
    proven = _terms(_necessary_part(request), []) if has_matches else {}
    missing = {kind: rest for kind in terms if (rest := terms[kind] - proven.get(kind, set()))}
    if not missing:
        return []
    seen = defaultdict[Kind, set[str]](set)
    for bundle in bundles:
        for kind, found in _vocabularies(bundle, missing, enhanced).items():
            seen[kind] |= found
        missing = {kind: rest for kind in missing if (rest := _unmet(missing[kind], seen[kind]))}
        if not missing:
            break
    return [
        _lack(kind, term, seen[kind]) if brief else _message(kind, term, seen[kind])
        for kind in missing
        if kind[0] != "node" or kind[1] not in missing.get(("name", _FEATURE), ())
        for term in sorted(missing[kind], key=str)
    ]


def _unmet(terms: set[Term], seen: set[str]) -> set[Term]:
    def is_met(term: Term) -> bool:
        return term in seen if isinstance(term, str) else any(map(term.fullmatch, seen))

    return {term for term in terms if not is_met(term)}


def _necessary_part(request: Request) -> Request:
    """The tests that have no alternatives: a match shows that their terms occur."""

    def single(tests: Iterable[Test]) -> tuple[Test, ...]:
        return tuple(test for test in tests if test.sign == "=" and len(values_of(test)) == 1)

    clauses: list[Clause] = []
    for clause in request.pattern.clauses:
        if isinstance(clause, Edge):
            clauses.append(replace(clause, tests=single(clause.tests)))
        elif isinstance(clause, Node) and len(clause.alternatives) == 1:
            clauses += single(chain[0] for chain in clause.alternatives[0] if len(chain) == 1)
    return Request(Block(tuple(clauses)), (), ())


def values_of(test: Test) -> list[Term]:
    """The values or the regex that a test of equality names."""
    if test.sign not in ("=", "<>"):
        return []
    if isinstance(test.right, re.Pattern):
        return [test.right]
    return list(map(str, test.right)) if isinstance(test.right, tuple) else []


def _terms(request: Request, keys: Sequence[Key]) -> dict[Kind, set[Term]]:
    terms = defaultdict[Kind, set[Term]](set)
    parts = request.parts(keys)
    blocks = [part for part in parts if isinstance(part, Block)]
    edges = {c.name for block in blocks for c in block.clauses if isinstance(c, Edge)}
    nodes = {name for block in blocks for name in block.nodes}
    tests = [test for block in blocks for test in block.tests]
    tested = [id(test.left) for test in tests]
    tests += [
        Test(part, "present")
        for part in parts
        if isinstance(part, Field) and id(part) not in tested
    ]
    for test in tests:
        field = test.left
        if isinstance(field, Field) and field.owner not in {GLOBAL, CORPUS} - nodes - edges:
            is_edge = field.owner in edges and field.name in EDGE_FIELDS
            for kind, wanted in _field_terms(field, test, is_edge).items():
                terms[kind].update(wanted)
    return {kind: wanted for kind, wanted in terms.items() if wanted}


def _field_terms(field: Field, test: Test, is_edge: bool) -> dict[Kind, Sequence[Term]]:
    name = str(field.name)
    if field.owner == META:
        return {("name", _METADATA): [name]}
    if is_edge and name == "enhanced":
        return {} if test.sign == "absent" else {("edge", name): ["yes"]}
    if is_edge:
        return {("edge", name): values_of(test)} if name in EDGE_FIELDS[:4] else {}
    if name in _OPEN_CLASSES:
        return {("name", _COLUMN): [name]} if name == "lemma" else {}
    names = [] if name in _COLUMN_FEATURES else [name]
    return {("name", _FEATURE): names, ("node", name): values_of(test)}


def _vocabularies(bundle: Bundle, kinds: Iterable[Kind], enhanced: bool) -> dict[Kind, set[str]]:
    """The terms of each kind that one part of the corpus has."""
    values = Values(enhanced)
    queries = {kind: _vocabulary(kind, values) for kind in kinds}
    vocabularies = {}
    with opened(bundle, values.columns) as database:
        for kind, query in queries.items():
            rows = database.execute(values.preamble() + query.text, query.parameters).fetchall()
            found = {term for (term,) in rows if term}
            vocabularies[kind] = _feature_names(found) if kind == ("name", _FEATURE) else found
    return vocabularies


def _vocabulary(kind: Kind, values: Values) -> Sql:
    owner, name = kind
    if owner == "edge":
        return values.distinct_label_parts(name)
    if owner == "node":
        return values.distinct_features(name)
    if name == _COLUMN:
        lemma = values.column(ROWS, "lemma")
        return sql("SELECT 'lemma' FROM {} WHERE {} <> '_' LIMIT 1", ROWS, lemma)
    if name == _METADATA:
        comments = values.column(ROWS, "comments")
        keys = sql(r"regexp_extract_all({}, '(?m)^#\s*([^=\n]*?)\s*=', 1)", comments)
        return sql("SELECT DISTINCT unnest({}) FROM {}", keys, ROWS)
    listing = "SELECT '{}' AS prefix, {} AS entries FROM {}"
    feats = sql(listing, Sql(FEATS_ONLY), values.column(ROWS, "feats"), ROWS)
    misc = sql(listing, Sql(MISC_ONLY), values.column(ROWS, "misc"), ROWS)
    names = Sql(r"unnest(regexp_extract_all(entries, '(?:^|\|)([^=|]+)=', 1))")
    spelt = sql("replace(replace({}, '[', '__'), ']', '')", names)
    return sql("SELECT DISTINCT prefix || {} FROM ({} UNION {})", spelt, feats, misc)


def _feature_names(prefixed: set[str]) -> set[str]:
    """Each name with its column's prefix, and without it too where that finds it."""
    names = set(prefixed)
    for [column], bare in map(place_of, prefixed):
        if column in place_of(bare)[0]:
            names.add(bare)
    return names


def _lack(kind: Kind, term: Term, seen: set[str]) -> str:
    owner, name = kind
    written = term if isinstance(term, str) else f"/{term.pattern}/"
    if owner == "edge" and name in ("label", "1"):
        return f"It has no relation {written}. {_with_subtypes(written, seen)}".strip()
    if owner == "name":
        return f"It has no {name} {written}."
    return f"It never has {name}={written}."


def _message(kind: Kind, term: Term, seen: set[str]) -> str:
    owner, name = kind
    if kind == ("edge", "enhanced"):
        return f"The corpus has no enhanced edge. {_NEEDS_ENHANCED}"
    if not isinstance(term, str):
        remedy = _NEEDS_ENHANCED if owner == "edge" and "E:" in term.pattern else ""
        return f"No {name} in the corpus matches the whole of /{term.pattern}/. {remedy}".strip()
    if owner == "name":
        return _name_message(name, term, seen)
    if owner == "node" or name in ("2", "deep"):
        return f"The corpus never has {name}={term}. {suggest(term, seen)}"
    scheme = scheme_of(label.removeprefix("E:") for label in seen)
    if term.startswith("E:") and not any(label.startswith("E:") for label in seen):
        remedy = _NEEDS_ENHANCED
    elif scheme == "sud" and main_type(term) in UD_ONLY:
        remedy = "That is a UD label, and this corpus is SUD."
    elif scheme == "ud" and (main_type(term) in SUD_ONLY or "@" in term):
        remedy = "That is a SUD label, and this corpus is UD. Add --to sud to convert it."
    else:
        remedy = _with_subtypes(term, seen) or suggest(term, seen)
    return f"The corpus has no label {term!r}. {remedy}"


def _with_subtypes(term: str, labels: set[str]) -> str:
    if subtyped := sorted(label for label in labels if label.startswith(f"{term}:")):
        return f"To take in {subtyped[0]}, write 1={term}."
    ending = sorted(label for label in labels if label.endswith(f":{term}"))
    return f"Did you mean {ending[0]!r}?" if ending else ""


def _name_message(kind: str, name: str, seen: set[str]) -> str:
    if kind == _COLUMN:
        return "The corpus has no lemmas. Use form."
    if (kind, name) == (_METADATA, "words"):
        return "For the sentence's length, write global.words in the pattern."
    if MISC_ONLY + name in seen:
        return f"The corpus has {name} only in MISC. To mean that, write {MISC_ONLY}{name}."
    known = {known for known in seen if not known.startswith((FEATS_ONLY, MISC_ONLY))}
    known |= _COLUMN_FEATURES if kind == _FEATURE else set()
    return f"The corpus has no {kind} {name!r}. {suggest(name, known)}"
