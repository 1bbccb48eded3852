"""Request text into its parts, with errors that give line and column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken
from lark.exceptions import VisitError

from syntaxlab.errors import InputError, Position, quote_advice, suggest
from syntaxlab.files import StrPath, composed, read_text
from syntaxlab.query import calls
from syntaxlab.query.checks import NUMBER, Fault, check_key, check_request
from syntaxlab.query.lexicons import Lexicon, read_lexicons, take_inline
from syntaxlab.query.regexes import from_ocaml, from_pcre
from syntaxlab.query.syntax import (
    GLOBAL,
    META,
    Block,
    Cell,
    Constant,
    Edge,
    Entry,
    Field,
    FieldKey,
    Key,
    LinkKey,
    Node,
    Operation,
    OrderKey,
    Relation,
    Request,
    Test,
    TupleKey,
    Value,
    lexicons_of,
)

MAX_CHARACTERS = 200_000
_unnamed_edges = count()
_SPOKEN = {
    "NAME": "a name",
    "FIELD": "X.feature",
    "SIGN": "a comparison",
    "LABEL": "a label",
    "PLUS_OR_MINUS": "+",
}


def read_request(
    request: StrPath, lexicons: Mapping[str, Any] | None = None, keys: Sequence[str] = ()
) -> Request:
    """From the text of a request, or the name of a file that holds one. `lexicons` are as the
    user gave them, and `keys` those that will be used with the request."""
    text = request_text(request)
    place = "Request" if text is request else str(request)
    return parse_request(text, place, read_lexicons(lexicons, [text, *keys]))


def request_text(request: StrPath) -> str:
    if isinstance(request, str) and "{" in request:
        return request
    if not Path(request).is_file():
        raise InputError(
            f"{str(request)[:80]!r} is neither a file nor a request like: pattern {{ X -[obj]->"
            " Y }"
        )
    return read_text(Path(request))


def parse_request(
    text: str, place: str = "Request", lexicons: Mapping[str, Lexicon] | None = None
) -> Request:
    text, inline = take_inline(_cleaned(text), place)
    if twice := inline.keys() & (lexicons or {}):
        raise InputError(f"{place} has a lexicon {min(twice)} of its own. Rename one of the two.")
    request: Request = _parse(text, "request", place, check_request, {**(lexicons or {}), **inline})
    if not any(request.blocks[1:]) and "{" not in re.sub("%.*", "", text):
        raise InputError(f"{place} is empty. To count sentences, write: pattern {{ }}")
    return request


def parse_key(text: str, request: Request, place: str = "Key") -> Key:
    check = partial(check_key, request=request)
    key: Key = _parse(_cleaned(text), "key", f"{place} {text!r}", check, request.lexicons)
    return key


def within_cells(request: Request, cells: Sequence[tuple[str, str]]) -> Request:
    """Only the matches that a count gives these labels, for these keys."""
    parsed = [Cell(parse_key(key, request), composed(label)) for key, label in cells]
    return replace(request, cells=(*request.cells, *parsed))


def split_cell(text: str) -> tuple[str, str]:
    """`KEY=LABEL`, where the key may have its own = inside brackets."""
    depth = 0
    for found in re.finditer(r'"(?:[^"\\]|\\.)*"|=\s*/(?:[^/\\\n]|\\.)+/|[][{}=]', text):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(found[0], 0)
        if found[0].startswith("=") and not depth:
            return text[: found.start()], text[found.start() + 1 :]
    raise InputError(f"Write a cell as KEY=LABEL, such as V.upos=VERB, and not {text}.")


def _cleaned(text: str) -> str:
    return composed(text.removeprefix("\ufeff").replace("\r\n", "\n"))


def parse_clauses(text: str, request: Request, place: str) -> Block:
    """Clauses about a request's nodes, without their braces."""
    block = parse_key(f"{{{text}\n}}" if "%" in text else f"{{{text}}}", request, place)
    assert isinstance(block, Block)
    return block


@cache
def _parser() -> Lark:
    return Lark.open(
        "grammar.lark", __file__, parser="lalr", start=["request", "key"], propagate_positions=True
    )


