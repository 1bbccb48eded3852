"""Studies whose scores are planted, so that their statistics can be tested with no model."""

import numpy as np
import pandas as pd

import syntaxlab
from syntaxlab.items.languages import Access
from syntaxlab.lm.model import Model
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.lm.tokens import TokenScores
from syntaxlab.study.file import read_study
from syntaxlab.study.planning import context_of, planned


class PlantedModel(Model):
    """`score` gives a sentence its log-probability, which its words share equally."""

    is_causal = True
    method = "planted scores"

    def __init__(self, name, score):
        self.settings, self.planted = ModelSettings(name=name), score

    def describe(self):
        return {"name": self.settings.name}

    def token_scores(self, texts, boundaries=False):
        for text in filter(None, set(texts)):
            words = text.split(" ")
            ends = np.cumsum([len(word) + 1 for word in words]) - 1
            spans = [
                (int(end) - len(word), int(end)) for end, word in zip(ends, words, strict=True)
            ]
            logprobs = [self.planted(text) / len(words)] * len(words)
            yield text, TokenScores(list(map(hash, words)), spans, [], logprobs, None)


def planted_study(table, values, **settings):
    """`table` is the items, and `values` has a score for each of its rows, by model."""
    models = [
        PlantedModel(name, dict(zip(table["sentence"], scores, strict=True)).__getitem__)
        for name, scores in values.items()
    ]
    preferences = {"stimuli": table} | settings.pop("preferences", {})
    return {"title": "Planted", "models": models, "preferences": preferences} | settings


def plan_of(study, settings=None):
    file = read_study(study, settings)
    [part] = planned(file, context_of(file, Access(file.find)))
    return part.plan


def run_planted(table, values, **settings):
    return syntaxlab.run_study(planted_study(table, values, **settings))


def crossed(**levels):
    """Every combination, each with a sentence of its own."""
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return table.assign(sentence=table.astype("str").agg(" ".join, axis=1))
