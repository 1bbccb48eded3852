"""A model that scores text, whether causal or masked, local or served."""

import math
import random
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol

import pandas as pd

from syntaxlab.errors import InputError, SyntaxlabWarning
from syntaxlab.files import StrPath
from syntaxlab.lm.checkpoint import locate
from syntaxlab.lm.score_cache import ScoreCache
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.lm.tokens import Encoded, TokenScores, span_logprobs
from syntaxlab.progress import progress
from syntaxlab.trees.joining import join_regions
from syntaxlab.trees.sentence import Passage

if TYPE_CHECKING:
    from syntaxlab.lm.network import Network

_TEXTS_AT_ONCE = 2048
_NOISE_SAMPLE = 64


class Scorer(Protocol):
    def score(
        self, encoded: Sequence[Encoded], boundaries: bool
    ) -> Iterator[tuple[int, TokenScores]]: ...


def load_model(
    name: StrPath, *, device: str | None = None, cache: bool = True, **settings: Any
) -> "Model":
    """`settings` are those of a model in a study file: `revision`, `dtype`, `endpoint` and so
    on."""
    return Model(ModelSettings.checked({"name": str(name)} | settings, "Model"), device, cache)


class Model:
    """The weights are loaded when a text first has no cached score."""

    def __init__(
        self, settings: ModelSettings, device: str | None = None, cache: bool = True
    ) -> None:
        self.settings, self._device, self._cache = settings, device, cache
        self._endpoint = None
        if settings.tokenizer and not settings.endpoint:
            raise InputError("Only a served model takes a separate tokenizer.")
        if settings.endpoint:
            from syntaxlab.lm.served import check_endpoint

            self._endpoint = check_endpoint(settings.endpoint)
            if settings.revision or settings.dtype != "float32":
                raise InputError("A served model's revision and dtype are the server's to set.")
            try:
                self._checkpoint = locate(settings.tokenizer or settings.name, weights=False)
            except InputError as error:
                raise InputError(f"{error} A served model needs its tokenizer named.") from None
        else:
            self._checkpoint = locate(settings.name, settings.revision)

    def __repr__(self) -> str:
        return f"<Model {self.settings.title}>"

    def describe(self) -> dict[str, Any]:
        """All that determines a score, besides the text."""
        served = {"name": self.settings.name, "endpoint": self._endpoint} if self._endpoint else {}
        chosen = self.settings.model_dump(include={"dtype", "pll", "leading_space"})
        return (
            self._checkpoint.describe() | {"tokenizer": self._checkpoint.settings} | chosen | served
        )

    @cached_property
    def network(self) -> "Network":
        from syntaxlab.lm.network import Network

        return Network(self._checkpoint, head=True, device=self._device, dtype=self.settings.dtype)

    def unload(self) -> None:
        """Free the weights. They are loaded again if needed."""
        for name in ("network", "_scorer"):
            vars(self).pop(name, None)

    @property
    def method(self) -> str:
        if not self.network.causal:
            return f"pseudo-log-likelihood ({self.settings.pll})"
        start = self.network.tokenizer.convert_ids_to_tokens(self.network.start)
        return f"log-probability after {start}"

    @cached_property
    def _scorer(self) -> Scorer:
        from syntaxlab.lm.causal import CausalScorer
        from syntaxlab.lm.masked import MaskedScorer
        from syntaxlab.lm.served import ServedScorer

        settings = self.settings
        if self._endpoint:
            if not self.network.causal:
                raise InputError(f"{settings.name} is masked, and only causal models are served.")
            return ServedScorer(
                self._endpoint, settings.name, settings.concurrency, settings.timeout
            )
        if self.network.causal:
            return CausalScorer(self.network)
        return MaskedScorer(self.network, settings.pll == "within-word")

    def token_scores(
        self, texts: Iterable[str], boundaries: bool = False
    ) -> Iterator[tuple[str, TokenScores]]:
        """Of each distinct text that fits the model, in no fixed order."""
        distinct = sorted(set(texts))  # Sorted, so that shared prefixes meet.
        facts = self.describe() | {"name": self._endpoint and self.settings.name, "revision": None}
        cache = ScoreCache(facts, boundaries) if self._cache else None
        with progress(f"Scoring with {self.settings.title}", len(distinct), "sentences") as bar:
            scored = 0
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                chunk = distinct[start : start + _TEXTS_AT_ONCE]
                known = cache.scores(chunk) if cache else {}
                fresh = self._compute([text for text in chunk if text not in known], boundaries)
                for source in (known.items(), cache.keeping(fresh) if cache else fresh):
                    for item in source:
                        scored += 1
                        bar.update()
                        yield item
        if unscored := len(distinct) - scored:
            message = (
                f"{unscored} texts are empty or too long for {self.settings.title}, and have no"
                " score."
            )
            warnings.warn(message, SyntaxlabWarning, stacklevel=3)

    def _compute(self, texts: list[str], boundaries: bool) -> Iterator[tuple[str, TokenScores]]:
        if not texts:
            return
        shift = int(self.settings.leading_space)
        encoded = self.network.encode([" " * shift + text for text in texts])
        fitting = [
            (text, tokens)
            for text, tokens in zip(texts, encoded, strict=True)
            if len(tokens.ids) <= self.network.max_tokens
            and text.strip()
            and set(tokens.words) - {None}
        ]
        for index, scores in self._scorer.score([tokens for _, tokens in fitting], boundaries):
            offsets = [(max(a - shift, 0), max(b - shift, 0)) for a, b in scores.offsets]
            yield fitting[index][0], scores._replace(offsets=offsets)

    def score(
        self, sentences: Iterable[str], *, prefixes: Iterable[str] | None = None, mean: bool = False
    ) -> pd.DataFrame:
        """`logprob` in nats, summed over tokens or their `mean`; given `prefixes`, if any."""
        table = pd.DataFrame({"sentence": _texts(sentences)}, dtype="str")
        if prefixes is None:
            found = self.token_scores(table["sentence"])
            sums = {text: (math.fsum(s.logprobs), len(s.logprobs)) for text, s in found}
            rows = [sums.get(text, (math.nan, 0)) for text in table["sentence"]]
            table[["logprob", "tokens"]] = pd.DataFrame(rows, columns=["logprob", "tokens"])
        else:
            given = [prefixes] * len(table) if isinstance(prefixes, str) else _texts(prefixes)
            if len(given) != len(table):
                raise InputError(f"There are {len(given)} prefixes for {len(table)} sentences.")
            table.insert(0, "prefix", given)
            regions = self.region_surprisal(table.to_numpy().tolist())
            columns = ["logprob", "tokens", "crossing"]
            table[columns] = regions[regions["position"] == 2][columns].reset_index(drop=True)
        return table.assign(logprob=table["logprob"] / table["tokens"]) if mean else table

    def surprisal(
        self,
        sentences: Iterable[str],
        by: Literal["token", "word"] = "word",
        *,
        correct: bool = True,
    ) -> pd.DataFrame:
        """A row for each token, or each word between spaces. `surprisal` is in bits.

        A causal model's words get Pimentel and Meister's correction, unless `correct` is off.
        """
        texts = _texts(sentences)
        if by == "word":
            words = [Passage(t, tuple(m.span() for m in re.finditer(r"\S+", t))) for t in texts]
            if correct and self._endpoint:
                raise InputError(
                    "A server does not return what the word-boundary correction needs. "
                    "Turn it off with --no-correct, or correct=False."
                )
            return self._spans(words, "word", correct and self.network.causal)
        if by != "token":
            raise InputError(f"Surprisal is by 'token' or 'word', not by {by!r}.")
        scores = dict(self.token_scores(texts))
        rows = [
            (number, text, position, text[start:end], logprob)
            for number, text in enumerate(texts, 1)
            for found in [scores.get(text) or TokenScores([(0, len(text))], [math.nan])]
            for position, ((start, end), logprob) in enumerate(zip(*found[:2], strict=True), 1)
        ]
        return _with_surprisal(rows, ["token", "logprob"])

    def region_surprisal(self, sentences: Iterable[Sequence[str] | Passage]) -> pd.DataFrame:
        """Each sentence is a list of regions. `crossing` marks a token shared by two of them."""
        sentences = list(sentences)
        if any(isinstance(regions, str) for regions in sentences):
            raise InputError('Each sentence is a list of regions, as in [["The keys", "are"]].')
        passages = [s if isinstance(s, Passage) else join_regions(_texts(s)) for s in sentences]
        return self._spans(passages, "region", False)

    def _spans(self, passages: Sequence[Passage], name: str, boundaries: bool) -> pd.DataFrame:
        scores = dict(self.token_scores((passage.text for passage in passages), boundaries))
        rows = []
        for number, (text, spans) in enumerate(passages, 1):
            unscored = [(math.nan, 0, False)] * len(spans)
            values = span_logprobs(text, scores[text], spans) if text in scores else unscored
            for position, ((start, end), value) in enumerate(zip(spans, values, strict=True), 1):
                rows.append((number, text, position, text[start:end], *value))
        return _with_surprisal(rows, [name, "logprob", "tokens", "crossing"])

    def noise(self, sentences: Iterable[str], mean: bool = False) -> float:
        """The largest error against float32, on the CPU, in a seeded sample of these sentences."""
        if self.settings.dtype == "float32":
            return 0.0
        texts = sorted(set(sentences))
        sample = random.Random(0).sample(texts, min(len(texts), _NOISE_SAMPLE))
        rounded = self.score(sample, mean=mean)["logprob"]
        self.unload()
        exact = Model(self.settings.model_copy(update={"dtype": "float32"}), "cpu", self._cache)
        return float((rounded - exact.score(sample, mean=mean)["logprob"]).abs().max())


def _texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, pd.DataFrame):
        raise InputError('Give one column of the table, such as table["sentence"].')
    listed = [texts] if isinstance(texts, str) else list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise InputError(f"A sentence must be text, not {text!r}. Drop missing values first.")
    return listed


def _with_surprisal(rows: Sequence[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["number", "sentence", "position", *columns])
    return table.assign(surprisal=0.0 - table["logprob"] / math.log(2))
