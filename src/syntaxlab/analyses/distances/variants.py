"""The probes that a study needs for a model: its main one, and those that test its robustness."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from syntaxlab.analyses.analysis import Context
from syntaxlab.analyses.distances.settings import ProbeSettings, Robustness
from syntaxlab.lm.checkpoint import Checkpoint
from syntaxlab.probes.saved import Probe, Training, shipped_probe
from syntaxlab.probes.train import all_layers, best_probe, trained_probes
from syntaxlab.probes.treebank import DEFAULT_TREEBANK, Treebank, find_treebank

SPEARMAN, UNTRAINED = "layer by Spearman", "untrained weights"


class Variant(NamedTuple):
    kind: str
    setting: int | None
    probe: Probe


class ProbeChoice:
    def __init__(self, context: Context, wanted: ProbeSettings, robustness: Robustness) -> None:
        self.context = context
        self.wanted = wanted
        self.robustness = robustness
        self.training = Training("distance", self.wanted.rank, context.seed, self.wanted.recipe)
        self.others = [("seed", n, replace(self.training, seed=n)) for n in self.robustness.seeds]
        self.others += [("rank", n, replace(self.training, rank=n)) for n in self.robustness.ranks]
        self.has_default_treebank = wanted.treebank == DEFAULT_TREEBANK and not wanted.dev
        if not self.has_default_treebank:
            self.treebank()

    def treebank(self) -> Treebank:
        find = self.context.find
        return find_treebank(find(self.wanted.treebank), self.wanted.dev and find(self.wanted.dev))

    def _train(self, checkpoint: Checkpoint, jobs: dict[int, list[Training]]) -> list[Probe]:
        return (
            trained_probes(checkpoint, self.treebank(), jobs, self.context.device) if jobs else []
        )

    def main(self, checkpoint: Checkpoint) -> Probe:
        layer = self.wanted.layer
        shipped = shipped_probe(checkpoint, self.training)
        if shipped and self.has_default_treebank and layer in (None, shipped.layer):
            return shipped
        layers = all_layers(checkpoint) if layer is None else [layer]
        return best_probe(self._train(checkpoint, {n: [self.training] for n in layers}))

    def variants(self, checkpoint: Checkpoint, main: Probe) -> list[Variant]:
        robustness = self.robustness
        jobs = defaultdict[int, list[Training]](list)
        scores = main.layers
        if robustness.layers or (robustness.spearman and self.wanted.layer is not None):
            jobs.update({layer: [self.training] for layer in all_layers(checkpoint)})
        elif robustness.spearman:
            jobs[_best_by_spearman(scores)].append(self.training)
        for _, _, training in self.others:
            jobs[main.layer].append(training)
        trained = {(probe.layer, probe.training): probe for probe in self._train(checkpoint, jobs)}
        plain = {
            layer: probe
            for (layer, training), probe in trained.items()
            if training == self.training
        }
        variants = [
            Variant(kind, n, trained[main.layer, training]) for kind, n, training in self.others
        ]
        if robustness.spearman:
            layer = _best_by_spearman([probe.scores for probe in plain.values()])
            variants.append(Variant(SPEARMAN, layer, plain[layer]))
        if robustness.layers:
            variants += [Variant("layer", layer, probe) for layer, probe in plain.items()]
        return variants

    def untrained(self, checkpoint: Checkpoint, main: Probe) -> tuple[Checkpoint, Variant]:
        random = checkpoint.untrained(self.training.seed)
        return random, Variant(
            UNTRAINED, None, self._train(random, {main.layer: [self.training]})[0]
        )


def _best_by_spearman(scores: list[dict[str, float]]) -> int:
    return int(max(scores, key=lambda row: row["dspr"] or 0)["layer"])
