"""Downloads that are retried, resumed and checked, and never used half-written."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import httpx
import stamina

from syntaxlab.cache import lock_for, waiting_for
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import InputError
from syntaxlab.files import PARTIAL
from syntaxlab.progress import Progress

_ATTEMPTS = 4
_AT_A_TIME = 4
_LONGEST_WAIT = 120
# Sizes and ranges are of the bytes as they are stored.
_UNCOMPRESSED = {"Accept-Encoding": "identity"}
_stopping = threading.local()


class _Damaged(Exception):
    pass


@cache
def _client() -> httpx.Client:
    return httpx.Client(follow_redirects=True, timeout=60)


def a_few_at_a_time[Result](tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """After a failure or Ctrl-C, the downloads that are under way stop too."""
    stopped = threading.Event()

    def stoppable(task: Callable[[], Result]) -> Callable[[], Result]:
        def run() -> Result:
            _stopping.event = stopped
            try:
                return task()
            finally:
                del _stopping.event

        return run

    results: Iterator[Result] = Workers(_AT_A_TIME).run(map(stoppable, tasks), threads=True)
    try:
        yield from results
    finally:
        stopped.set()


def remote_size(url: str) -> int | None:
    """None if there is no such file."""

    def ask() -> int | None:
        reply = _client().head(url, headers=_UNCOMPRESSED)
        if reply.status_code == httpx.codes.NOT_FOUND:
            return None
        if "content-length" not in reply.raise_for_status().headers:
            raise _Damaged("the server does not give its size")
        return int(reply.headers["content-length"])

    return _retried(url, ask)


def download(url: str, target: Path, is_whole: Callable[[Path], bool], bar: Any = None) -> Path:
    """Fetch `url` unless `target` is already there, and whole. `bar` is one that several share."""
    if target.exists() and is_whole(target):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}{PARTIAL}")

    def fetch() -> None:
        _save(url, partial, target.name, bar)
        if not is_whole(partial):
            partial.unlink()
            raise _Damaged("the file arrives damaged or cut short")
        partial.replace(target)

    with waiting_for(lock_for(target)):
        if not (target.exists() and is_whole(target)):
            _retried(url, fetch)
    return target


def _retried[Result](url: str, work: Callable[[], Result]) -> Result:
    try:
        return stamina.retry(on=_wait_for, attempts=_ATTEMPTS, timeout=None)(work)()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        remedy = "Check the name."
        if status != httpx.codes.NOT_FOUND:
            remedy = "Try again later; finished downloads are kept."
        raise InputError(f"Cannot download {url}: HTTP {status}. {remedy}") from None
    except (httpx.HTTPError, _Damaged) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Check your connection and run again; "
            "finished downloads are kept."
        ) from None


def _wait_for(error: BaseException) -> bool | float:
    """Whether the fault may pass, or the seconds after which the server says that it will."""
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.TransportError | _Damaged)
    reply = error.response
    asked = reply.headers.get("retry-after", "")
    if asked.isdigit():
        return float(asked) if int(asked) <= _LONGEST_WAIT else False
    return reply.status_code == httpx.codes.TOO_MANY_REQUESTS or reply.is_server_error


def _save(url: str, path: Path, name: str, bar: Any) -> None:
    """Adds to what an earlier attempt left, if the server allows."""
    done = path.stat().st_size if path.exists() else 0
    headers = {"Range": f"bytes={done}-", **_UNCOMPRESSED} if done else {}
    with _client().stream("GET", url, headers=headers) as reply, ExitStack() as held:
        if done and reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        reply.raise_for_status()
        if bar is None:
            size = int(reply.headers.get("content-length", 0)) or None
            bar = held.enter_context(Progress(name, size, "bytes"))
        is_rest = reply.status_code == httpx.codes.PARTIAL_CONTENT
        file = held.enter_context(path.open("ab" if is_rest else "wb"))
        for chunk in reply.iter_bytes():
            if hasattr(_stopping, "event") and _stopping.event.is_set():
                raise KeyboardInterrupt
            bar.update(file.write(chunk))
