"""NumPy and SciPy each keep threads, which on small matrices only get in each other's way."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from syntaxlab.stats.solver.structure import Structure

_WORTH_THREADS = 600


@cache
def _controller() -> Any:
    return ThreadpoolController()


def fitting_threads(structure: Structure) -> AbstractContextManager[Any]:
    """One, unless the structure's dense part is large."""
    if structure.size - structure.first.size > _WORTH_THREADS:
        return nullcontext()
    limited: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limited
