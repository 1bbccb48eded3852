"""Faults that the user can mend."""

import difflib
import importlib
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import NamedTuple


class Position(NamedTuple):
    """Lines and columns count from 1."""

    source: str
    line: int
    column: int


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""

    def __init__(self, message: str, at: Position | None = None) -> None:
        super().__init__(message)
        self.at = at
        """Where in a request or a study's TOML the fault is, if that is known."""


class SyntaxlabWarning(UserWarning):
    """The work went on, but its result may not be what was meant."""


_recorded: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def warn(message: str) -> None:
    """Shown wherever the user is working, and kept by any `recording_warnings` in force."""
    recorded = _recorded.get()
    if recorded is not None and message not in recorded:
        recorded.append(message)
    warnings.warn(message, SyntaxlabWarning, stacklevel=2)


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """The warnings given meanwhile, whatever filters hide them from the screen."""
    recorded: list[str] = []
    token = _recorded.set(recorded)
    try:
        yield recorded
    finally:
        _recorded.reset(token)


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search("(s|x|z|ch|sh)$", noun) else "s")


def some_of(names: Sequence[str], shown: int = 5) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def suggest(given: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices nearest to what was given."""
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    near = difflib.get_close_matches(given.lower(), by_lower, n=3)
    if near:
        return "Did you mean " + " or ".join(repr(by_lower[name]) for name in near) + "?"
    names = list(by_lower.values())
    if not names:
        return "There are none."
    return "Choose from: " + ", ".join(names[:20]) + (", …" if len(names) > 20 else ".")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the {extra} extra ({error}). "
            f'In the syntaxlab folder, run: pip install ".[{extra}]"'
        ) from None


def check_format(found: object, newest: int, what: object) -> None:
    """Refuse a saved thing whose format this release cannot read."""
    if not isinstance(found, int):
        raise InputError(f"{what} has no format version, so syntaxlab did not write it.")
    if found > newest:
        raise InputError(
            f"{what} has format {found}, and this syntaxlab reads formats up to {newest}. "
            "Upgrade syntaxlab to open it."
        )


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch has a type for this only on CUDA, and another process can only say so."""
    said = f"{type(error).__name__} {error}"
    return bool(re.search(r"(?i)out ?of ?memory|MemoryError|can(no|')t allocate memory", said))


def quote_advice(text: str, line: int = 1) -> str | None:
    """For a line that does not parse, if it has a word processor's quotes."""
    written = "".join(text.split("\n")[line - 1 : line])
    outside_strings = re.sub(r'"[^"“”„]*"', "", written)
    if curly := re.search("[“”„«»‘’]", outside_strings):
        return f'{curly[0]} is a curly quote. Type straight ones, like ", in a plain-text editor.'
    return None
