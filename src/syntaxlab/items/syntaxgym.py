"""SyntaxGym's prediction formulas, such as `(6;%match%) < (6;%mismatch%)`."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from lark import Lark, UnexpectedInput

from syntaxlab.errors import InputError

MAX_CHARACTERS = 2000
TIE = 1e-4
"""Differences below this are float32 rounding."""
_GRAMMAR = r"""
?logic: comparison | logic /[&|]/ comparison
?comparison: sum | sum /[<>=]/ sum
?sum: atom | sum /[+-]/ atom
?atom: "(" NUMBER ";" CONDITION ")" -> region
     | "(" "*" ";" CONDITION ")"    -> sentence
     | NUMBER                       -> number
     | "-" NUMBER                   -> negative
     | "[" logic "]" | "(" logic ")"
CONDITION: /%[^%]+%/
NUMBER: /\d+(\.\d+)?/
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="logic", parser="lalr")


class Formula:
    def __init__(
        self, formula: str, regions: Sequence[int], conditions: Collection[str], place: object
    ) -> None:
        if len(formula) > MAX_CHARACTERS:
            raise InputError(f"{place}: a prediction is over {MAX_CHARACTERS} characters long.")
        self.formula, self._regions = formula, list(regions)
        try:
            self._tree = _parser().parse(formula)
        except UnexpectedInput as error:
            raise InputError(
                f"{place}: cannot read {formula!r} at column {error.column}."
            ) from None
        if self._tree.data not in ("logic", "comparison"):
            raise InputError(f"{place}: {formula!r} compares nothing.")
        self.conditions = set()
        for node in self._tree.find_pred(lambda node: node.data in ("region", "sentence")):
            *region, condition = map(str, node.children)
            self.conditions.add(condition.strip("%"))
            if condition.strip("%") not in conditions or (
                region and float(region[0]) not in regions
            ):
                raise InputError(f"{place}: the suite has no ({';'.join([*region, condition])}).")

    def outcome(self, surprisals: Mapping[str, Sequence[float]]) -> str:
        """`correct`, `wrong`, or `tie` if it fails only for want of a difference."""
        if self._value(self._tree, surprisals, TIE):
            return "correct"
        return "tie" if self._value(self._tree, surprisals, -TIE) else "wrong"

    def closest(self, surprisals: Mapping[str, Sequence[float]]) -> float:
        """The smallest gap between the two sides of any comparison."""
        sides = (node.children[::2] for node in self._tree.find_data("comparison"))
        values = ([self._value(side, surprisals, 0) for side in pair] for pair in sides)
        return min((abs(a - b) for a, b in values), default=math.inf)

    def _value(self, node: Any, surprisals: Mapping[str, Sequence[float]], margin: float) -> float:
        children: list[Any] = node.children
        match node.data:
            case "number" | "negative":
                return float(children[0]) * (-1 if node.data == "negative" else 1)
            case "sentence":
                return sum(surprisals[children[0].strip("%")])
            case "region":
                return surprisals[children[1].strip("%")][self._regions.index(int(children[0]))]
        a, b = (self._value(child, surprisals, margin) for child in children[::2])
        return {
            "+": a + b,
            "-": a - b,
            "<": b - a > margin,
            ">": a - b > margin,
            "=": math.fabs(a - b) <= 0.001 + 0.00001 * abs(b),
            "&": a and b,
            "|": a or b,
        }[str(children[1])]
