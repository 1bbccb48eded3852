"""Counting and finding a request's matches in corpora."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar

from syntaxlab.arguments import checked
from syntaxlab.corpus.database import interruptible
from syntaxlab.corpus.indexing import check_target
from syntaxlab.corpus.sources import Corpora, Source, parts, resolve
from syntaxlab.corpus.store import Store
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import warn
from syntaxlab.files import StrPath
from syntaxlab.progress import progress
from syntaxlab.query.advice import absent_terms
from syntaxlab.query.compiler import Query, compile_request
from syntaxlab.query.engine import Found, Work, count_part, find_in_part
from syntaxlab.query.multiword import multiword_hints
from syntaxlab.query.parse import parse_key, read_request
from syntaxlab.query.syntax import Key, Request

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")
# Most requests' terms all occur in a file's first few hundred sentences.
_ADVICE_BYTES = 1 << 20


@dataclass(frozen=True)
class Counts:
    keys: list[str]
    cells: dict[tuple[str, ...], int]
    repeats: int | None = None
    """How many repeated sentences were left out, if any were looked for."""

    @property
    def count(self) -> int:
        return sum(self.cells.values())

    @property
    def clusters(self) -> dict[str, Any]:
        """Counts nested by key, outermost first."""
        if not self.keys:
            return {}
        nested: dict[str, Any] = {}
        for values, number in sorted(self.cells.items()):
            level = nested
            for value in values[:-1]:
                level = level.setdefault(value, {})
            level[values[-1]] = number
        return nested

    def ranked(self) -> list[tuple[tuple[str, ...], int]]:
        return sorted(self.cells.items(), key=lambda cell: (-cell[1], cell[0]))

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [(*values, number) for values, number in self.ranked()]
        return pd.DataFrame(rows, columns=[*self.keys, "count"])

    def _repr_html_(self) -> str:
        return str(self.table.to_html(index=False))


class Searcher:
    """Corpora, opened for any number of requests."""

    def __init__(
        self,
        corpora: Corpora,
        to: str | None = None,
        enhanced: bool = False,
        unique: bool = False,
        workers: Workers | None = None,
    ) -> None:
        check_target(to)
        self.sources: list[Source] = resolve(corpora)
        self.to = to
        self.enhanced = enhanced
        self.workers = workers or Workers()
        self._repeats = None
        if unique:
            from syntaxlab.corpus.repeats import repeated_sentences

            self._repeats = list(repeated_sentences(self.sources, self.workers))
        self.repeats = None if self._repeats is None else sum(map(len, self._repeats))

    def absences(
        self, request: Request, keys: Sequence[Key], has_matches: bool = False
    ) -> list[str]:
        def works() -> Iterator[Work]:
            return (Work(part, self.to) for part in parts(self.sources, _ADVICE_BYTES))

        absent = absent_terms(request, keys, works(), self.enhanced, has_matches)
        return absent + multiword_hints(request, works(), has_matches)

    def advise(self, request: Request, keys: Sequence[Key], has_matches: bool) -> None:
        for message in self.absences(request, keys, has_matches):
            warn(message)

    def count(self, request: Request, keys: Sequence[Key] = ()) -> Counter[tuple[str, ...]]:
        total = Counter[tuple[str, ...]]()
        for counts in self._each(count_part, compile_request(request, keys, self.enhanced)):
            total.update(counts)
        return total

    def find(self, request: Request, keys: Sequence[Key] = ()) -> Iterator[Found]:
        return self._each(find_in_part, compile_request(request, keys, self.enhanced))

    def _each(self, function: Callable[[Query, Work], Result], query: Query) -> Iterator[Result]:
        pairs = zip(parts(self.sources), self._repeats or repeat(None), strict=False)
        tasks = (partial(function, query, Work(part, self.to, skip)) for part, skip in pairs)
        stores = [source for source in self.sources if isinstance(source, Store)]
        total = sum(len(s.shards) for s in stores) if len(stores) == len(self.sources) else None
        with interruptible(), progress("Matching", total, "shards") as bar:
            results: Iterator[Result] = self.workers.run(tasks, threads=self.to is None)
            for result in results:
                bar.update()
                yield result


@checked
def count(
    request: StrPath,
    corpora: Corpora,
    keys: Sequence[str] | str = (),
    *,
    to: str | None = None,
    enhanced: bool = False,
    unique: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Counts:
    """Count a Grew request's matches, clustered by `keys`."""
    keys = [keys] if isinstance(keys, str) else list(keys)
    parsed = read_request(request)
    parsed_keys = [parse_key(key, parsed) for key in keys]
    searcher = Searcher(corpora, to, enhanced, unique, Workers(workers, scheduler))
    cells = searcher.count(parsed, parsed_keys)
    searcher.advise(parsed, parsed_keys, cells.total() > 0)
    return Counts(keys, dict(cells), searcher.repeats)
