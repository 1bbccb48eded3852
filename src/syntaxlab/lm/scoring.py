"""Texts into token scores: from the cache where it can be trusted, and else from the model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

from syntaxlab.arguments import checked
from syntaxlab.cache import Cache, NoCache, versions
from syntaxlab.errors import InputError, counted, warn
from syntaxlab.lm.checkpoint import Checkpoint, Live, locate
from syntaxlab.lm.score_cache import Outcome, Reading, ScoreCache
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.lm.tokens import (
    Encoded,
    Predictions,
    TokenScores,
    as_texts,
    mask_groups,
    unknown_spans,
)
from syntaxlab.progress import Progress
lazy from syntaxlab.lm.causal import CausalScorer
lazy from syntaxlab.lm.live import predicts_tokens
lazy from syntaxlab.lm.masked import MaskedScorer
lazy from syntaxlab.lm.network import Network
lazy from syntaxlab.lm.served import NoAnswer, ServedScorer, check_endpoint

_TEXTS_AT_ONCE = 2048
# A server's own rounding moves a token by less than this on average, and other weights by more.
_SERVED_DRIFT = 0.02


class Scorer(Protocol):
    def score(
        self, encoded: Sequence[Encoded], boundaries: bool
    ) -> Iterator[tuple[int, Predictions]]: ...


class Scoring:
    """The weights are loaded when a text first has no cached score. With `given`, they are the
    user's own module, and nothing is cached."""

    def __init__(
        self,
        settings: ModelSettings,
        device: str | None = None,
        cache: bool = True,
        trust_remote_code: bool = False,
        given: Live | None = None,
    ) -> None:
        self.settings = settings
        self.device = device
        self.uses_cache = cache
        self.trust_remote_code = trust_remote_code
        self._endpoint = None
        if settings.tokenizer and not settings.endpoint:
            raise InputError("Only a served model takes a separate tokenizer.")
        if settings.endpoint:
            self._endpoint = check_endpoint(settings.endpoint)
            if settings.revision or settings.dtype != "float32":
                raise InputError("A served model's revision and dtype are the server's to set.")
        if given:
            self._checkpoint = Checkpoint.given(settings.name, given, settings.start)
        else:
            self._checkpoint = self._locate()
        self._has_scored = False
        self._is_server_checked = False

    def _locate(self) -> Checkpoint:
        settings = self.settings
        options: dict[str, Any] = {
            "trust_remote_code": self.trust_remote_code,
            "start": settings.start,
        }
        if not self._endpoint:
            return locate(settings.name, settings.revision, **options)
        try:
            return locate(settings.tokenizer or settings.name, weights=False, **options)
        except InputError as error:
            raise InputError(f"{error} A served model needs its tokenizer named.") from None

    def __repr__(self) -> str:
        return f"<Model {self.settings.title}>"

    @property
    def checkpoint(self) -> Checkpoint:
        """The model that hidden states and probes come from: its files, or else the very module
        that the user gave or took."""
        if self._endpoint:
            raise InputError(f"{self.settings.title} is served, and gives no hidden states.")
        self._settle()
        return self._current

    @property
    def _current(self) -> Checkpoint:
        if self._is_lent:
            return self._checkpoint.lent(self.network.own_module, self.network.tokenizer)
        return self._checkpoint

    @property
    def _is_lent(self) -> bool:
        return not self._checkpoint.live and "network" in vars(self) and self.network.is_live

    def describe(self) -> dict[str, Any]:
        """All that determines a score, besides the text. Where the user has the module, which
        could compute anything, `module` says "given" or "lent" and there are no checksums."""
        served = {"name": self.settings.name, "endpoint": self._endpoint} if self._endpoint else {}
        chosen = self.settings.model_dump(include={"dtype", "pll", "leading_space", "start"})
        code = {"remote_code": True} if self.trust_remote_code else {}
        files = self._current.describe() | {"tokenizer": self._current.settings}
        return files | chosen | served | code

    @cached_property
    def network(self) -> Network:
        self._settle()
        network = Network(
            self._checkpoint, head=True, device=self.device, dtype=self.settings.dtype
        )
        if self.settings.start is not None and not network.causal:
            raise InputError(f"{self.settings.name} is masked, and takes no start token.")
        return network

    def unload(self) -> None:
        """Free the weights, which are loaded again if needed. A lent module stays, since its hooks
        and edits would be lost."""
        if self._is_lent:
            return
        for name in ("network", "_scorer"):
            vars(self).pop(name, None)

    def _settle(self) -> None:
        """Until its first score, a model is whatever its folder holds."""
        if self._checkpoint.live:
            self.unload()  # The user may have moved the module, or added tokens.
        elif not self._has_scored and not self._is_lent and self._checkpoint.has_changed:
            self.unload()
            self._checkpoint = self._locate()

    @property
    def _is_cached(self) -> bool:
        return self.uses_cache and not self._current.may_be_altered

    def cache_of(self, kind: str, version: int, *determinants: object) -> Cache | NoCache:
        """For results other than texts' scores."""
        if not self.uses_cache:
            return NoCache()
        chosen = self.settings.model_dump(include={"dtype", "pll", "leading_space"})
        packages = versions("transformers", "tokenizers")
        checkpoint = self.checkpoint
        return checkpoint.cache(kind, version, packages, checkpoint.key, chosen, *determinants)

    def _cache(self, boundaries: bool) -> ScoreCache:
        # A local model is the same under any name.
        name = self.settings.name if self._endpoint else None
        return ScoreCache(self.describe() | {"name": name, "revision": None}, boundaries)

    def _reading(self) -> Reading:
        def work_out() -> Reading:
            return Reading(self.network.causal, self.network.start_text)

        if not self._is_cached:
            return work_out()
        return self._cache(boundaries=False).reading(work_out)

    @property
    def is_causal(self) -> bool:
        """Whether it predicts each token from those before, as GPT-2 does, or is masked."""
        self._settle()
        return self._reading().is_causal

    @property
    def method(self) -> str:
        """What a score is, in words."""
        self._settle()
        reading = self._reading()
        if reading.is_causal:
            return f"log-probability after {reading.start}"
        return f"pseudo-log-likelihood ({self.settings.pll})"

    @cached_property
    def _scorer(self) -> Scorer:
        settings = self.settings
        if self._endpoint:
            if not self.network.causal:
                raise InputError(f"{settings.name} is masked, and only causal models are served.")
            return ServedScorer(self._endpoint, settings, self.network.tokenizer)
        given = self._checkpoint.live
        if given and not predicts_tokens(given.module):
            raise InputError(
                f"A {type(given.module).__name__} does not predict tokens, so it cannot score. "
                "Load the model with AutoModelForCausalLM or AutoModelForMaskedLM."
            )
        if self.network.causal:
            return CausalScorer(self.network)
        return MaskedScorer(self.network, settings.pll == "within-word")

    @checked
    def token_scores(
        self, texts: Iterable[str], boundaries: bool = False
    ) -> Iterator[tuple[str, TokenScores]]:
        """Of each distinct text that fits the model, in no fixed order."""
        self._settle()
        self._has_scored = True
        distinct = sorted(set(as_texts(texts)))  # Sorted, so that shared prefixes meet.
        scored = 0
        unknown_pieces = []
        for text, scores in self._outcomes(distinct, boundaries):
            if scores is None:
                continue
            scored += 1
            if scores.unknown:
                unknown_pieces.append(text[slice(*scores.unknown[0])])
            yield text, scores
        _warn_of_gaps(self.settings.title, len(distinct) - scored, unknown_pieces)

    def _outcomes(self, texts: list[str], boundaries: bool) -> Iterator[Outcome]:
        written = [text for text in texts if text.strip()]
        if not written:
            return
        # A masked model reads a text once for each of its tokens.
        power = 1 if self._endpoint or self._reading().is_causal else 2
        work = sum(len(text) ** power for text in written)
        with Progress(f"Scoring with {self.settings.title}", work, "") as bar:
            for start in range(0, len(written), _TEXTS_AT_ONCE):
                known, fresh = self._chunk(written[start : start + _TEXTS_AT_ONCE], boundaries)
                bar.skip(sum(len(text) ** power for text, _ in known))
                yield from known
                for text, scores in fresh:
                    bar.update(len(text) ** power)
                    yield text, scores

    def _chunk(self, texts: list[str], boundaries: bool) -> tuple[list[Outcome], Iterable[Outcome]]:
        """Those that are in the cache, and the others as they are computed."""
        if not self._is_cached:
            return [], self._compute(texts, boundaries)
        cache = self._cache(boundaries)
        if self._endpoint and not self._is_server_checked:
            self._check_server(cache)
        known = cache.scores(texts)
        missing = [text for text in texts if text not in known]
        if not missing:
            return list(known.items()), []
        self._reading()  # Kept with the scores, so that a later run needs no PyTorch for it.
        return list(known.items()), cache.keeping(self._compute(missing, boundaries))

    def _check_server(self, cache: ScoreCache) -> None:
        """A server can have other weights under the same name, so one kept text is asked again."""
        self._is_server_checked = True
        if not (sample := cache.sample()):
            return
        text, kept = sample
        try:
            [(_, fresh)] = self._compute([text], False)
        except NoAnswer:
            warn(f"{self._endpoint} does not answer, so its earlier scores are used unchecked.")
            return
        assert fresh is not None
        drift = sum(abs(a - b) for a, b in zip(kept.logprobs, fresh.logprobs, strict=True))
        if drift > _SERVED_DRIFT * len(kept.logprobs):
            cache.forget()

    def _compute(self, texts: list[str], boundaries: bool) -> Iterator[Outcome]:
        fitting = self.encoded(texts)
        for text in set(texts).difference(text for text, _ in fitting):
            yield text, None
        unknown_id = self.network.tokenizer.unk_token_id
        for index, predicted in self._scorer.score([tokens for _, tokens in fitting], boundaries):
            text, tokens = fitting[index]
            own = tokens.own
            ids = [tokens.ids[at] for at in own]
            offsets = [tokens.offsets[at] for at in own]
            unknown = unknown_spans(text, tokens, unknown_id)
            yield text, TokenScores(ids, offsets, unknown, predicted.logprobs, predicted.boundaries)

    def encoded(self, texts: list[str]) -> list[tuple[str, Encoded]]:
        """The texts that the model can take, and their tokens."""
        network = self.network
        space = " " if self.settings.leading_space else ""
        shift = len(space)
        bare_spaces = {network.tokenizer.backend_tokenizer.token_to_id(mark) for mark in "▁Ġ"}
        encoded = network.encode([space + text for text in texts])
        fitting = []
        for text, tokens in zip(texts, encoded, strict=True):
            if len(tokens.ids) > network.max_tokens or not tokens.own:
                continue
            if shift:
                offsets = [(max(a - shift, 0), max(b - shift, 0)) for a, b in tokens.offsets]
                tokens = tokens._replace(offsets=offsets)
            if not network.causal:
                tokens = tokens._replace(words=mask_groups(text, tokens, bare_spaces))
            fitting.append((text, tokens))
        return fitting


def _warn_of_gaps(title: str, unscored: int, unknown_pieces: list[str]) -> None:
    if unscored:
        warn(
            f"No score for {counted(unscored, 'text')}: empty or too long for {title}. For a "
            "document of any length, use `surprisal`, with a word in each row."
        )
    if unknown_pieces:
        warn(
            f"There are unknown tokens in {counted(len(unknown_pieces), 'text')}: {title} cannot "
            f"read {unknown_pieces[0]!r}, for one. The column `unknown` counts them."
        )
