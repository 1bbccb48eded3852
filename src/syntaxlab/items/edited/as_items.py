"""Edited matches as `Items`, with their trees and a region for each matched word."""

from collections.abc import Mapping, Sequence

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.items.edited.editor import Version
from syntaxlab.items.edited.making import Making
from syntaxlab.items.edited.pairs import long_form
from syntaxlab.items.items import CELL, Items, Regions, Tree
from syntaxlab.trees.sentence import Passage, Span

MAX_SENTENCES = 500_000
END = "end"


def drawn(making: Making, name: str) -> pd.DataFrame:
    """As `Making.batches` gives them, all together."""
    batches = []
    for batch in making.batches():
        batches.append(batch)
        if sum(map(len, batches)) * len(making.recipe.conditions) > MAX_SENTENCES:
            raise InputError(f"Pairs {name} has over {MAX_SENTENCES:,} sentences. Set `sample`.")
    if not batches:
        commonest = making.dropped.most_common(1)
        cause = f"the commonest reason is: {commonest[0][0][1]}" if commonest else "nothing matches"
        raise InputError(f"Pairs {name} has no item; {cause}.")
    return pd.concat(batches)


def as_items(making: Making, chosen: pd.DataFrame, name: str) -> Items:
    recipe = making.recipe
    table = long_form(recipe, chosen).assign(paradigm=name).astype({"item": "str"})
    versions = [own for item in making.versions(list(chosen.index)) for own in item]
    table["attested"] = [version.is_attested for version in versions]
    columns = [*CELL, *recipe.factors, "sentence", "attested"]
    columns += [column for column in chosen if not column.startswith(" ")]
    # Where two names share a word, its tokens go to the one that is edited.
    nodes = [str(node) for node in recipe.request.pattern.nodes if not node.endswith("$")]
    named = [name for version in versions[: len(recipe.conditions)] for name in version.words]
    names = list(dict.fromkeys([*making.editor.nodes, *nodes, *named]))
    return Items(
        table[columns].reset_index(drop=True),
        regions=[_regions(version, names) for version in versions],
        trees=list(map(_tree, versions)),
        factors=recipe.factors,
    )


def _spans(version: Version) -> dict[str, Span]:
    spans = version.sentence.passage.spans
    return {
        name: (spans[version.firsts[name] - 1][0], spans[word - 1][1])
        for name, word in version.words.items()
    }


def _tree(version: Version) -> Tree:
    words = {name: number - 1 for name, number in version.words.items()}
    heads = [word.head - 1 for word in version.sentence.words]
    return Tree(version.sentence.passage, words, heads, _spans(version))


def _regions(version: Version, names: Sequence[str]) -> Regions:
    """They cover the text, since every token must belong to one."""
    text, spans = version.sentence.text, _spans(version)
    owners: dict[Span, str] = {}
    for name in names:
        if name in spans:
            owners.setdefault(spans[name], name)
    regions: dict[str, Span] = {name: (0, 0) for name in names if name not in owners.values()}
    done = 0
    for (start, end), name in sorted(owners.items()):
        regions |= _between(f"before {name}", text, done, start)
        regions[name] = (start, end)
        done = end
    regions |= _between(END if END not in regions else f"{END} ", text, done, len(text))
    return Regions(list(regions), Passage(text, tuple(regions.values())))


def _between(name: str, text: str, start: int, end: int) -> Mapping[str, Span]:
    piece = text[start:end]
    first = start + len(piece) - len(piece.lstrip())
    return {name: (first, first + len(piece.strip()))} if piece.strip() else {}
