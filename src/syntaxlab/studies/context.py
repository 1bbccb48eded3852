"""What every analysis is given."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from syntaxlab.corpus.workers import Workers
from syntaxlab.lm.model import Model
from syntaxlab.lm.settings import ModelSettings
from syntaxlab.report.record import Findings
from syntaxlab.studies.file import StudyFile
from syntaxlab.studies.schema import Study


@dataclass(frozen=True)
class Context:
    file: StudyFile
    device: str | None = None
    workers: Workers = field(default_factory=Workers)
    allow_command: bool = False
    trust_remote_code: bool = False

    @property
    def study(self) -> Study:
        return self.file.study

    @property
    def models(self) -> list[ModelSettings]:
        """With folders found beside the study file. A served model's name is the server's."""

        def placed(model: ModelSettings) -> dict[str, Any]:
            if model.endpoint:
                return {"tokenizer": self.file.find(model.tokenizer or model.name)}
            return {"name": self.file.find(model.name), "label": model.title}

        return [model.model_copy(update=placed(model)) for model in self.study.models]

    def load(self, model: ModelSettings) -> Model:
        return Model(model, self.device, trust_remote_code=self.trust_remote_code)


class Analysis(Protocol):
    """Making one checks all that can be checked quickly, so that long work does not fail late."""

    def preview(self) -> list[str]:
        """Sample stimuli and the size of the job."""

    def run(self, findings: Findings) -> None: ...
