"""`cache`."""

from typing import Annotated, Literal

from typer import Argument, Typer

from syntaxlab.cli.options import Json, print_json
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import cache_root, clear_cache, folder_bytes

app = Typer()
_KINDS = {
    "states": "hidden states of treebanks",
    "probes": "trained probes",
    "distances": "probe distances in stimuli",
    "scores": "sentence scores",
    "fits": "mixed models",
    "stores": "corpora that studies indexed or parsed",
    "downloads": "treebanks and mC4",
}


@app.command()
def cache(
    action: Annotated[Literal["show", "clear"], Argument()] = "show",
    kinds: Annotated[
        list[str] | None, Argument(help=f"Any of {', '.join(_KINDS)}; or all.")
    ] = None,
    json: Json = False,
) -> None:
    """Show or clear what is stored. Models are in Hugging Face's cache, not here."""
    chosen = list(_KINDS) if "all" in (kinds or []) else kinds or []
    for kind in set(chosen) - _KINDS.keys():
        raise InputError(f"The cache has no {kind!r}. {suggest(kind, _KINDS)}")
    if action == "clear":
        if not chosen:
            raise InputError(f"Say what to clear: all, or any of {', '.join(_KINDS)}.")
        for kind in chosen:
            clear_cache(kind)
    sizes = {kind: folder_bytes(cache_root() / kind) for kind in _KINDS}
    if json:
        print_json({"folder": str(cache_root()), "bytes": sizes})
        return
    print(cache_root())
    for kind, size in sizes.items():
        print(f"{size / 1e6:>10,.1f} MB  {kind:<10} {_KINDS[kind]}")
