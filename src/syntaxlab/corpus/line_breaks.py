"""Telling a line break that ends a paragraph or a heading from one that only wraps a sentence.

Parsers take a single break for a space, and a blank line for the end of a sentence.
"""

import re
from itertools import pairwise

_WRAPPED_WIDTH = range(40, 201)
_USUAL_WIDTH = 120


def parted(text: str, is_from_the_web: bool) -> str:
    """A record's text, with a blank line for each break that does not wrap."""
    paragraphs: list[str] = []
    for paragraph in re.split(r"\n\s*\n", "\n".join(text.splitlines())):
        lines = [line.strip() for line in paragraph.split("\n") if line.strip()]
        paragraphs += ["\n".join(lines)] if _is_wrapped(lines, is_from_the_web) else lines
    return "\n\n".join(paragraphs)


def joined(lines: list[str]) -> str:
    """A paragraph of plain text, which is taken to be wrapped unless its lines are too long."""
    is_unwrapped = max(map(len, lines)) > _USUAL_WIDTH and not _is_wrapped(lines, False)
    return ("\n\n" if is_unwrapped else "\n").join(lines)


def _is_wrapped(lines: list[str], needs_lower_case: bool) -> bool:
    """Whether a third of the breaks or more fall inside a sentence."""

    def is_inside(line: str, following: str) -> bool:
        if len(line) not in _WRAPPED_WIDTH or not (line[-1].isalnum() or line[-1] in ",;-"):
            return False
        is_uncased = not needs_lower_case and not following[0].isupper()
        return following[0].islower() or (is_uncased and len(line) <= _USUAL_WIDTH)

    inside = sum(is_inside(*pair) for pair in pairwise(lines))
    return inside > 0 and inside >= (len(lines) - 1) / 3
