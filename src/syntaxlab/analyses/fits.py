"""Mixed models for studies: kept in the cache, and with their random effects pruned."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from syntaxlab.cache import Cache
from syntaxlab.files import fingerprint
from syntaxlab.stats.contrasts import LEVELS_FOR_A_SAMPLE
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.stats.formulas.variables import columns_of
from syntaxlab.stats.mixed.comparison import likelihood_ratio
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.mixed.model import Model
from syntaxlab.stats.mixed.summary import Summary
from syntaxlab.stats.solver.families import Binomial

RandomEffects = Mapping[str, str]
"""For each grouping column, what varies by it: "1", or "1 + condition"."""
_VERSION = 3


def formula(fixed: str, random: RandomEffects) -> str:
    return " + ".join([fixed, *(f"({terms} | {group})" for group, terms in random.items())])


def cached_fit(text: str, table: pd.DataFrame, *, binomial: bool = False) -> Summary:
    parsed = parse_formula(text)
    used = table[columns_of(parsed.variables)]
    rows = hashlib.sha256(pd.util.hash_pandas_object(used, index=False).to_numpy()).hexdigest()
    # The order of a factor's levels sets its baseline, and the rows' hash does not see it.
    levels = {
        name: list(map(str, used[name].cat.categories)) for name in used.select_dtypes("category")
    }
    key = fingerprint(text, rows, levels, list(map(str, used.dtypes)), binomial)

    def fit() -> bytes:
        model = Model(parsed, used, Binomial() if binomial else None, {}, "The study's table")
        return json.dumps(Fitted.of(model, ml=False).summary().plain()).encode()

    return Summary.from_plain(json.loads(Cache("fits", _VERSION).remember(key, fit)))


class Pruning(NamedTuple):
    """One likelihood-ratio test."""

    group: str
    effect: str
    chisq: float
    df: int
    p: float
    kept: bool


def prune(
    fixed: str, kept: RandomEffects, optional: RandomEffects, table: pd.DataFrame, above: float
) -> tuple[dict[str, str], list[Pruning]]:
    """Drop each optional slope, and then each intercept left bare, if the likelihood ratio's p
    is `above`."""
    random = {**kept, **optional}
    steps = []
    for effect in ("slope", "intercept"):
        for group in optional:
            if (random[group] == "1") != (effect == "intercept"):
                continue
            simpler = random | {group: "1"}
            if effect == "intercept":
                del simpler[group]
            fits = [cached_fit(formula(fixed, effects), table) for effects in (simpler, random)]
            test = likelihood_ratio(*fits)
            is_dropped = test.p > above  # A test that has no p drops nothing.
            steps.append(Pruning(group, effect, test.chisq, test.df, test.p, not is_dropped))
            if is_dropped:
                random = simpler
    return random, steps


@dataclass(frozen=True)
class WithModels:
    fixed: str
    data: pd.DataFrame
    random: dict[str, str]
    names: dict[str, str]
    """Readable names for the columns that code the models."""

    def readable(self, text: str) -> str:
        return re.sub(r"\bmodel\d+\b", lambda found: self.names.get(found[0], found[0]), text)


def with_models(terms: str, data: pd.DataFrame, random: RandomEffects) -> WithModels:
    """Brings `model` in: as a random effect, or with too few models, as sum-coded columns."""
    *titles, last = data["model"].unique()
    if len(titles) + 1 >= LEVELS_FOR_A_SAMPLE:
        slopes = "1" if terms == "1" else f"1 + {terms}"
        return WithModels(terms, data, {**random, "model": slopes}, {})
    if not titles:
        return WithModels(terms, data, dict(random), {})
    columns = {f"model{number}": title for number, title in enumerate(titles, 1)}
    is_last = data["model"] == last
    coded = {
        name: (data["model"] == title).astype(float) - is_last for name, title in columns.items()
    }
    summed = " + ".join(columns)
    return WithModels(
        summed if terms == "1" else f"{terms} * ({summed})",
        data.assign(**coded),
        dict(random),
        {name: f"model[{title}]" for name, title in columns.items()},
    )


def readable_terms(fit: Summary, names: Mapping[str, str]) -> list[dict[str, Any]]:
    """The fixed effects, with our numbered columns named as the reader knows them."""
    return [
        row.test() | {"term": ":".join(names.get(part, part) for part in row.term.split(":"))}
        for row in fit.fixed
    ]
