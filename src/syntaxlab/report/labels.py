"""The study's own words for its slots, pairs, factors and levels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from syntaxlab.errors import counted, plural

# These hold the words of sentences, or the names of other things than the design's.
_AS_WRITTEN = {"sentence", "text", "good", "bad", "unit", "without", "model", "reviewer", "formula"}


@dataclass(frozen=True)
class Labels:
    words: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, name: str) -> str:
        """Also of several levels together, such as "sg, same"."""
        if name in self.words:
            return self.words[name]
        return ", ".join(self.words.get(level, level) for level in name.split(", "))

    def plural(self, name: str) -> str:
        return plural(self._noun(name))

    def counted(self, number: int, name: str) -> str:
        return counted(number, self._noun(name))

    def _noun(self, name: str) -> str:
        return self.words.get(name, name.replace("_", " "))

    def term(self, name: str) -> str:
        return self.words.get(name) or " × ".join(map(self._step, name.split(":")))

    def _step(self, name: str) -> str:
        """Such as island[adjunct]."""
        factor, has_level, level = name.removesuffix("]").partition("[")
        return f"{self(factor)} ({self(level)})" if has_level else self(name)

    def cells(self, table: pd.DataFrame) -> pd.DataFrame:
        shown = table.copy()
        for name in table.select_dtypes(["str", "object", "category"]):
            if name == "term":
                shown[name] = table[name].map(self.term)
            elif name not in _AS_WRITTEN:
                shown[name] = table[name].astype(object).map(self._cell)
        return shown

    def _cell(self, value: Any) -> Any:
        return self(value) if isinstance(value, str) else value