def _parse(text: str, start: str, place: str, check: Any, lexicons: Mapping[str, Lexicon]) -> Any:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{place} is over the limit of {MAX_CHARACTERS:,} characters.")
    builder = _Builder(lexicons)
    try:
        tree = _parser().parse(text, start=start)
        _check_separators(tree)
        try:
            parsed = builder.transform(tree)
        except VisitError as error:
            raise error.orig_exc from None
        check(parsed)
    except UnexpectedInput as error:
        cause = quote_advice(text, error.line) or _unexpected(error)
        raise _located(text, place, error, cause) from None
    except Fault as fault:
        raise _located(text, place, fault.at, fault.cause) from None
    except RecursionError:
        raise InputError(f"{place} is nested too deeply.") from None
    return parsed


def _unexpected(error: UnexpectedInput) -> str:
    if not isinstance(error, UnexpectedToken):
        return "this character cannot stand here. Put such a value in double quotes."
    wanted = {
        _SPOKEN.get(name) or (repr(pattern.value) if pattern.type == "str" else name.lower())
        for name in error.accepts - {"$END"}
        for pattern in [_parser().get_terminal(name).pattern]
    }
    found = "the text ends" if error.token.type == "$END" else f"found {str(error.token)!r}"
    choices = " or ".join(sorted(wanted)).replace("section", "pattern or with or without")
    return f"{found} where {choices or 'nothing more'} should be."


def _located(text: str, place: str, at: Any, cause: str) -> InputError:
    line = getattr(at, "line", None) or 1
    column = getattr(at, "column", None) or 1
    skipped = max(0, column - 60)
    shown = text.split("\n")[line - 1].replace("\t", " ")[skipped : skipped + 100]
    excerpt = f"  {shown}\n  {'^':>{column - skipped}}"
    message = f"{place}, line {line}, column {column}: {cause}\n{excerpt}"
    return InputError(message, Position(place, line, column))


def _check_separators(tree: Any) -> None:
    for block in tree.find_pred(lambda t: t.data in ("section", "global_section", "block")):
        for before, after in pairwise(block.children):
            are_clauses = not isinstance(before, Token) and not isinstance(after, Token)
            if are_clauses and before.meta.end_line == after.meta.line:
                raise Fault(after.meta, "a semicolon is missing before this clause.")


def _part_of(token: Token, text: str) -> Token:
    return Token.new_borrow_pos("NAME", text, token)  # Tokens of two types are never equal.


def _owned(tests: Sequence[Test], owner: str) -> tuple[Test, ...]:
    """Tests written inside brackets get their owner once it is known."""
    return tuple(
        replace(t, left=replace(t.left, owner=owner)) for t in tests if isinstance(t.left, Field)
    )


def _block(children: Sequence[Any]) -> Block:
    clauses = [child for child in children if not isinstance(child, Token)]
    return Block(tuple(part for clause in clauses for part in _with_lexicons_apart(clause)))


def _with_lexicons_apart(clause: Any) -> list[Any]:
    """A node's tests against a lexicon become clauses, so that they can share its rows."""
    if not isinstance(clause, Node) or len(clause.alternatives) > 1:
        return [clause]
    [chains] = clause.alternatives
    apart = [chain for chain in chains if len(chain) == 1 and lexicons_of(chain[0])]
    kept = tuple(chain for chain in chains if chain not in apart)
    return [Node(clause.name, (kept,)), *(test for (test,) in apart)]


