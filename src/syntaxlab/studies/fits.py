"""Mixed models for studies: kept in the cache, and with their random effects pruned."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from syntaxlab.cache import Cache
from syntaxlab.files import fingerprint
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.stats.formulas.variables import columns_of
from syntaxlab.stats.mixed.comparison import likelihood_ratio
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.mixed.model import Model
from syntaxlab.stats.mixed.summary import Summary
from syntaxlab.stats.solver.families import Binomial

RandomEffects = Mapping[str, str]
"""For each grouping column, what varies by it: "1", or "1 + condition"."""
MODELS_FOR_RANDOM_EFFECT = 5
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


def prune(
    fixed: str, kept: RandomEffects, optional: RandomEffects, table: pd.DataFrame, above: float
) -> tuple[dict[str, str], list[dict[str, object]]]:
    """Drop each optional slope, and then each intercept left bare, if the likelihood ratio's p
    is `above`."""
    random, steps = {**kept, **optional}, list[dict[str, object]]()
    for effect in ("slope", "intercept"):
        for group in optional:
            if (random[group] == "1") != (effect == "intercept"):
                continue
            simpler = random | {group: "1"}
            if effect == "intercept":
                del simpler[group]
            test = likelihood_ratio(
                *(cached_fit(formula(fixed, r), table) for r in (simpler, random))
            )
            is_dropped = test.p > above  # A test that has no p drops nothing.
            found = {"chisq": test.chisq, "df": test.df, "p": test.p, "kept": not is_dropped}
            steps.append({"group": group, "effect": effect, **found})
            random = simpler if is_dropped else random
    return random, steps


def with_models(
    terms: str, data: pd.DataFrame, random: dict[str, str]
) -> tuple[str, dict[str, str]]:
    """Bring `model` in: into `random`, or with too few models, into `data` as sum-coded columns.

    Returns the fixed terms, and readable names for the new columns.
    """
    *titles, last = data["model"].unique()
    if len(titles) + 1 >= MODELS_FOR_RANDOM_EFFECT:
        random["model"] = "1" if terms == "1" else f"1 + {terms}"
        return terms, {}
    names = {}
    for number, title in enumerate(titles, 1):
        data[f"model{number}"] = (data["model"] == title).astype(float) - (data["model"] == last)
        names[f"model{number}"] = f"model[{title}]"
    columns = " + ".join(names)
    return (terms if not names else columns if terms == "1" else f"{terms} * ({columns})"), names


def readable_terms(fit: Summary, names: Mapping[str, str]) -> list[dict[str, Any]]:
    """The fixed effects, with our numbered columns named as the reader knows them."""
    return [
        row.test() | {"term": ":".join(names.get(part, part) for part in row.term.split(":"))}
        for row in fit.fixed
    ]
