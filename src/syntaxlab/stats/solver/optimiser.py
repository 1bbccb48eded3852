"""A minimum that has been checked: no slope is left, and no direction curves down."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from syntaxlab.arrays import Array

Objective = Callable[[Array], tuple[float, Array]]
"""A deviance and its gradient, in parameters whose standard errors are roughly 1."""
STEP = 1e-3
MAX_ROUNDS = 30
# Less curvature than this is rounding, in a direction that changes nothing.
FLAT = 1e-6
_GOOD_ENOUGH = 1e-6
_CONVERGED = 1e-4
_UNUSABLE = 1e30


class Optimum(NamedTuple):
    point: Array
    value: float
    hessian: Array
    converged: bool


def minimise(objective: Objective, starts: Sequence[Array]) -> Optimum:
    """From the start that leads lowest."""
    safe = guarded(objective)
    if not len(starts[0]):
        return Optimum(starts[0], objective(starts[0])[0], np.empty((0, 0)), True)
    point = min((_descend(safe, start) for start in starts), key=lambda end: end.fun).x
    value, gradient = safe(point)
    for _ in range(MAX_ROUNDS):
        hessian = derivatives(lambda near: safe(near)[1], point)
        hessian = (hessian + hessian.T) / 2
        step, gain = _newton_step(gradient, hessian)
        lower = _lower_along(safe, point, value, step)
        if lower is None:
            break
        is_settled = gain < _GOOD_ENOUGH or np.abs(lower - point).max() < STEP
        point = lower if gain < _CONVERGED else _descend(safe, lower).x
        value, gradient = safe(point)
        if is_settled:
            break
    else:
        return Optimum(point, value, np.full((len(point),) * 2, np.nan), False)
    gain = _newton_step(gradient, hessian)[1]
    return Optimum(point, value, hessian, bool(gain < _CONVERGED and value < _UNUSABLE))


def derivatives(function: Callable[[Array], Array], point: Array) -> Array:
    """By central differences. The first axis is the parameter."""
    moves = STEP * np.eye(len(point))
    return np.array(
        [(function(point + move) - function(point - move)) / (2 * STEP) for move in moves]
    )


def curved_inverse(hessian: Array) -> Array:
    """The inverse, without the directions that change nothing, as lmerTest takes it."""
    if not np.isfinite(hessian).all():
        return hessian
    curvatures, directions = np.linalg.eigh(hessian)
    curved = directions[:, curvatures > FLAT]
    return np.asarray(curved / curvatures[curvatures > FLAT] @ curved.T)


def guarded(objective: Objective) -> Objective:
    """A trial step may go where the arithmetic fails, and is then just a bad step."""

    def safe(point: Array) -> tuple[float, Array]:
        try:
            with np.errstate(all="ignore"):
                value, gradient = objective(point)
        except np.linalg.LinAlgError:
            return _UNUSABLE, np.zeros_like(point)
        if not np.isfinite(value) or not np.isfinite(gradient).all():
            return _UNUSABLE, np.zeros_like(point)
        return value, gradient

    return safe


def _descend(objective: Objective, start: Array) -> optimize.OptimizeResult:
    options = {"maxcor": 30, "maxiter": 500, "ftol": 1e-14, "gtol": 1e-5}
    return optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)


def _newton_step(gradient: Array, hessian: Array) -> tuple[Array, float]:
    """The step, and how much it should gain. At a variance of zero the gradient always vanishes,
    so only the curvature shows whether that is a minimum."""
    curvatures, directions = np.linalg.eigh(hessian)
    slopes = directions.T @ gradient
    lengths = -slopes / np.maximum(np.abs(curvatures), 100 * FLAT)
    gain = float(-slopes @ lengths / 2)
    if curvatures[0] < -1000 * FLAT:
        lengths[0] = np.copysign(max(abs(lengths[0]), 1), lengths[0])
        gain -= curvatures[0] / 2
    return directions @ lengths, gain


def _lower_along(objective: Objective, point: Array, value: float, step: Array) -> Array | None:
    for halvings in range(12):
        trial = point + step / 2**halvings
        if objective(trial)[0] <= value + 1e-14 * abs(value):
            return np.asarray(trial)
    return None
