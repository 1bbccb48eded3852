"""A causal model's score for "mange" is also that of every word that starts so, such as "mangent".
Between such regions the shorter would always win, so each takes in the token after it."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import pandas as pd

from syntaxlab.analyses.preferences.regions import spans_of
from syntaxlab.errors import counted, warn
from syntaxlab.items.items import ITEM, Items
from syntaxlab.lm.tokens import TokenScores


class _Read(NamedTuple):
    """A sentence as far as its last scored region."""

    row: int
    text: str
    scores: TokenScores
    tokens: int

    def is_start_of(self, other: _Read) -> bool:
        goes_on = other.text.startswith(self.text) and other.text[len(self.text) :][:1].isalnum()
        return goes_on and other.scores.ids[: self.tokens] == self.scores.ids[: self.tokens]


def closing_tokens(
    items: Items, scored: Sequence[Sequence[str]], by_token: Mapping[str, TokenScores]
) -> pd.DataFrame:
    """What to add to the `logprob` and `tokens` of the rows of such items."""
    added = {}
    affected = 0
    for rows in items.table.groupby(ITEM + items.crossed, dropna=False).indices.values():
        read = [own for row in rows if (own := _read(items, row, scored[row], by_token))]
        if any(first.is_start_of(second) for first, second in permutations(read, 2)):
            affected += 1
            for own in read:
                following = own.scores.logprobs[own.tokens : own.tokens + 1]
                added[own.row] = (sum(following), len(following))
    if affected:
        warn(
            f"In {counted(affected, 'item')}, one condition's region is the start of another's "
            "word. There the next token is scored too, since it shows that the word has ended."
        )
    return pd.DataFrame(list(added.values()), list(added), ["logprob", "tokens"])


def _read(
    items: Items, row: int, names: Sequence[str], by_token: Mapping[str, TokenScores]
) -> _Read | None:
    regions = items.regions[row]
    if not regions or regions.passage.text not in by_token:
        return None
    text = regions.passage.text
    scores = by_token[text]
    end = max(stop for (_, stop), _ in spans_of(regions, names))
    return _Read(row, text[:end], scores, sum(start < end for start, _ in scores.offsets))
