"""Whether a result bears out a published one."""

from enum import StrEnum

from syntaxlab.stats.units import Estimate


class Agreement(StrEnum):
    AGREES = "agrees with"
    DIFFERS = "differs from"
    UNCLEAR = "neither confirms nor contradicts"


def agreement(ours: Estimate, sign: int, margin: float | None, alpha: float) -> Agreement:
    """`sign` is that of the published effect, or 0 for none. Finding no reliable effect shows
    nothing: only a `margin` can show that there is none."""
    is_reliable = ours.p < alpha
    if is_reliable and sign * ours.estimate > 0:
        return Agreement.AGREES
    if margin and ours.p_equivalent(margin) < alpha:
        return Agreement.DIFFERS if sign else Agreement.AGREES
    return Agreement.DIFFERS if is_reliable else Agreement.UNCLEAR
