"""The request for some plain words, as the corpus divides and spells them."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from syntaxlab.errors import InputError
from syntaxlab.files import composed
from syntaxlab.query.finding import Finding, Selection
from syntaxlab.query.found import Match
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request
from syntaxlab.trees.sentence import split_words

MAX_CHARACTERS = 100
_MATCHES_READ = 200
# Turkish and its neighbours pair these otherwise than Python does.
_OTHER_CASE = {"i": "İ", "İ": "i", "ı": "I", "I": "ı"}


def request_for(text: str, searcher: Searcher) -> str:
    """The words in a row, each as a form or as a lemma."""
    if not text.split() or len(text) > MAX_CHARACTERS:
        raise InputError(f"Type a word or a few, of up to {MAX_CHARACTERS} characters.")
    words = [word for piece in composed(text).split() for word in _divided(piece, searcher)]
    spellings = [spelling for word in words for spelling in _spellings(word)]
    fused = _attested(searcher, "textform", spellings, "W.textform <> W.form")
    attested = fused | _attested(searcher, "form", spellings)
    names = ["W"] if len(words) == 1 else [f"W{n}" for n in range(1, len(words) + 1)]
    is_fused = [not fused.isdisjoint(_spellings(word)) for word in words]
    clauses = []
    for name, word, own in zip(names, words, is_fused, strict=True):
        forms = _any_of(each for each in _spellings(word) if each in {*attested, word})
        clauses.append(
            f"{name} [{'textform' if own else 'form'}={forms}]|[lemma={_any_of([word])}]"
        )
    filters = []
    for (left, right), own in zip(pairwise(names), is_fused, strict=False):
        clauses.append(f"{left} << {right}" if own else f"{left} < {right}")
        if own:  # The token's other words come between.
            filters.append(f'without {{ X [textform<>"_"]; {left} << X; X << {right} }}')
    pattern = "pattern {\n" + "".join(f"  {clause};\n" for clause in clauses) + "}"
    return "\n".join([pattern, *filters])


def _spellings(word: str) -> list[str]:
    turkish = _OTHER_CASE.get(word[0], word[0]) + word[1:]
    return list(dict.fromkeys([word, word.lower(), word.capitalize(), word.upper(), turkish]))


def _any_of(values: Iterable[str]) -> str:
    return "|".join(json.dumps(value, ensure_ascii=False) for value in values)


def _attested(searcher: Searcher, feature: str, values: Iterable[str], more: str = "") -> set[str]:
    request = parse_request(f"pattern {{ W [{feature}={_any_of(values)}]; {more} }}")
    return {value for (value,) in searcher.count(request, [parse_key(f"W.{feature}", request)])}


def _divided(piece: str, searcher: Searcher) -> list[str]:
    """What is written without a space may be several words: with clitics, or in Japanese."""
    features = ("form", "lemma", "textform")
    if len(piece) == 1 or any(_attested(searcher, own, _spellings(piece)) for own in features):
        return [piece]
    starts = _any_of(piece[:size] for size in range(1, len(piece)))
    written = re.escape(piece).replace("/", r"\/")
    request = parse_request(f"pattern {{ W [form={starts}]; meta.text = /.*{written}.*/ }}")
    matches = Finding(searcher, request, selection=Selection(_MATCHES_READ)).matches()
    ways = Counter(filter(None, (_words_from(match, piece) for match in matches)))
    return list(ways.most_common(1)[0][0]) if ways else split_words(piece).words


def _words_from(match: Match, piece: str) -> tuple[str, ...]:
    """Those that spell the piece from the matched word on, if they do."""
    forms = [word.form for word in match.sentence.words[match.words["W"] - 1 :]]
    sizes = (size for size in range(len(forms) + 1) if "".join(forms[:size]) == piece)
    return tuple(forms[: next(sizes, 0)])
