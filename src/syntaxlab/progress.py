"""Progress and messages: on standard error, or passed to whoever is `watching`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

lazy from tqdm import tqdm

_REPORT_SECONDS = 0.2


@dataclass(frozen=True)
class Step:
    """How far a piece of work has come. A message has only its `description`."""

    description: str
    done: int = 0
    total: int | None = None
    unit: str = ""


# Not a context variable, since work in other threads reports too.
_watchers: list[Callable[[Step], None]] = []


@contextmanager
def watching(watcher: Callable[[Step], None]) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


class _WatchedBar:
    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self.description = description
        self.total = total
        self.unit = unit
        self._done = 0
        self._reported = 0.0

    def __enter__(self) -> Self:
        self.update(0)
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, amount: int = 1) -> None:
        self._done += int(amount)
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            total = self.total and int(self.total)
            _tell(Step(self.description, self._done, total, self.unit))


def _tell(step: Step) -> None:
    for watcher in _watchers:
        watcher(step)


def progress(description: str, total: int | None, unit: str) -> Any:
    """A bar with the time left. Quick steps show nothing, and logs get few lines."""
    if _watchers:
        return _WatchedBar(description, total, unit)
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        smoothing=0.05,
    )


def say(message: str) -> None:
    if _watchers:
        _tell(Step(message))
    else:
        print(message, file=sys.stderr)