class _Builder(Transformer[Token, Any]):
    """Names stay tokens, which are strings that know their line and column."""

    def __init__(self, lexicons: Mapping[str, Lexicon]) -> None:
        super().__init__()
        self.lexicons = lexicons

    def request(self, sections: list[tuple[str, Block]]) -> Request:
        def blocks(kind: str) -> tuple[Block, ...]:
            return tuple(block for name, block in sections if name == kind)

        pattern = Block(tuple(c for block in blocks("pattern") for c in block.clauses))
        return Request(pattern, blocks("with"), blocks("without"), self.lexicons)

    def section(self, children: list[Any]) -> tuple[str, Block]:
        return children[0], _block(children)

    def global_section(self, children: list[Any]) -> tuple[str, Block]:
        tests = [test for test in children if isinstance(test, Test)]
        shapes = [t for t in tests if isinstance(t.left, Field) and t.left.name.startswith("is_")]
        metadata = [test for test in tests if test not in shapes]
        return "pattern", Block(_owned(shapes, GLOBAL) + _owned(metadata, META))

    def node(self, children: list[Any]) -> Node:
        name, *alternatives = children
        return Node(name, tuple(tuple(_owned(c, name) for c in chains) for chains in alternatives))

    def feature(self, children: list[Any]) -> Test:
        return self.value_test([Field("", children[0]), *children[1:]])

    def absent_feature(self, children: list[Any]) -> Test:
        return Test(Field("", children[0]), "absent")

    def value_test(self, children: list[Any]) -> Test:
        if len(children) == 1 or children[1:] == ["=", "*"]:
            return Test(children[0], "present")
        left, sign, right = children
        if isinstance(right, Token):
            raise Fault(right, "write =* for a feature that is there, and ! for one that is not.")
        if isinstance(left, Entry) and isinstance(right, tuple):
            is_boolean = self.lexicons[left.lexicon].is_boolean(left.column)
            right = tuple(map(str.lower, right)) if is_boolean else right
        if isinstance(left, Entry) and isinstance(right, Value) and sign == "<>":
            return Test(right, sign, left)
        return Test(left, sign, right)

    def absent_field(self, children: list[Any]) -> Test:
        return Test(children[0], "absent")

    def edge(self, children: list[Any]) -> Edge:
        *named, source, tests, target = children
        if source == target == "*":
            raise Fault(source, "an edge needs a named node at one end at least.")
        if named and "*" in (source, target):
            raise Fault(named[0], "an edge with * cannot have a name.")
        name = named[0] if named else f"#{next(_unnamed_edges)}"
        ends = (None if end == "*" else end for end in (source, target))
        return Edge(name, next(ends), next(ends), _owned(tests, name))

    def labels(self, children: list[Any]) -> list[Test]:
        negated = isinstance(children[0], Token) and children[0].type == "NOT"
        given = children[negated:]
        wanted = given[0] if isinstance(given[0], re.Pattern) else tuple(given)
        return [Test(Field("", "label"), "<>" if negated else "=", wanted)]

    def label(self, children: list[Any]) -> Any:
        return children[0]

    def field(self, children: list[Token]) -> Field | Entry:
        [token] = children
        owner, _, name = token.partition(".")
        if owner not in self.lexicons:
            return Field(_part_of(token, owner), _part_of(token, name))
        lexicon = self.lexicons[owner]
        if name not in lexicon.columns:
            cause = f"lexicon {owner} has no column {name}; its first row must name its columns."
            raise Fault(token, f"{cause} {suggest(name, lexicon.columns)}")
        return Entry(_part_of(token, owner), name, lexicon.is_numeric(name))

    def call(self, children: list[Any]) -> Value:
        return calls.call(children[0], children[1:], self.lexicons)

    def with_options(self, children: list[Any]) -> Value:
        return calls.with_options(children[0], children[1:])

    def arithmetic(self, children: list[Any]) -> Operation:
        left, sign, right = children
        return Operation(_part_of(sign, sign.replace("−", "-")), (left, right))

    def constant(self, children: list[Token]) -> Constant:
        if not re.fullmatch(NUMBER, children[0]):
            raise Fault(children[0], "a number, X.feature or a function should be here.")
        return Constant(str(children[0]))

    def relation(self, children: list[Token]) -> Relation:
        left, sign, right = children
        if sign in (">", ">>"):
            return Relation(right, _part_of(sign, sign.replace(">", "<")), left)
        return Relation(left, sign, right)

    def field_key(self, children: list[Any]) -> FieldKey:
        first, *others = children
        if isinstance(first, Entry):
            raise Fault(first.lexicon, "/ is for a node's features, not a lexicon's columns.")
        return FieldKey((first, *(Field(first.owner, name) for name in others)))

    def tuple_key(self, children: list[Any]) -> TupleKey:
        return TupleKey(tuple(children))

    def order_key(self, children: list[Token]) -> OrderKey:
        return OrderKey(tuple(children))

    def link_key(self, children: list[Token]) -> LinkKey:
        return LinkKey(children[0], children[2], children[1] == "<->")

    def block(self, children: list[Any]) -> Block:
        return _block(children)

    def STRING(self, token: Token) -> str:
        return re.sub(r'\\(["\\])', r"\1", token[1:-1])

    def REGEX(self, token: Token) -> re.Pattern[str]:
        try:
            return from_ocaml(token[3:-1]) if token.type == "REGEX" else from_pcre(token)
        except (re.error, RecursionError, OverflowError) as error:
            raise Fault(token, f"this regular expression cannot be used: {error}.") from None

    PCRE = REGEX
    features = fallback = values = option = label_features = any_label = staticmethod(tuple)
