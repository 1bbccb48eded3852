"""A formula's terms, by R's and lme4's algebra."""

from dataclasses import dataclass, field
from typing import NamedTuple

from syntaxlab.errors import InputError
from syntaxlab.stats.formulas.syntax import (
    BRACKETS,
    Call,
    Expression,
    Literal,
    Name,
    is_call,
    parse_expression,
)

MAX_TERMS = 500
Term = tuple[Expression, ...]
"""The variables of a main effect or an interaction."""
_ALGEBRA = (BRACKETS, "+", "-", "*", "/", ":", "^", "%in%")


class Terms(NamedTuple):
    intercept: bool
    products: list[Term]

    @property
    def variables(self) -> list[Expression]:
        return list(dict.fromkeys(variable for term in self.products for variable in term))


class RandomTerm(NamedTuple):
    terms: Terms
    group: Term
    correlated: bool


class Formula(NamedTuple):
    text: str
    response: Expression
    fixed: Terms
    random: list[RandomTerm]
    offsets: list[Expression]

    @property
    def predictors(self) -> list[Expression]:
        slopes = [variable for term in self.random for variable in term.terms.variables]
        return list(dict.fromkeys(self.fixed.variables + slopes))

    @property
    def groups(self) -> list[Expression]:
        return list(dict.fromkeys(variable for term in self.random for variable in term.group))

    @property
    def variables(self) -> list[Expression]:
        return [self.response, *self.predictors, *self.offsets, *self.groups]


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


def parse_formula(text: str) -> Formula:
    whole = parse_expression(text) if text.partition("~")[0].strip() else None
    if not isinstance(whole, Call) or whole.function != "~":
        raise InputError(f"Formula {text!r} needs a response, as in: y ~ x + (1|subject)")
    response, right = whole.arguments
    terms = _terms(right)
    fixed = []
    random = []
    offsets = []
    for term in terms.products:
        if not any(is_call(variable, "|", "||", "offset") for variable in term):
            fixed.append(term)
        elif len(term) > 1:
            raise InputError(
                f"In {text}, a random term or an offset must be added by itself, with +."
            )
        elif is_call(term[0], "offset"):
            offsets.append(term[0])
        else:
            random += _random_terms(term[0], is_bracketed=term[0] != right)
    return Formula(text, response, Terms(terms.intercept, fixed), random, offsets)


def _random_terms(bar: Expression, is_bracketed: bool) -> list[RandomTerm]:
    assert isinstance(bar, Call)
    if not is_bracketed:
        raise InputError("Put each random term in brackets, as in: y ~ x + (1|subject)")
    effects, groups = bar.arguments
    terms = _terms(effects)
    if any(is_call(variable, "|", "||", "offset") for variable in terms.variables):
        raise InputError(f"({bar}) cannot hold another random term, or an offset.")
    if not terms.intercept and not terms.products:
        raise InputError(f"({bar}) has no effect that varies.")
    return [RandomTerm(terms, group, bar.function == "|") for group in _groups(groups)]


def _groups(expression: Expression) -> list[Term]:
    """lme4 calls `a/b` the groups `b:a` and `a`."""
    if isinstance(expression, Call) and expression.function == "/":
        outer, inner = map(_groups, expression.arguments)
        return [*((*group, *outer[0]) for group in inner), *outer]
    if is_call(expression, "+", "-", "*", "^", "|", "||") or isinstance(expression, Literal):
        raise InputError(f"{expression} is no group. Write (1|a) + (1|b), (1|a:b) or (1|a/b).")
    if isinstance(expression, Call) and expression.function == BRACKETS:
        return _groups(expression.arguments[0])
    return _terms(expression).products


@dataclass(frozen=True)
class _Sum:
    products: list[frozenset[Expression]] = field(default_factory=list)
    intercept: bool | None = None
    """None if nothing is said of it."""


def _terms(expression: Expression) -> Terms:
    """Main effects first. An interaction's variables are in the order in which they first occur."""
    found = _expand(expression)
    order = _variables(expression)
    products = [tuple(sorted(term, key=order.index)) for term in found.products]
    return Terms(found.intercept is not False, sorted(products, key=len))


def _variables(expression: Expression) -> list[Expression]:
    if isinstance(expression, Call) and expression.function in _ALGEBRA:
        return [variable for part in expression.arguments for variable in _variables(part)]
    return [expression]


def _expand(expression: Expression) -> _Sum:
    if expression == Name("."):
        raise InputError("A dot for all other columns is not supported. Name them.")
    if isinstance(expression, Literal):
        if expression.value not in (0, 1):
            raise InputError(f"{expression} is no term. For arithmetic, write it inside I().")
        return _Sum([], bool(expression.value))
    if not isinstance(expression, Call) or expression.function not in _ALGEBRA:
        return _Sum([frozenset([expression])])
    if expression.function == "^":
        return _power(*expression.arguments)
    *lefts, right = map(_expand, expression.arguments)
    if expression.function == BRACKETS:
        return right
    return _combine(expression.function, lefts[0] if lefts else _Sum(), right)


def _combine(operator: str, left: _Sum, right: _Sum) -> _Sum:
    if operator == "-":
        intercept = left.intercept if right.intercept is None else not right.intercept
        return _Sum([term for term in left.products if term not in right.products], intercept)
    intercept = left.intercept if right.intercept is None else right.intercept
    crossed = [] if operator == "+" else [a | b for a in left.products for b in right.products]
    match operator:
        case "+":
            products = left.products + right.products
        case ":":
            products = crossed
        case "*":
            products = left.products + right.products + crossed
        case "/":
            products = left.products + [term.union(*left.products) for term in right.products]
        case _:
            products = [term.union(*right.products) for term in left.products]
    products = list(dict.fromkeys(products))
    if len(products) > MAX_TERMS:
        raise InputError(f"The formula is over the limit of {MAX_TERMS} terms.")
    return _Sum(products, intercept)


def _power(base: Expression, exponent: Expression) -> _Sum:
    terms = _expand(base)
    degree = exponent.value if isinstance(exponent, Literal) else None
    if not isinstance(degree, float) or not degree.is_integer() or degree < 1:
        raise InputError(f"The power in {base}^{exponent} must be a whole number.")
    if len(terms.products) == 1:
        raise InputError(
            f"In a formula, {base}^{exponent} is just {base}. Write I({base}^{exponent}) or "
            f"poly({base}, {exponent})."
        )
    powered = terms
    for _ in range(min(int(degree), len(terms.products)) - 1):
        powered = _combine(":", terms, powered)
    return powered
