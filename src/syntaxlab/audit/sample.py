"""Drawing a sample from a cell of a study's table."""

from pathlib import Path

from syntaxlab.audit.labels import item_name
from syntaxlab.audit.review import write_review
from syntaxlab.errors import InputError, suggest
from syntaxlab.items.languages import LanguageCorpus

MAX_SAMPLE = 5000


def draw(
    language: LanguageCorpus, order: str | None, size: int, seed: int, out: Path, overwrite: bool
) -> int:
    """Returns the number of sentences drawn. One label serves for all the copies of one."""
    if not 1 <= size <= MAX_SAMPLE:
        raise InputError(f"A sample has from 1 to {MAX_SAMPLE} sentences.")
    orders = language.structure.all_orders
    order = (order or language.structure.gap).lower()
    if order not in orders:
        raise InputError(f"There is no order {order!r}. {suggest(order, orders)}")
    sample = language.sample(language.request(order=order), size, seed)
    matches = {item_name(match): match for match in sample}
    if not matches:
        raise InputError(f"{language.name} has no case of {order}, so there is nothing to review.")
    write_review(out, list(matches.values()), language.name, order, overwrite)
    return len(matches)
