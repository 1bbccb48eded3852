"""The four orders of a head over a head and its complement, made by moving only the heads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from syntaxlab.trees.sentence import Sentence, Token, Word

# As UD and SUD spell them.
_PARTICLE = re.compile("compound[:@](prt|preverb)")
_CONJUNCT = re.compile("conj")


class CannotReorder(Exception):
    """Its message is the reason, under which such items are counted."""


@dataclass(frozen=True)
class Chain:
    """Word numbers. `upper` governs `lower`, whose phrase holds `complement`."""

    upper: int
    lower: int
    complement: int
    with_upper: tuple[int, ...] = ()
    with_lower: tuple[int, ...] = ()
    """Words that travel with each head."""
    stays_first: tuple[int, ...] = ()
    """Heads of phrases, such as a subject, that the lower head does not cross to come first."""


def permutation(
    sentence: Sentence, chain: Chain, upper_first: bool, lower_first: bool
) -> list[int]:
    """The old word numbers in their new order. A head already on the side asked for stays put."""
    upper = _unit(chain.upper, chain.with_upper)
    lower = _unit(chain.lower, [*chain.with_lower, *_particles(sentence, chain)])
    phrase = _phrase(sentence, chain, upper, lower)
    rest = [word for word in phrase if word not in lower]
    was_first = chain.lower < chain.complement
    if not was_first and phrase[-1] != lower[-1]:
        raise CannotReorder("words follow a final head in its phrase")
    leading = {word for head in chain.stays_first for word in sentence.phrase(head)} & set(rest)
    landing = max((rest.index(word) + 1 for word in leading if word < chain.lower), default=0)
    if not was_first and landing > rest.index(chain.complement):
        raise CannotReorder("the complement precedes a phrase that stays first")
    if lower_first == was_first:
        inner = phrase
    else:
        inner = rest[:landing] + lower + rest[landing:] if lower_first else rest + lower

    before, after = list(range(1, phrase[0])), list(range(phrase[-1] + 1, len(sentence.words) + 1))
    if upper_first == (chain.upper < chain.lower):
        return before + inner + after
    before, after = ([word for word in side if word not in upper] for side in (before, after))
    return before + (upper + inner if upper_first else inner + upper) + after


def _dependents(sentence: Sentence, head: int, relation: re.Pattern[str]) -> list[int]:
    words = enumerate(sentence.words, 1)
    return [n for n, word in words if word.head == head and relation.match(word.deprel)]


def _particles(sentence: Sentence, chain: Chain) -> list[int]:
    """Those that move with the lower head. One on the upper head may have climbed from it."""
    particles = _dependents(sentence, chain.lower, _PARTICLE)
    is_apart = any(abs(particle - chain.lower) > len(particles) for particle in particles)
    if is_apart or _dependents(sentence, chain.upper, _PARTICLE):
        raise CannotReorder("a particle is apart from its verb")
    return particles


def _unit(head: int, companions: Sequence[int]) -> list[int]:
    unit = sorted({head, *companions})
    if unit[-1] - unit[0] >= len(unit):
        raise CannotReorder("a word that travels with a head is not beside it")
    return unit


def _phrase(sentence: Sentence, chain: Chain, upper: list[int], lower: list[int]) -> list[int]:
    """The lower head's phrase, without the punctuation at its edges."""
    if _dependents(sentence, chain.lower, _CONJUNCT):
        raise CannotReorder("conjoined phrase")
    members = {*sentence.phrase(chain.lower), *lower} - set(upper)
    if chain.complement not in members - set(lower) or set(upper) & set(lower):
        raise CannotReorder("the complement is not in the lower head's phrase")
    words = [n for n in members if sentence.word(n).upos != "PUNCT"] + [*lower, chain.complement]
    phrase = list(range(min(words), max(words) + 1))
    span = range(min(phrase[0], upper[0]), max(phrase[-1], upper[-1]) + 1)
    if any(sentence.word(n).upos != "PUNCT" for n in set(phrase) - members):
        raise CannotReorder("discontinuous phrase")
    if any(sentence.word(n).upos == "PUNCT" for n in span):
        raise CannotReorder("enclosed punctuation")
    return phrase


def permuted(sentence: Sentence, order: Sequence[int]) -> Sentence:
    """The same tree with its words in this order, spaced and capitalised as natural text."""
    if list(order) == sorted(order):
        return sentence
    new = {old: number for number, old in enumerate([0, *order])}
    for token in sentence.multiword:
        if any(new[word + 1] != new[word] + 1 for word in range(token.first, token.last)):
            raise CannotReorder("split multiword token")
    tokens = sorted(sentence.tokens, key=lambda token: new[token.first])
    gaps = _gaps(sentence, tokens)
    forms = _recapitalised(sentence, tokens)
    words: list[Word] = []
    multiword = []
    for token, form, gap in zip(tokens, forms, [*gaps, " "], strict=True):
        parts = [w._replace(head=new[w.head]) for w in sentence.words[token.first - 1 : token.last]]
        kept = [item for item in token.misc.split("|") if not re.match("_$|Spaces?After=", item)]
        if not gap:
            kept.append("SpaceAfter=No")
        misc = "|".join(kept) or "_"
        if len(parts) == 1:
            parts = [parts[0]._replace(form=form, misc=misc)]
        else:
            multiword.append(Token(len(words) + 1, len(words) + len(parts), form, misc))
        words += parts
    text = "".join(form + gap for form, gap in zip(forms, [*gaps, ""], strict=True))
    return Sentence(tuple(words), tuple(multiword), f"# text = {text}\n")


def _gaps(sentence: Sentence, tokens: list[Token]) -> list[str]:
    """Neighbours keep their space, and punctuation keeps its spacing whatever moves beside it."""
    after = dict(zip(sentence.tokens, sentence.gaps, strict=True))
    before = dict(zip(sentence.tokens[1:], sentence.gaps, strict=False))

    def is_mark(token: Token) -> bool:
        return sentence.word(token.first).upos == "PUNCT"

    neighbours = set(pairwise(tokens))
    for a, b in set(pairwise(sentence.tokens)) - neighbours:
        if not after[a] and not is_mark(a) and not is_mark(b):
            raise CannotReorder("words written without a space would be parted")

    def gap(a: Token, b: Token) -> str:
        if a.last + 1 == b.first or is_mark(a):
            return after[a]
        return before.get(b, " ") if is_mark(b) else " "

    return [gap(a, b) for a, b in pairwise(tokens)]


def _recapitalised(sentence: Sentence, tokens: list[Token]) -> list[str]:
    def first(candidates: Sequence[Token]) -> Token:
        return next(t for t in candidates if sentence.word(t.first).upos != "PUNCT")

    forms = {token: token.form for token in tokens}
    old, new = first(sentence.tokens), first(tokens)
    if old != new and old.form[0].isupper():
        forms[new] = new.form[0].title() + new.form[1:]
        if not _keeps_capital(sentence, sentence.word(old.first)):
            forms[old] = old.form[0].lower()[0] + old.form[1:]
    return list(forms.values())


def _keeps_capital(sentence: Sentence, word: Word) -> bool:
    """Names, acronyms, and words whose lemma has a capital, like German nouns and English "I"."""
    if word.upos == "NOUN" and word.lemma == "_":
        others = [other for other in sentence.words if other.upos == "NOUN" and other is not word]
        return bool(others) and all(other.form[0].isupper() for other in others)
    return word.upos == "PROPN" or word.lemma[0].isupper() or word.form[1:] != word.form[1:].lower()
