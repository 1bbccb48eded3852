"""Factors: the order of their levels, and the contrasts that code them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy import duckdb

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.stats.formulas.syntax import spelt_number

TREATMENT, SUM = "treatment", "sum"
CONTRASTS = (TREATMENT, SUM, "helmert", "poly", "sdif")


@dataclass(frozen=True)
class Factor:
    codes: Array
    """Each row's level, or −1 where it is missing."""
    levels: list[str]
    contrasts: str = TREATMENT

    @property
    def labels(self) -> Array:
        """Each row's level by name, or None."""
        return np.asarray(np.array([*self.levels, None], object)[self.codes])

    def with_levels(self, levels: Sequence[str]) -> Factor:
        """A row of any other level is missing."""
        places = pd.Index(levels).get_indexer(self.levels)
        return Factor(np.append(places, -1)[self.codes], list(levels), self.contrasts)

    def in_rows(self, rows: Array) -> Factor:
        """Without the levels that do not occur there."""
        part = Factor(self.codes[rows], self.levels, self.contrasts)
        counts = np.bincount(part.codes + 1, minlength=len(self.levels) + 1)[1:]
        return part.with_levels([self.levels[code] for code in np.flatnonzero(counts)])


def label_of(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else spelt_number(float(value))
    return str(value)


def as_factor(values: pd.Series) -> Factor:
    """A categorical keeps its order. Numbers go by size, and text as R sorts it."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Factor(values.cat.codes.to_numpy(int), list(map(label_of, values.cat.categories)))
    is_text = not pd.api.types.is_numeric_dtype(values)
    codes, distinct = pd.factorize(values, sort=not is_text)
    factor = Factor(codes, list(map(label_of, distinct)))
    return factor.with_levels(_collated(tuple(factor.levels))) if is_text else factor


@lru_cache(maxsize=64)
def _collated(labels: tuple[str, ...]) -> list[str]:
    """R sorts with ICU, in which - comes before +, and letter case matters least."""
    if all(label.isascii() and label.isalnum() for label in labels):  # Spares loading DuckDB.
        return sorted(labels, key=lambda label: (label.lower(), label.swapcase()))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        query = "SELECT label FROM unnest(?) AS t(label) ORDER BY label COLLATE en_us, label"
        return [label for (label,) in database.execute(query, [list(labels)]).fetchall()]


def contrasts_named(name: str) -> str:
    plain = name.removeprefix("contr.")
    if plain not in CONTRASTS:
        raise InputError(f"The contrasts {name!r} are not supported. {suggest(plain, CONTRASTS)}")
    return plain


class Coding(NamedTuple):
    matrix: Array
    """Levels × columns."""
    suffixes: list[str]


def coding(levels: Sequence[str], contrasts: str | None) -> Coding:
    """Without `contrasts`, a column for every level."""
    count = len(levels)
    if contrasts is None:
        return Coding(np.eye(count), list(levels))
    numbered = [str(number) for number in range(1, count)]
    level, column = np.indices((count, count - 1))
    match contrasts:
        case "sum":
            return Coding(np.vstack([np.eye(count - 1), -np.ones(count - 1)]), numbered)
        case "helmert":
            return Coding((column + 1.0) * (level == column + 1) - (level <= column), numbered)
        case "sdif":
            steps = [f"{later}-{earlier}" for earlier, later in pairwise(levels)]
            return Coding((column + 1) / count - (level <= column), steps)
        case "poly":
            places = np.arange(count, dtype=float)
            degrees = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))]
            return Coding(Polynomials.fit(places, count - 1).at(places), degrees[: count - 1])
    return Coding(np.eye(count)[:, 1:], list(levels[1:]))


class Polynomials(NamedTuple):
    """Orthonormal over the values that they were fitted to, by the three-term recurrence."""

    centres: list[float]
    norms: list[float]

    @classmethod
    def fit(cls, values: Array, degree: int) -> Polynomials:
        fitted = cls([], [np.sqrt(len(values))])
        for _ in range(degree):
            fitted.centres.append(float(values @ fitted._columns(values)[-1] ** 2))
            fitted.norms.append(1.0)
            fitted.norms[-1] = float(np.linalg.norm(fitted._columns(values)[-1]))
        return fitted

    def at(self, values: Array) -> Array:
        return np.column_stack(self._columns(values)[1:])

    def _columns(self, values: Array) -> list[Array]:
        columns = [np.zeros(len(values)), np.full(len(values), 1 / self.norms[0])]
        for centre, (before, norm) in zip(self.centres, pairwise(self.norms), strict=True):
            columns.append(((values - centre) * columns[-1] - before * columns[-2]) / norm)
        return columns[1:]
