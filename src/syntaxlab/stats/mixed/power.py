"""How often a study of another size would detect an effect, by simulating from a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg, special

from syntaxlab.arrays import Array
from syntaxlab.errors import InputError, suggest
from syntaxlab.progress import Progress
from syntaxlab.stats.mixed.combinations import Combination, combination_name, weights_of
from syntaxlab.stats.mixed.fitted import Fitted
from syntaxlab.stats.proportions import exact_interval
from syntaxlab.stats.solver.basis import basis_of
from syntaxlab.stats.solver.estimates import solve
from syntaxlab.stats.solver.structure import Grouping, Structure

ROWS = "rows"
MAX_ROWS = 2_000_000
MAX_RUNS = 100_000
_USUAL_MULTIPLES = (0.5, 1, 2, 4)


@dataclass(frozen=True)
class PowerPoint:
    count: int
    rows: int
    power: float
    low: float
    high: float
    """The exact 95% interval, which covers the simulation's uncertainty and not the fit's."""
    untested: int
    """Runs that gave no test, and count as missing the effect."""


@dataclass(frozen=True)
class PowerCurve:
    term: str
    effect: float
    group: str
    alpha: float
    runs: int
    seed: int
    points: list[PowerPoint]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.points))

    def needed(self, power: float = 0.8) -> int | None:
        """The least of the counts tried whose interval lies above `power`."""
        return min((point.count for point in self.points if point.low >= power), default=None)


def power_curve(
    fitted: Fitted,
    term: Combination,
    effect: float,
    group: str | None,
    counts: Sequence[int] | None,
    runs: int,
    alpha: float,
    seed: int,
) -> PowerCurve:
    """The fit's variances and other coefficients are taken as true."""
    if not fitted.estimates.solution.converged or fitted.estimates.separation:
        raise InputError("Power needs a fit that has converged, and has no separation.")
    if not 1 <= runs <= MAX_RUNS or not 0 < alpha < 1 or not np.isfinite(effect) or seed < 0:
        raise InputError(
            f"Power needs a finite effect, 1 to {MAX_RUNS:,} runs, an alpha between 0 and 1, and a "
            "seed of 0 or more."
        )
    weights = weights_of(term, fitted.model.names)
    known = fitted.estimates.solution.coefficients
    truth = known + weights * (effect - weights @ known) / (weights @ weights)
    name, units = _units(fitted, group)
    present = int(units.max()) + 1
    counts = sorted(set(counts or [max(2, round(present * n)) for n in _USUAL_MULTIPLES]))
    if counts[0] < 2 or counts[-1] * len(units) / present > MAX_ROWS:
        raise InputError(f"Each count must be 2 or more, and make at most {MAX_ROWS:,} rows.")
    studies = [_Study(fitted, units, count) for count in counts]
    points = []
    with Progress("Simulating", runs * len(counts), "fits") as bar:
        for count, study in zip(counts, studies, strict=True):
            rng = np.random.default_rng([seed, count])
            p = np.empty(runs)
            for run in range(runs):
                p[run] = study.p_value(truth, weights, rng)
                bar.update()
            hits = int((p < alpha).sum())
            interval = exact_interval(hits, runs)
            points.append(
                PowerPoint(count, len(study.rows), hits / runs, *interval, int(np.isnan(p).sum()))
            )
    return PowerCurve(combination_name(term), effect, name, alpha, runs, seed, points)


def _units(fitted: Fitted, group: str | None) -> tuple[str, Array]:
    """The name of what there is to be more of, and each row's one."""
    model = fitted.model
    levels = {own.name: g.levels for own, g in zip(model.groups, model.groupings, strict=True)}
    levels = levels or {ROWS: np.arange(len(model.rows))}
    name = group or (next(iter(levels)) if len(levels) == 1 else "")
    if name not in levels:
        raise InputError(f"Name the group whose number is to change. {suggest(name, levels)}")
    return name, levels[name]


