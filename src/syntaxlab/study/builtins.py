"""The studies that come with syntaxlab."""

from pathlib import Path

BUILTIN = Path(__file__).parent / "builtin"


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN.glob("*.toml"))}
