"""Downloads that are retried, checked, and never left half-written."""

from collections.abc import Callable
from pathlib import Path

import httpx
import stamina

from syntaxlab.cache import lock_for, waiting_for
from syntaxlab.errors import InputError
from syntaxlab.files import atomic
from syntaxlab.progress import progress

_ATTEMPTS = 4


class _Damaged(Exception):
    pass


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, httpx.TransportError | _Damaged)


def download(url: str, target: Path, is_whole: Callable[[Path], bool]) -> Path:
    """Fetch `url` unless `target` is already there, and whole."""
    if target.exists() and is_whole(target):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with waiting_for(lock_for(target.parent)):
        if not (target.exists() and is_whole(target)):
            _fetch(url, target, is_whole)
    return target


def _fetch(url: str, target: Path, is_whole: Callable[[Path], bool]) -> None:
    try:
        for attempt in stamina.retry_context(on=_is_passing, attempts=_ATTEMPTS, timeout=None):
            with attempt, atomic(target, overwrite=True) as partial:
                _save(url, partial, target.name)
                if not is_whole(partial):
                    raise _Damaged("the file arrives damaged or cut short")
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        remedy = "Check the name." if status == 404 else "Try again later."
        raise InputError(f"Cannot download {url}: HTTP {status}. {remedy}") from None
    except (httpx.HTTPError, _Damaged) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Check your connection and run again; "
            "finished downloads are kept."
        ) from None


def _save(url: str, path: Path, name: str) -> None:
    with httpx.stream("GET", url, follow_redirects=True, timeout=60) as reply:
        reply.raise_for_status()
        size = int(reply.headers.get("content-length", 0)) or None
        with path.open("wb") as file, progress(name, size, "bytes") as bar:
            for chunk in reply.iter_bytes():
                bar.update(file.write(chunk))
