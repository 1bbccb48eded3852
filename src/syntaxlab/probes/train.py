"""Training probes once: each finished layer is kept in the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from syntaxlab.arguments import checked
from syntaxlab.cache import versions
from syntaxlab.corpus.sources import Corpora
from syntaxlab.errors import InputError
from syntaxlab.files import StrPath, fingerprint
from syntaxlab.lm.checkpoint import Checkpoint, locate
from syntaxlab.lm.scoring import Scoring
from syntaxlab.probes.saved import SELECTION_SCORE, Kind, Probe, Training
from syntaxlab.probes.treebank import DEFAULT_TREEBANK, Treebank, find_treebank
lazy from syntaxlab.lm.states import StateReader
lazy from syntaxlab.probes.fitting import fit_probes

_VERSION = 4


@checked
def train_probe(
    model: StrPath | Scoring,
    treebank: Corpora = DEFAULT_TREEBANK,
    *,
    dev: Corpora | None = None,
    layers: Sequence[int] | None = None,
    kind: Kind = "distance",
    control: bool = False,
    rank: int = 128,
    seed: int = 0,
    recipe: bool = False,
    revision: str | None = None,
    start: str | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> Probe:
    """Train a probe on each layer (by default, all), and return the best on the dev split.

    `model` is a name, a folder or what `load_model` returns.
    With `control`, each layer's scores gain `control_uuas` and `selectivity`.
    """
    if layers is not None and not layers:
        raise InputError("The list of layers is empty. Leave it out to try them all.")
    if control and kind != "distance":
        raise InputError("The control task is for distance probes.")
    trainings = [Training(kind, rank, seed, recipe)]
    if control:
        trainings.append(Training("control", rank, seed, recipe))
    data = find_treebank(treebank, dev)
    if not isinstance(model, Scoring):
        checkpoint = locate(model, revision, trust_remote_code=trust_remote_code, start=start)
    elif revision or start or trust_remote_code:
        raise InputError(
            "Give a loaded model's revision, start or trust_remote_code to load_model."
        )
    else:
        checkpoint = model.checkpoint
        device = device or model.device
    jobs = dict.fromkeys(all_layers(checkpoint) if layers is None else layers, trainings)
    probes = trained_probes(checkpoint, data, jobs, device)
    if control:
        probes = list(map(_with_control, probes[::2], probes[1::2], strict=True))
    return best_probe(probes)


def _with_control(probe: Probe, control: Probe) -> Probe:
    real = probe.scores["uuas"]
    random = control.scores["uuas"]
    selectivity = None if real is None or random is None else real - random
    return replace(
        probe, layers=[probe.scores | {"control_uuas": random, "selectivity": selectivity}]
    )


def all_layers(checkpoint: Checkpoint) -> range:
    return range(StateReader(checkpoint, "cpu").depth + 1)


def trained_probes(
    checkpoint: Checkpoint,
    treebank: Treebank,
    jobs: Mapping[int, Sequence[Training]],
    device: str | None,
) -> list[Probe]:
    """A probe for each layer and training in `jobs`, in that order."""
    cache = checkpoint.cache(
        "probes", _VERSION, versions("transformers"), checkpoint.key, treebank.description
    )
    keys = [_key(layer, training) for layer in jobs for training in jobs[layer]]
    kept = cache.get_many(keys)
    missing = {
        layer: waiting
        for layer in jobs
        if (waiting := [training for training in jobs[layer] if _key(layer, training) not in kept])
    }
    if missing:
        reader = StateReader(checkpoint, device)
        reader.check_layers(list(missing))
        for probe in fit_probes(reader, treebank, missing):
            key = _key(probe.layer, probe.training)
            kept[key] = probe.to_bytes()
            cache.put({key: kept[key]})
    probes = [Probe.from_bytes(kept[key], "A cached probe") for key in keys]
    return [replace(probe, model=probe.model | checkpoint.describe()) for probe in probes]


def _key(layer: int, training: Training) -> str:
    return fingerprint(layer, vars(training))


def best_probe(probes: Sequence[Probe]) -> Probe:
    """The best of one probe per layer, carrying the scores of them all."""
    by = SELECTION_SCORE[probes[0].training.kind]
    if probes[0].scores[by] is None:
        raise InputError(f"The dev sentences are too short to give {by}. Use a larger dev split.")
    best = max(probes, key=lambda probe: probe.scores[by])
    return replace(best, layers=sorted((p.scores for p in probes), key=lambda row: row["layer"]))
