"""A prediction's `expect`, such as `[gap=yes] - [gap=no] > 0`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, UnexpectedInput

from syntaxlab.errors import InputError, quote_advice
from syntaxlab.files import composed

MAX_CHARACTERS = 5000
_MAX_DEPTH = 50
_GRAMMAR = r"""
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product "*" signed -> multiply | product "/" signed -> divide
?signed: atom | "-" atom -> negate
?atom: NUMBER -> number | "[" [test ("," test)*] "]" -> pick | "(" sum ")"
test: _text TEST _text ("|" _text)*
_text: BARE | QUOTED
TEST: "=" | "<>"
NUMBER: /(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/
QUOTED: /"(\\.|[^"\\])*"/ | /'[^']*'/
BARE: /[^\s\[\],|=<>"'“”„]([^\[\],|=<>"]*[^\s\[\],|=<>"])?/
%ignore /\s+/
"""
_QUOTED = r""""(?:\\.|[^"\\])*"|`[^`]*`"""
_ENCLOSED = re.compile(rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]])*+\]")


class Sign(StrEnum):
    MORE = ">"
    LESS = "<"
    SAME = "="
    DIFFERENT = "!="


class Test(NamedTuple):
    column: str
    values: tuple[str, ...]
    is_negated: bool = False


Pick = tuple[Test, ...]
"""A bracket: the rows that pass all these tests."""


@dataclass(frozen=True)
class Sum:
    weights: Mapping[Pick, float]
    constant: float = 0.0

    def times(self, factor: float) -> Sum:
        return Sum({pick: factor * w for pick, w in self.weights.items()}, factor * self.constant)

    def plus(self, other: Sum) -> Sum:
        weights = dict(self.weights)
        for pick, weight in other.weights.items():
            weights[pick] = weights.get(pick, 0) + weight
        return Sum(weights, self.constant + other.constant)

    def minus(self, other: Sum) -> Sum:
        return self.plus(other.times(-1))

    @property
    def tests(self) -> list[Test]:
        return [test for pick in self.weights for test in pick]

    @property
    def pinned(self) -> list[str]:
        """The columns that a bracket holds to one value."""
        return [test.column for test in self.tests if len(test.values) == 1 and not test.is_negated]


class Expectation(NamedTuple):
    left: Sum
    right: Sum

    @property
    def difference(self) -> Sum:
        return self.left.minus(self.right)


def split_at_sign(expect: str) -> tuple[str, Sign, str]:
    if len(expect) > MAX_CHARACTERS:
        raise InputError(f"`expect` is over the limit of {MAX_CHARACTERS:,} characters.")
    outside = _ENCLOSED.sub(lambda found: " " * len(found[0]), expect)
    if "[" in outside or "]" in outside:
        raise InputError(f"{expect!r} has a bracket that is not closed, or not opened.")
    signs = list(re.finditer(r"[<>=!≥≤≠]+", outside))
    if len(signs) != 1 or signs[0][0] not in list(Sign):
        raise InputError(
            f"{expect!r} needs exactly one of >, <, = and !=. Each comparison is a prediction of "
            "its own."
        )
    return expect[: signs[0].start()], Sign(signs[0][0]), expect[signs[0].end() :]


def parse_expectation(expect: str) -> Expectation:
    left, _, right = split_at_sign(composed(expect))
    found = Expectation(parse_sum(left), parse_sum(right))
    if not any(found.difference.weights.values()):
        raise InputError(f"{expect!r} compares nothing. Pick rows in brackets, as in [gap=yes].")
    return found


def parse_sum(text: str) -> Sum:
    if text.count("(") > _MAX_DEPTH:
        raise InputError(f"`expect` is over the limit of {_MAX_DEPTH} parentheses.")
    try:
        tree = _parser().parse(_plain_minus(text))
    except UnexpectedInput as error:
        rest = text[max(error.pos_in_stream or 0, 0) :].strip()
        advice = quote_advice(text) or (
            "A side adds brackets such as [gap=yes, filler=what], and numbers. "
            "A coefficient needs a `formula`."
        )
        raise InputError(f"Cannot read {text.strip()!r} at {rest[:20]!r}. {advice}") from None
    values: dict[int, Any] = {}
    for node in tree.iter_subtrees():  # From the leaves up, so that a long sum needs no recursion.
        parts = [values.get(id(child), child) for child in node.children if child is not None]
        values[id(node)] = _value(node.data, parts, text)
    found: Sum = values[id(tree)]
    return found


def _plain_minus(text: str) -> str:
    """Outside brackets, since a level can be called −wh."""
    return re.sub(rf"({_ENCLOSED.pattern})|−", lambda found: found[1] or "-", text)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="sum", parser="lalr")


def _value(kind: str, parts: list[Any], text: str) -> Sum | Test:
    match kind:
        case "number":
            return Sum({}, float(parts[0]))
        case "test":
            column, sign, *values = parts
            return Test(_unquoted(column), tuple(map(_unquoted, values)), sign == "<>")
        case "pick":
            return Sum({tuple(sorted(parts)): 1.0})
    return _arithmetic(kind, parts[0], parts[-1], text)


def _arithmetic(kind: str, left: Sum, right: Sum, text: str) -> Sum:
    match kind:
        case "negate":
            return left.times(-1)
        case "add":
            return left.plus(right)
        case "subtract":
            return left.minus(right)
        case "multiply" if not left.weights:
            return right.times(left.constant)
        case "multiply" if not right.weights:
            return left.times(right.constant)
        case "divide" if not right.weights and right.constant:
            return left.times(1 / right.constant)
    raise InputError(f"{text.strip()!r} is not linear. A side adds brackets, each times a number.")


def _unquoted(token: Any) -> str:
    if token.type != "QUOTED":
        return str(token)
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] == '"' else str(token[1:-1])


def pick_text(pick: Pick) -> str:
    tests = [
        f"{_spelt(column)}{'<>' if is_negated else '='}{'|'.join(map(_spelt, values))}"
        for column, values, is_negated in pick
    ]
    return f"[{', '.join(tests)}]"


def _spelt(text: str) -> str:
    if re.fullmatch(r"[\w+.-]+( [\w+.-]+)*", text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def bracket(values: Mapping[str, str]) -> str:
    """The text that picks the rows with these values."""
    return pick_text(tuple(Test(name, (value,)) for name, value in values.items()))


def mean_of(values: Mapping[str, str]) -> Sum:
    """What that bracket stands for."""
    return Sum({tuple(sorted(Test(name, (value,)) for name, value in values.items())): 1.0})


def parse_pick(text: str) -> Pick:
    """One bracket, whose own brackets may be left out."""
    bracketed = text if text.lstrip().startswith("[") else f"[{text}]"
    fault = InputError(
        f"A cell is one bracket of = and <>, such as [verb=give, size=1|2], and not {text!r}."
    )
    try:
        total = parse_expectation(f"{bracketed} > 0").left
    except InputError:
        raise fault from None
    if list(total.weights.values()) != [1] or total.constant:
        raise fault
    return next(iter(total.weights))
