"""The effect under other choices of filter, probe and weights."""

from typing import Any

import pandas as pd

from syntaxlab.analyses.distances.checks import unit_means
from syntaxlab.analyses.distances.measure import Measured
from syntaxlab.analyses.distances.models import is_testable
from syntaxlab.analyses.distances.settings import Distances
from syntaxlab.analyses.distances.variants import UNTRAINED
from syntaxlab.stats.units import difference

ALL_MODELS = "all models"
FILTER_ON, FILTER_OFF = "filter on", "filter off"


def robustness(measured: Measured, settings: Distances) -> pd.DataFrame:
    """A row for each pair, model and `variant`."""
    parts = dict(list(measured.pairs.groupby("model", sort=False, observed=True)))
    if len(parts) > 1:
        parts[ALL_MODELS] = measured.pairs
    rows = []
    for title, pairs in parts.items():
        for kind in (FILTER_ON, FILTER_OFF):
            place = {"model": title, "variant": kind, "setting": None}
            rows += _effects(pairs, settings, kind == FILTER_ON, place)
    for title, model in measured.models.items():
        for repetition in model.repetitions:
            kind, setting, probe = repetition.variant
            place = {
                "model": title,
                "variant": kind,
                "setting": setting,
                "uuas": probe.scores["uuas"],
            }
            rows += _effects(
                repetition.pairs, settings, settings.filter and kind != UNTRAINED, place
            )
    return pd.DataFrame(rows).astype({"setting": "Int64"}) if rows else pd.DataFrame()


def _effects(
    pairs: pd.DataFrame, settings: Distances, is_filtered: bool, place: dict[str, Any]
) -> list[dict[str, Any]]:
    """Each pair's effect, from the units' means."""
    rows = []
    for name, part in pairs.dropna(subset="distance").groupby("pair", sort=False, observed=True):
        kept = part[part["parsed"]] if is_filtered else part
        found = dict.fromkeys(["estimate", "low", "high"], float("nan"))
        if is_testable(kept["condition"], kept["unit"]):
            found = difference(unit_means(kept, settings.levels)).row()
        rows.append({"pair": name} | place | found | {"kept": len(kept) / len(part)})
    return rows
