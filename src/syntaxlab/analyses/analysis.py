"""The four steps of an analysis, and what each is given."""

import gc
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from syntaxlab.analyses.matches.settings import MatchTable
from syntaxlab.analyses.predictions.evidence import Evidence
from syntaxlab.analyses.predictions.plan import Claim, Outline
from syntaxlab.analyses.predictions.settings import Prediction
from syntaxlab.corpus.workers import Workers
from syntaxlab.errors import recording_warnings, warn
from syntaxlab.items.edited.settings import PairTable
from syntaxlab.items.items import GOOD
from syntaxlab.items.languages import LanguageCorpus
from syntaxlab.items.structure import Structure
from syntaxlab.items.template_settings import Template
from syntaxlab.lm.model import Model
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.progress import Progress
from syntaxlab.report.blocks import Presentation
from syntaxlab.report.labels import Labels
from syntaxlab.report.verdicts import Result

_ONE_MODEL_AT_A_TIME = threading.Lock()
Provenance = Mapping[str, Mapping[str, Any]]
"""By kind of input, and by its name: what identifies it."""


@dataclass(frozen=True)
class Context:
    """What the analyses of a study share."""

    seed: int = 0
    alpha: float = 0.05
    labels: Labels = field(default_factory=Labels)
    models: Sequence[ModelSettings] = ()
    template: Template | None = None
    structure: Structure | None = None
    language_names: Sequence[str] = ()
    """All that the study has, whether or not it runs them."""
    languages: Sequence[LanguageCorpus] = ()
    stated: Sequence[Prediction] = ()
    """The study's predictions on the analysis at hand."""
    lexicons: Callable[[Sequence[str]], Mapping[str, Any]] = lambda _: {}
    """Those that these requests and keys mention."""
    catalogue: str | None = None
    frequencies: Sequence[str] = ()
    match_tables: Mapping[str, MatchTable] = field(default_factory=dict)
    pairs: Mapping[str, PairTable] = field(default_factory=dict)
    edited: Sequence[str] = ()
    """Those of `pairs` that are the items of the analysis at hand."""
    good: str = GOOD
    """The condition that is expected to be the better."""
    made: dict[str, Any] = field(default_factory=dict)
    """Their items, once an analysis has needed them."""
    workers: Workers = field(default_factory=Workers)
    find: Callable[[str], str] = str
    """A name in the study, as a path if it is one."""
    device: str | None = None
    trust_remote_code: bool = False
    loaded: Mapping[str, Model] = field(default_factory=dict)
    """By title: the models that the user has loaded."""

    @property
    def titles(self) -> list[str]:
        """Of the models."""
        return [model.title for model in self.models]

    def source_of_items(self, stimuli: Sequence[object]) -> str:
        """For the analysis at hand, in words."""
        if stimuli:
            return "read from the study's stimuli"
        return "made from corpus sentences" if self.edited else "made from a template"

    def load(self, model: ModelSettings) -> Model:
        if model.title in self.loaded:
            return self.loaded[model.title]
        return Model(model, self.device, trust_remote_code=self.trust_remote_code)

    def each_model[Result](self, work: Callable[[Model], Result]) -> dict[str, Result]:
        """By title. With a scheduler, each model goes to a worker; one that the user has loaded
        stays here."""
        titles = self.titles
        if not self.workers.scheduler or self.loaded:
            return dict(zip(titles, (self._using(own, work) for own in self.models), strict=True))
        tasks = [partial(_on_a_worker, partial(self._using, own, work)) for own in self.models]
        results = {}
        with Progress("Models on the cluster", len(tasks), "models") as bar:
            answers: Iterator[tuple[Result, list[str]]] = self.workers.run(tasks)
            for title, (result, warnings) in zip(titles, answers, strict=True):
                results[title] = result
                for message in warnings:
                    warn(message)
                bar.update()
        return results

    def _using[Result](self, settings: ModelSettings, work: Callable[[Model], Result]) -> Result:
        """Its weights are freed before the next is loaded, unless it is the user's."""
        model = self.load(settings)
        result = work(model)
        if settings.title not in self.loaded:
            model.unload()
            gc.collect()
        return result


def _on_a_worker[Result](work: Callable[[], Result]) -> tuple[Result, list[str]]:
    # A worker's threads share its memory, and PyTorch's settings.
    with _ONE_MODEL_AT_A_TIME, recording_warnings() as warnings:
        return work(), warnings


class Plan(Protocol):
    @property
    def outline(self) -> Outline | Mapping[str, Outline]:
        """Of its table; or if it has several, by what a prediction can be `on`."""

    def preview(self) -> list[str]:
        """Sample stimuli and the size of the job."""


class Measured(Protocol):
    @property
    def provenance(self) -> Provenance: ...


class Summary(Protocol):
    @property
    def evidence(self) -> Evidence | Mapping[str, Evidence]:
        """What predictions are about, likewise."""

    @property
    def claims(self) -> Sequence[Claim]:
        """The predictions that the analysis' own settings make."""


@dataclass(frozen=True)
class Analysis[P: Plan, M: Measured, S: Summary]:
    name: str
    """Its key in a study."""
    plan: Callable[[Context, Any], P | None]
    """Checks all that can be checked quickly. It gives None if there is nothing to do."""
    measure: Callable[[P], M]
    """The only step that touches corpora or models."""
    summarise: Callable[[P, M], S]
    """Estimates and tests."""
    present: Callable[[P, M, S, Sequence[Result]], Presentation]
    """Words, tables and figures, given also the results of the predictions on it."""
