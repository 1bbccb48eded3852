"""The request for some plain words, as the corpus divides them."""

import json
import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from syntaxlab.errors import InputError
from syntaxlab.files import composed
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request
from syntaxlab.trees.scripts import is_unspaced
from syntaxlab.trees.sentence import split_words

MAX_CHARACTERS = 100
_LONGEST_WORD = 12


def request_for(text: str, searcher: Searcher) -> str:
    """The words in a row, each as a form or as a lemma."""
    typed = split_words(composed(text)).words
    if not typed or len(text) > MAX_CHARACTERS:
        raise InputError(f"Type a word or a few, of up to {MAX_CHARACTERS} characters.")
    words = [word for piece in typed for word in _divided(piece, searcher)]
    spellings = [spelling for word in words for spelling in _spellings(word)]
    fused = _frequencies(searcher, "textform", spellings, "; W.textform <> W.form")
    names = ["W"] if len(words) == 1 else [f"W{n}" for n in range(1, len(words) + 1)]
    is_fused = [any(each in fused for each in _spellings(word)) for word in words]
    clauses = [
        f"{name} [{'textform' if own else 'form'}={_any_of(_spellings(word))}]"
        f"|[lemma={_any_of([word])}]"
        for name, word, own in zip(names, words, is_fused, strict=True)
    ]
    filters = []
    for (left, right), own in zip(pairwise(names), is_fused, strict=False):
        clauses.append(f"{left} << {right}" if own else f"{left} < {right}")
        if own:  # The token's other words come between.
            filters.append(f'without {{ X [textform<>"_"]; {left} << X; X << {right} }}')
    pattern = "pattern {\n" + "".join(f"  {clause};\n" for clause in clauses) + "}"
    return "\n".join([pattern, *filters])


def _spellings(word: str) -> list[str]:
    return list(dict.fromkeys([word, word.lower(), word.capitalize()]))


def _any_of(values: Iterable[str]) -> str:
    return "|".join(json.dumps(value, ensure_ascii=False) for value in values)


def _frequencies(
    searcher: Searcher, feature: str, values: Iterable[str], more: str = ""
) -> dict[str, int]:
    request = parse_request(f"pattern {{ W [{feature}={_any_of(values)}]{more} }}")
    cells = searcher.count(request, [parse_key(f"W.{feature}", request)])
    return {value: number for (value,), number in cells.items()}


def _divided(piece: str, searcher: Searcher) -> list[str]:
    """In a script without spaces: into the corpus's own words, if that can be done."""
    if len(piece) < 2 or not any(map(is_unspaced, piece)):
        return [piece]
    parts = {
        piece[start : start + size]
        for start in range(len(piece))
        for size in range(1, _LONGEST_WORD + 1)
    }
    if _frequencies(searcher, "lemma", [piece]):
        return [piece]
    return _fewest_words(piece, _frequencies(searcher, "form", sorted(parts))) or [piece]


def _fewest_words(piece: str, known: Mapping[str, int]) -> list[str] | None:
    """Among equally few, the commonest."""
    best: dict[int, list[str]] = {0: []}
    for end in range(1, len(piece) + 1):
        ways = [[*best[start], piece[start:end]] for start in best if piece[start:end] in known]
        if ways:
            best[end] = min(ways, key=lambda way: (len(way), -math.prod(known[w] for w in way)))
    return best.get(len(piece))
