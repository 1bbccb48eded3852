"""Drawing a sample from a cell of a study's table."""

from itertools import permutations
from pathlib import Path

from syntaxlab.audit.labels import item_name
from syntaxlab.audit.review import SUFFIXES, write_review
from syntaxlab.errors import InputError, suggest
from syntaxlab.files import StrPath
from syntaxlab.outputs import check_output
from syntaxlab.report.record import OUTPUTS, open_run
from syntaxlab.studies.context import Context
from syntaxlab.studies.file import StudyFile, read_study
from syntaxlab.studies.languages import LanguageCorpus
from syntaxlab.studies.schema import Study

MAX_SAMPLE = 5000


def draw_sample(
    source: StrPath,
    language: str,
    out: StrPath,
    *,
    order: str | None = None,
    size: int = 30,
    seed: int = 0,
    allow_command: bool = False,
    overwrite: bool = False,
) -> int:
    """Write a review page (.html) or sheet (.xlsx, .csv) for one cell, by default the predicted
    gap.

    `source` is a run's folder or a study. Returns the number of sentences drawn.
    """
    out = Path(out)
    if not 1 <= size <= MAX_SAMPLE:
        raise InputError(f"A sample has from 1 to {MAX_SAMPLE} sentences.")
    file = _saved_study(source) if Path(source).is_dir() else read_study(source)
    study = file.study
    saved = [Path(source, name) for name in OUTPUTS]
    check_output(out, overwrite, [*saved, *file.inputs()], SUFFIXES)
    if not study.structure or language not in study.languages:
        raise InputError(
            f"The study has no language {language!r}. {suggest(language, study.languages)}"
        )
    orders = ["-".join(nodes).lower() for nodes in permutations(study.structure.nodes)]
    order = (order or study.structure.gap).lower()
    if order not in orders:
        raise InputError(f"There is no order {order!r}. {suggest(order, orders)}")
    corpus = LanguageCorpus(Context(file, allow_command=allow_command), language)
    matches = {item_name(m): m for m in corpus.sample(corpus.request(order=order), size, seed)}
    if not matches:
        raise InputError(f"{language} has no case of {order}, so there is nothing to review.")
    write_review(out, list(matches.values()), language, order, overwrite)
    return len(matches)


def _saved_study(folder: StrPath) -> StudyFile:
    record = open_run(folder).record
    return StudyFile(
        Path(folder).name, Study.checked(record["study"], folder), Path(record["folder"])
    )
