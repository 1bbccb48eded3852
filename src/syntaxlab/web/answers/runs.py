"""Checking and running a study, and the runs that are there."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from syntaxlab.errors import InputError
from syntaxlab.report.record import RECORD, Run, open_run
from syntaxlab.study import runner
from syntaxlab.study.file import StudyFile, read_study
from syntaxlab.web.answers.study_files import Named
from syntaxlab.web.workspace import RESULTS, Workspace, own_path


@dataclass(frozen=True)
class PastRun:
    folder: str
    title: str
    created: str
    verdicts: dict[str, int]
    headlines: list[str]
    tables: list[str]
    is_outdated: bool
    """Whether the file that it is named after has changed since."""


def _confined(workspace: Workspace, asked: Named) -> StudyFile:
    file = replace(read_study(asked.path.relative_to(Path.cwd().resolve())), guard=workspace.check)
    for name, language in file.study.languages.items():
        if (language.parser or "").startswith("command:"):
            raise InputError(
                f"The study asks to run a program for {name}, which the workbench never does. If "
                f"you trust it, use a terminal: syntaxlab run {asked.file} --allow-command"
            )
    return file


def check_study(workspace: Workspace, asked: Named) -> str:
    return runner.check_study(_confined(workspace, asked))


def run_study(workspace: Workspace, asked: Named) -> PastRun:
    own_path(RESULTS)
    return _listed(runner.run_study(_confined(workspace, asked)))


def past_runs(_: Workspace) -> list[PastRun]:
    """The newest first."""
    runs = []
    for record in Path(RESULTS).glob(f"*/{RECORD}"):
        with suppress(InputError):  # It may be another program's file.
            own_path(record)
            runs.append(_listed(open_run(record.parent)))
    return sorted(runs, key=lambda run: (run.created, run.folder), reverse=True)


def _listed(run: Run) -> PastRun:
    verdicts = Counter(str(result.verdict) for result in run.predictions.values())
    record = run.record
    title = record["study"]["title"]
    folder = run.folder.as_posix()
    created, tables = record["created"], record["tables"]
    return PastRun(folder, title, created, verdicts, run.headlines, tables, _is_outdated(run))


def _is_outdated(run: Run) -> bool:
    names = [run.folder.name, run.folder.name.rpartition("-")[0]]
    files = [Path(run.record.get("folder", ""), f"{name}.toml") for name in names]
    file = next(filter(Path.is_file, files), None)
    return bool(file and file.stat().st_mtime > (run.folder / RECORD).stat().st_mtime)
