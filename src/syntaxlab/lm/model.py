"""A model that scores text, whether causal or masked, local or served."""

import random
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pandas as pd

from syntaxlab.errors import InputError
from syntaxlab.files import StrPath
from syntaxlab.lm import tables
from syntaxlab.lm.scoring import Scoring
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.lm.tables import Sentences, Total
from syntaxlab.sheets.written import making_room
from syntaxlab.trees.joining import join_regions

_NOISE_SAMPLE = 64


def load_model(
    name: StrPath,
    *,
    device: str | None = None,
    cache: bool = True,
    trust_remote_code: bool = False,
    **settings: Any,
) -> "Model":
    """`settings` are those of a model in a study file: `revision`, `dtype`, `endpoint` and so
    on. `trust_remote_code` lets a model run the code that comes with it."""
    checked = ModelSettings.checked({"name": str(name)} | settings, "Model")
    return Model(checked, device, cache, trust_remote_code)


class Model(Scoring):
    """Token scores as the tables that users ask for."""

    def score(
        self,
        sentences: Sentences,
        *,
        prefixes: Iterable[str] | None = None,
        separator: str | None = None,
        mean: bool = False,
    ) -> pd.DataFrame:
        """`logprob` in nats, summed over tokens or their `mean`; given `prefixes`, if any, and a
        `separator` after them. A Series or DataFrame keeps its index and columns."""
        table = tables.as_table(sentences)
        if prefixes is not None:
            given = tables.prefixes_for(table, prefixes)
            regions = self.region_surprisal(
                zip(given, table["sentence"], strict=True), separator=separator
            )
            scores = regions[regions["position"] == 2][["logprob", "tokens", "crossing", "unknown"]]
            if "prefix" not in table or list(table["prefix"]) != given:
                table = making_room(table, ["prefix"])
                table.insert(table.columns.get_loc("sentence"), "prefix", given)
        elif separator is not None:
            raise InputError("A separator goes between a prefix and its sentence. Give prefixes.")
        else:
            scores = tables.total_table(table["sentence"], self.totals(table["sentence"]))
        scores["logprob"] = scores["logprob"].where(scores["tokens"] > 0)
        if mean:
            scores["logprob"] /= scores["tokens"]
        return tables.beside(table, scores)

    def totals(self, texts: Iterable[str]) -> dict[str, Total]:
        return {text: Total.of(text, scores) for text, scores in self.token_scores(texts)}

    def surprisal(
        self, sentences: Sentences, by: Literal["token", "word"] = "word", *, correct: bool = True
    ) -> pd.DataFrame:
        """A row for each token, or each word between spaces. `surprisal` is in bits.

        A causal model's words get Pimentel and Meister's correction, unless `correct` is off.
        """
        table = tables.as_table(sentences)
        texts = list(table["sentence"])
        if by == "token":
            pieces = tables.token_table(texts, dict(self.token_scores(texts)))
        elif by != "word":
            raise InputError(f"Surprisal is by 'token' or 'word', not by {by!r}.")
        elif correct and self.settings.endpoint:
            raise InputError(
                "A server does not return what the word-boundary correction needs. "
                "Turn it off with --no-correct, or correct=False."
            )
        else:
            scores = dict(self.token_scores(texts, correct and self.is_causal))
            pieces = tables.span_table(list(map(tables.spaced_words, texts)), scores, "word")
        return tables.with_own_columns(table, pieces)

    def region_surprisal(
        self, sentences: Iterable[Sequence[str]] | pd.DataFrame, *, separator: str | None = None
    ) -> pd.DataFrame:
        """Each sentence is a list of regions, or a row of a table with a column for each.
        `crossing` marks a token shared by two of them."""
        if isinstance(sentences, pd.DataFrame):
            sentences = sentences.fillna("").to_numpy().tolist()
        sentences = list(sentences)
        if any(isinstance(regions, str) for regions in sentences):
            raise InputError('Each sentence is a list of regions, as in [["The keys", "are"]].')
        passages = [join_regions(tables.as_texts(regions), separator) for regions in sentences]
        scores = dict(self.token_scores(passage.text for passage in passages))
        return tables.span_table(passages, scores, "region")

    def noise(self, sentences: Iterable[str], mean: bool = False) -> float:
        """The largest error against float32, on the CPU, in a seeded sample of these sentences."""
        if self.settings.dtype == "float32":
            return 0.0
        texts = sorted(set(sentences))
        sample = random.Random(0).sample(texts, min(len(texts), _NOISE_SAMPLE))
        rounded = self.score(sample, mean=mean)["logprob"]
        self.unload()
        settings = self.settings.model_copy(update={"dtype": "float32"})
        exact = Model(settings, "cpu", self.uses_cache, self.trust_remote_code)
        return float((rounded - exact.score(sample, mean=mean)["logprob"]).abs().max())
