"""`cache`."""

from typing import Annotated, Literal

from typer import Argument, Typer

from syntaxlab.cache import KINDS, cache_bytes, cache_root, clear_cache
from syntaxlab.cli.options import Json, print_json
from syntaxlab.errors import InputError, suggest

app = Typer()


@app.command()
def cache(
    action: Annotated[Literal["show", "clear"], Argument()] = "show",
    kinds: Annotated[list[str] | None, Argument(help=f"Any of {', '.join(KINDS)}; or all.")] = None,
    json: Json = False,
) -> None:
    """Show or clear what is stored. Models are in Hugging Face's cache, not here."""
    chosen = list(KINDS) if "all" in (kinds or []) else kinds or []
    if unknown := set(chosen) - KINDS.keys():
        kind = min(unknown)
        raise InputError(f"The cache has no {kind!r}. {suggest(kind, KINDS)}")
    if action == "clear":
        if not chosen:
            raise InputError(f"Say what to clear: all, or any of {', '.join(KINDS)}.")
        for kind in chosen:
            clear_cache(kind)
    sizes = {kind: cache_bytes(kind) for kind in KINDS}
    if json:
        print_json({"folder": str(cache_root()), "bytes": sizes})
        return
    print(cache_root())
    for kind, size in sizes.items():
        print(f"{size / 1e6:>10,.1f} MB  {kind:<10} {KINDS[kind]}")
