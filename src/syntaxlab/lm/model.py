"""A model that scores text, whether causal or masked, local or served."""

import os
import random
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal

import pandas as pd
lazy from torch import nn

from syntaxlab.arguments import checked
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath
from syntaxlab.lm import tables
from syntaxlab.lm.checkpoint import IN_MEMORY, Checkpoint
from syntaxlab.lm.scoring import Scoring
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.lm.tables import Sentences, Total
from syntaxlab.lm.tokens import as_texts
from syntaxlab.lm.word_states import Readable, WordStates, as_worded, word_states
from syntaxlab.sheets.written import making_room
from syntaxlab.trees.joining import join_regions
lazy from syntaxlab.lm.devices import choose_device
lazy from syntaxlab.lm.live import given_model, predicts_tokens
lazy from syntaxlab.lm.states import StateReader

_NOISE_SAMPLE = 64
type _Loaded = nn.Module  # Read only if the argument is no name, since that imports PyTorch.


@checked
def load_model(
    name: StrPath | _Loaded,
    *,
    device: str | None = None,
    cache: bool = True,
    trust_remote_code: bool = False,
    **settings: Any,
) -> Model:
    """A model from its Hugging Face name or its folder, or one that transformers has loaded.

    `settings` are those of a model in a study file: `revision`, `dtype`, `endpoint` and so on.
    `trust_remote_code` lets a model run the code that comes with it. A loaded model needs its
    `tokenizer`, and is run as it stands at each call, with its hooks and edits and no cache.
    """
    if not isinstance(name, str | os.PathLike):
        return _given_model(name, device, settings)
    if callable(settings.get("tokenizer")):
        raise InputError("A loaded tokenizer goes with a loaded model, not with a model's name.")
    chosen = ModelSettings.checked({"name": os.fspath(name)} | settings, "Model")
    return Model(chosen, device, cache, trust_remote_code)


def _given_model(module: Any, device: str | None, settings: dict[str, Any]) -> Model:
    given = given_model(module, settings.get("tokenizer"))
    source = module.name_or_path.rstrip("/\\") or type(module).__name__
    # Under its plain name, whatever loads from these settings would get the unchanged files.
    named = settings | {"name": f"{source} ({IN_MEMORY})", "tokenizer": None}
    chosen = ModelSettings.checked(named, "Model")
    if chosen.revision or chosen.endpoint or chosen.dtype != "float32":
        raise InputError("A model that you have loaded takes no revision, endpoint or dtype.")
    if device is not None and choose_device(device) != module.device:
        raise InputError(f"The model is on {module.device}. Move it with module.to({device!r}).")
    model = Model(chosen, given=given)
    network = model.network  # Refuses now what could not be run later.
    if predicts_tokens(module):
        network.check_direction(module)
    return model


def _is_list_of_regions(regions: object) -> bool:
    is_unordered = isinstance(regions, Mapping | Set)
    return isinstance(regions, Iterable) and not isinstance(regions, str) and not is_unordered


class Model(Scoring):
    """Token scores as the tables that users ask for, and words' hidden states."""

    _kept_reader: StateReader | None = None

    @checked
    def score(
        self,
        sentences: Sentences,
        *,
        prefixes: str | Iterable[str] | None = None,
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

    @checked
    def totals(self, texts: Iterable[str]) -> dict[str, Total]:
        return {text: Total.of(text, scores) for text, scores in self.token_scores(texts)}

    @checked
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
        elif correct and self.settings.endpoint:
            raise InputError(
                "A server does not return what the word-boundary correction needs. "
                "Turn it off with --no-correct, or correct=False."
            )
        else:
            scores = dict(self.token_scores(texts, correct and self.is_causal))
            pieces = tables.span_table(list(map(tables.spaced_words, texts)), scores, "word")
        return tables.with_own_columns(table, pieces)

    @checked
    def region_surprisal(
        self, sentences: Iterable[Sequence[str]] | pd.DataFrame, *, separator: str | None = None
    ) -> pd.DataFrame:
        """Each sentence is a list of regions, or a row of a table with a column for each.
        `crossing` marks a token shared by two of them."""
        if isinstance(sentences, pd.DataFrame):
            sentences = sentences.fillna("").to_numpy().tolist()
        sentences = list(sentences)
        if not all(map(_is_list_of_regions, sentences)):
            raise InputError('Each sentence is a list of regions, as in [["The keys", "are"]].')
        passages = [join_regions(as_texts(regions), separator) for regions in sentences]
        scores = dict(self.token_scores(passage.text for passage in passages))
        return tables.span_table(passages, scores, "region")

    @checked
    def hidden_states(
        self, sentences: Readable, layers: Sequence[int] | None = None
    ) -> list[WordStates]:
        """For each sentence, its `words` and their `states`: layers × words × size, in float32.

        A sentence is text, a list of words or a treebank's sentence. A word's state is the mean of
        its subwords'. Layer n is transformers' `hidden_states[n]`, and the default is all.
        """
        worded = as_worded(sentences, self.settings.leading_space)
        return word_states(self.reader(self.checkpoint), worded, layers)

    def reader(self, checkpoint: Checkpoint) -> StateReader:
        """For this model's weights, perhaps with a probe's start token. The last one is kept."""
        if self._kept_reader is None or self._kept_reader.network.checkpoint != checkpoint:
            self._kept_reader = StateReader(checkpoint, self.device)
        return self._kept_reader

    def unload(self) -> None:
        self._kept_reader = None
        super().unload()

    @checked
    def noise(self, sentences: Iterable[str], mean: bool = False) -> float:
        """The largest error against float32, on the CPU, in a seeded sample of these sentences."""
        if self.settings.dtype == "float32":
            return 0.0
        if self._is_lent:
            raise InputError(
                f"The noise of {self.settings.title} cannot be measured once its module is taken, "
                "since float32 weights would lack your changes. Load it in float32."
            )
        texts = sorted(set(as_texts(sentences)))
        sample = random.Random(0).sample(texts, min(len(texts), _NOISE_SAMPLE))
        rounded = self.score(sample, mean=mean)["logprob"]
        self.unload()
        settings = self.settings.model_copy(update={"dtype": "float32"})
        exact = Model(settings, "cpu", self.uses_cache, self.trust_remote_code)
        return float((rounded - exact.score(sample, mean=mean)["logprob"]).abs().max())
