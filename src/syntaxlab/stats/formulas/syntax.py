"""R's expressions: parsed, never run as code, and spelt as R spells them."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from syntaxlab.errors import InputError, quote_advice
from syntaxlab.files import composed

MAX_CHARACTERS = 5000
MAX_DEPTH = 200
_GRAMMAR = r"""
?formula: either | either TILDE either -> binary
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: special | product TIMES special -> binary
?special: pair | special SPECIAL pair -> binary
?pair: signed | pair COLON signed -> binary
?signed: power | (PLUS | MINUS) signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NAME -> name
     | NUMBER -> number
     | STRING -> string
     | "(" either ")" -> brackets
     | NAME "(" (argument ("," argument)*)? ")" -> call
?argument: either | NAME "=" either -> keyword

TILDE: "~"
OR: "||" | "|"
AND: "&"
NOT: /!(?!=)/
COMPARE.2: /[<>]=?|[=!]=/
PLUS: "+"
MINUS: "-"
TIMES: /\*(?!\*)|\//
SPECIAL: /%[^%\s]*%/
COLON: ":"
POWER: "^" | "**"
NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
NAME: /`[^`]+`|(?!\d)[^\s`~|&!<>=+\-*\/%:^(),"'“”„‘’$@#;\[\]{}\\]+/
STRING: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""
_TIGHT = ("/", "^", ":", "%%", "%/%")
_CONSTANTS = {"TRUE": True, "FALSE": False}
BRACKETS = "("


@dataclass(frozen=True)
class Name:
    name: str

    def __str__(self) -> str:
        return (
            f"`{self.name}`" if re.search(r"^[\d_]|[^\w.\x80-\U0010ffff]", self.name) else self.name
        )


@dataclass(frozen=True)
class Literal:
    value: float | str | bool

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).upper()
        return f'"{self.value}"' if isinstance(self.value, str) else spelt_number(self.value)


@dataclass(frozen=True)
class Call:
    """Of a function, an operator, or brackets."""

    function: str
    arguments: tuple[Expression, ...]
    keywords: tuple[tuple[str, Expression], ...] = ()

    def __str__(self) -> str:
        parts = [*map(str, self.arguments), *(f"{k} = {value}" for k, value in self.keywords)]
        if self.function == BRACKETS:
            return f"({parts[0]})"
        if not self.is_operator:
            return f"{self.function}({', '.join(parts)})"
        if len(parts) == 1:
            return self.function + parts[0]
        return (self.function if self.function in _TIGHT else f" {self.function} ").join(parts)

    @property
    def is_operator(self) -> bool:
        return self.function[0] in "~|&!<>=+-*/%:^("

    @property
    def parts(self) -> list[Expression]:
        return [*self.arguments, *(value for _, value in self.keywords)]


Expression = Name | Literal | Call


def spelt_number(value: float) -> str:
    """R writes whichever of 100000 and 1e+05 is shorter."""
    plain = f"{value:.15g}"
    digits, _, exponent = f"{value:.14e}".partition("e")
    scientific = f"{digits.rstrip('0').rstrip('.')}e{exponent}"
    return scientific if exponent and len(scientific) < len(plain) else plain


def is_call(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, Call) and expression.function in functions


def parse_expression(text: str) -> Expression:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula is over the limit of {MAX_CHARACTERS:,} characters.")
    text = " ".join(composed(text).splitlines())
    try:
        parsed: Any = _parser().parse(text)
    except UnexpectedInput as error:
        is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
        found = "it ends too soon" if is_cut_short else f"see column {error.column}"
        raise InputError(f"Cannot read {text!r}: {quote_advice(text) or found + '.'}") from None
    _check_depth(parsed)
    expression: Expression = parsed
    return expression


def _check_depth(expression: Expression) -> None:
    level = [expression]
    for _ in range(MAX_DEPTH):
        level = [part for each in level if isinstance(each, Call) for part in each.parts]
    if level:
        raise InputError(f"The formula is over the limit of {MAX_DEPTH} nested terms.")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr", transformer=_Builder())


class _Builder(Transformer[Token, Any]):
    def binary(self, children: list[Any]) -> Call:
        left, operator, right = children
        return Call(str(operator).replace("**", "^"), (left, right))

    def unary(self, children: list[Any]) -> Call:
        return Call(str(children[0]), (children[1],))

    def brackets(self, children: list[Any]) -> Call:
        return Call(BRACKETS, tuple(children))

    def call(self, children: list[Any]) -> Call:
        function, *given = children
        keywords = tuple(part for part in given if isinstance(part, tuple))
        return Call(str(function), tuple(p for p in given if not isinstance(p, tuple)), keywords)

    def keyword(self, children: list[Any]) -> tuple[str, Expression]:
        return str(children[0]), children[1]

    def name(self, children: list[Token]) -> Expression:
        [name] = children
        return Literal(_CONSTANTS[name]) if name in _CONSTANTS else Name(name.strip("`"))

    def number(self, children: list[Token]) -> Literal:
        return Literal(float(children[0].removesuffix("L")))

    def string(self, children: list[Token]) -> Literal:
        return Literal(children[0][1:-1])
