"""Mixed models for studies: kept in the cache, and with their random effects pruned."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from syntaxlab.cache import Cache, versions
from syntaxlab.files import fingerprint
from syntaxlab.stats.formula import column_names
from syntaxlab.stats.mixed import MixedFit, likelihood_ratio, lmer

RandomEffects = Mapping[str, str]
"""For each grouping column, what varies by it: "1", or "1 + condition"."""
MODELS_FOR_RANDOM_EFFECT = 5
_VERSION = 2


def formula(fixed: str, random: RandomEffects) -> str:
    return " + ".join([fixed, *(f"({terms} | {group})" for group, terms in random.items())])


def cached_fit(
    text: str, table: pd.DataFrame, *, binomial: bool = False, tests: bool = True
) -> MixedFit:
    used = table[list(dict.fromkeys(column_names(text)))]
    rows = hashlib.sha256(pd.util.hash_pandas_object(used, index=False).to_numpy()).hexdigest()
    # The order of a factor's levels sets its baseline, and the rows' hash does not see it.
    levels = {
        name: list(map(str, used[name].cat.categories)) for name in used.select_dtypes("category")
    }
    key = fingerprint(text, rows, levels, list(map(str, used.dtypes)), binomial, tests)

    def fit() -> bytes:
        return json.dumps(vars(lmer(text, used, binomial=binomial, tests=tests))).encode()

    cache = Cache("fits", _VERSION, versions("mixedlm"))
    return MixedFit(**json.loads(cache.remember(key, fit)))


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
            fits = (cached_fit(formula(fixed, r), table, tests=False) for r in (simpler, random))
            test = likelihood_ratio(*fits)
            steps.append({"group": group, "effect": effect, **test, "kept": test["p"] <= above})
            random = random if test["p"] <= above else simpler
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


def readable_terms(fit: MixedFit, names: Mapping[str, str]) -> list[dict[str, Any]]:
    """The fixed effects, with our numbered columns named as the reader knows them."""
    return [
        row | {"term": ":".join(names.get(part, part) for part in row["term"].split(":"))}
        for row in fit.fixed
    ]