class _Study:
    """The fitted design with `count` units, each a copy of a real one's rows."""

    def __init__(self, fitted: Fitted, units: Array, count: int) -> None:
        self.fitted = fitted
        original = fitted.estimates.problem
        members = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
        chosen = np.resize(_balanced_order(original.fixed, members), count)
        self.rows = np.concatenate([members[unit] for unit in chosen])
        copies = np.repeat(np.arange(count), [len(members[unit]) for unit in chosen])
        self.groupings = [
            self._copied(each, units, copies) for each in original.structure.groupings
        ]
        fixed = original.fixed[self.rows]
        if not basis_of(fixed).kept.all() or len(fixed) <= fixed.shape[1]:
            raise InputError(f"{count} is too few to estimate every coefficient. Raise that count.")
        self.problem = replace(
            original,
            fixed=fixed,
            trials=original.trials[self.rows],
            offset=original.offset[self.rows],
            structure=Structure(self.groupings if fitted.model.groups else [], len(self.rows)),
        )

    def _copied(self, grouping: Grouping, units: Array, copies: Array) -> Grouping:
        """A group within the units, such as a verb in a model, is new in each copy."""
        is_within = len(np.unique(grouping.levels * (units.max() + 1) + units)) == grouping.count
        levels = grouping.levels[self.rows] + (copies * grouping.count if is_within else 0)
        distinct, renumbered = np.unique(levels, return_inverse=True)
        return Grouping(renumbered, len(distinct), [block[self.rows] for block in grouping.blocks])

    def p_value(self, truth: Array, weights: Array, rng: np.random.Generator) -> float:
        problem = replace(self.problem, response=self._draw(truth, rng))
        estimates = solve(problem, [problem.structure.spherical(1)])
        p = float(estimates.tests(weights[None]).p[0])
        if not (np.isnan(p) and estimates.separation):
            return p
        # An effect large enough to separate the data has no Wald test, but is not thereby missed.
        full = estimates.solution
        others = problem.fixed @ linalg.null_space(weights[None])
        reduced = solve(replace(problem, fixed=others)).solution
        gain = max(reduced.criterion - full.criterion, 0)
        return float(special.chdtrc(1, gain)) if full.converged and reduced.converged else p

    def _draw(self, truth: Array, rng: np.random.Generator) -> Array:
        problem = self.problem
        structure = self.fitted.estimates.problem.structure
        solution = self.fitted.estimates.solution
        spread = np.sqrt(solution.variance)
        predictor = problem.fixed @ truth + problem.offset
        roots = structure.roots(solution.parameters)
        for original, copied, root in zip(structure.groupings, self.groupings, roots, strict=True):
            effects = spread * rng.standard_normal((copied.count, original.width)) @ root.T
            predictor += (original.columns[self.rows] * effects[copied.levels]).sum(axis=1)
        if problem.family:
            return problem.family.draw(predictor, problem.trials, rng)
        return np.asarray(predictor + spread * rng.standard_normal(len(predictor)))


def _balanced_order(fixed: Array, members: list[Array]) -> Array:
    """The units, in an order whose every start has the conditions in about their real shares."""
    firsts = fixed[[rows[0] for rows in members]]
    owners = np.repeat(np.arange(len(members)), list(map(len, members)))
    is_between = (fixed[np.concatenate(members)] == firsts[owners]).all(axis=0)
    is_coded = np.array([len(np.unique(column)) <= 3 for column in firsts.T])
    keys = np.column_stack([np.zeros(len(firsts)), firsts[:, is_between & is_coded]])
    conditions = np.unique(keys, axis=0, return_inverse=True)[1]
    places = np.empty(len(members))
    for condition in range(conditions.max() + 1):
        own = np.flatnonzero(conditions == condition)
        # Steps of the golden ratio spread any start over a table that is sorted by a predictor.
        ranks = np.argsort(np.argsort(np.arange(len(own)) * 0.6180339887 % 1))
        places[own] = (ranks + 0.5) / len(own)
    return np.argsort(places, kind="stable")
