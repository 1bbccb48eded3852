"""Progress and messages: on standard error, or passed to whoever is `watching`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

lazy from tqdm import tqdm

_REPORT_SECONDS = 0.2
_QUIET_SECONDS = 2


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


class Progress:
    """A bar with the time left. Quick steps show nothing, and logs get few lines. With no
    `unit`, only the share that is done is shown."""

    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self.description = description
        self.total = total
        self.unit = unit
        self._done = 0
        self._started = time.monotonic()
        self._reported = 0.0
        self._bar: Any = None

    def __enter__(self) -> Self:
        self.update(0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, amount: int = 1) -> None:
        self._done += int(amount)
        now = time.monotonic()
        if _watchers and now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            _tell(Step(self.description, self._done, self.total and int(self.total), self.unit))
        elif self._bar is not None:
            self._bar.total = self.total
            self._bar.update(amount)
        elif not _watchers and now - self._started >= _QUIET_SECONDS:
            self._bar = self._drawn()

    def skip(self, amount: int) -> None:
        """For work that was done already, which says nothing of the time left."""
        self.total = self.total and self.total - amount

    def _drawn(self) -> Any:
        bar = tqdm(
            desc=self.description,
            total=self.total,
            unit=f" {self.unit}",
            bar_format=None if self.unit else "{l_bar}{bar}| [{elapsed}<{remaining}]",
            delay=_QUIET_SECONDS,
            mininterval=_REPORT_SECONDS if sys.stderr.isatty() else 15,
            smoothing=0.05,
        )
        # It is made only now, since importing it takes as long as a small count.
        bar.last_print_t = bar.start_t = bar.start_t - (time.monotonic() - self._started)
        bar.update(self._done)
        return bar


def _tell(step: Step) -> None:
    for watcher in _watchers:
        watcher(step)


def say(message: str) -> None:
    if _watchers:
        _tell(Step(message))
    else:
        print(message, file=sys.stderr)
