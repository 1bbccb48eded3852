"""Token log-probabilities from an OpenAI-compatible completions endpoint."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import stamina

from syntaxlab.errors import InputError
from syntaxlab.lm.tokens import Encoded, TokenScores

_ATTEMPTS = 8
_LONGEST_WAIT = 600


def check_endpoint(endpoint: str) -> str:
    """The base address, as in http://localhost:8000/v1."""
    try:
        url = httpx.URL(endpoint)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InputError(
            "An endpoint is an address like http://localhost:8000/v1, with no password or query. "
            "A key goes in SYNTAXLAB_API_KEY."
        )
    return str(url).rstrip("/").removesuffix("/completions")


def _key_for(endpoint: str) -> str | None:
    """Study files get passed around, so the environment must name the endpoint as well."""
    named = os.environ.get("SYNTAXLAB_API_ENDPOINT")
    key = os.environ.get("SYNTAXLAB_API_KEY", "").strip()
    return key if key and named and check_endpoint(named) == endpoint else None


def _retry_after(error: BaseException) -> bool | float:
    """Whether to try again, or how many seconds the server asks us to wait first."""
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.TransportError) and not isinstance(
            error, httpx.LocalProtocolError
        )
    if error.response.status_code not in (408, 429) and error.response.status_code < 500:
        return False
    asked = error.response.headers.get("retry-after", "")
    with suppress(ValueError):
        is_seconds = asked.replace(".", "").isdigit()
        wait = (
            float(asked) if is_seconds else parsedate_to_datetime(asked).timestamp() - time.time()
        )
        return max(wait, 0.01) if wait <= _LONGEST_WAIT else False
    return True


class ServedScorer:
    """Sends token ids, so that the text gets exactly one start token, as it does locally."""

    def __init__(self, endpoint: str, model: str, concurrency: int, timeout: float) -> None:
        self.endpoint, self.model = endpoint, model
        self.concurrency, self.timeout = concurrency, timeout

    def score(
        self, encoded: Sequence[Encoded], boundaries: bool
    ) -> Iterator[tuple[int, TokenScores]]:
        key = _key_for(self.endpoint)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        pool = ThreadPoolExecutor(self.concurrency)
        with httpx.Client(headers=headers, timeout=self.timeout) as client:
            try:
                asked = {pool.submit(self._ask, client, t.ids): n for n, t in enumerate(encoded)}
                for reply in as_completed(asked):
                    index = asked[reply]
                    yield index, TokenScores(encoded[index].offsets[1:], reply.result())
            except InputError as error:
                message = str(error).replace(key, "<key>") if key else str(error)
                raise InputError(f"{self.endpoint} {message[:500]}") from None
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, client: httpx.Client, ids: list[int]) -> list[float]:
        body = {"model": self.model, "prompt": ids, "max_tokens": 0, "echo": True, "logprobs": 1}
        try:
            for attempt in stamina.retry_context(on=_retry_after, attempts=_ATTEMPTS, timeout=None):
                with attempt:
                    reply = client.post(
                        f"{self.endpoint}/completions", json=body
                    ).raise_for_status()
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            remedy = (
                "Set SYNTAXLAB_API_KEY, and SYNTAXLAB_API_ENDPOINT to this address."
                if status in (401, 403)
                else "Finished scores are kept."
            )
            raise InputError(
                f"answered HTTP {status}. {remedy} It said: {error.response.text}"
            ) from None
        except httpx.HTTPError as error:
            raise InputError(f"did not answer ({type(error).__name__}). Is it running?") from None
        return _prompt_logprobs(reply, len(ids))


def _prompt_logprobs(reply: httpx.Response, tokens: int) -> list[float]:
    try:
        body: Any = reply.json()
        # Together puts the prompt's values apart from the choices.
        values = list((body.get("prompt") or body["choices"])[0]["logprobs"]["token_logprobs"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            "returned no prompt log-probabilities. It must support `echo` with `logprobs`, "
            "which OpenAI, Gemini and llama.cpp do not."
        ) from None
    if len(values) != tokens:
        raise InputError(
            f"returned {len(values)} log-probabilities for {tokens} prompt tokens. It may ignore "
            "`echo`, add a start token of its own, or use another tokenizer."
        )
    # vLLM writes −9999 for a probability of zero.
    valid = (isinstance(v, int | float) and math.isfinite(v) and -9999 < v <= 0 for v in values[1:])
    if not all(valid) or not any(values[1:]):
        raise InputError("returned null, zero or impossible log-probabilities for the prompt.")
    return [float(value) for value in values[1:]]
