"""What a page may ask for. Each task is a function in `answers`, which only workers import."""

from enum import Enum, auto
from typing import NamedTuple


class Lane(Enum):
    """Each has its own workers, which keep what its tasks have loaded or counted."""

    PAGES = auto()
    COUNTS = auto()
    FILES = auto()
    MODELS = auto()
    RUNS = auto()


MOST_WORKERS = {Lane.PAGES: 4, Lane.COUNTS: 6, Lane.FILES: 1, Lane.MODELS: 2, Lane.RUNS: 1}
"""With one for files, two tabs cannot save a study at once."""
_FETCHING = 60


class Task(NamedTuple):
    module: str
    lane: Lane
    patience: int | None = 1
    """Its time limit, as a multiple of a search's."""


TASKS = {
    "choices": Task("corpora", Lane.FILES),
    "prepare": Task("corpora", Lane.PAGES, _FETCHING),
    "inventory": Task("inventory", Lane.COUNTS, 10),
    "check_request": Task("matches", Lane.COUNTS),
    "matches": Task("matches", Lane.PAGES),
    "context": Task("matches", Lane.PAGES),
    "request_for_words": Task("words", Lane.COUNTS),
    "clusters": Task("clusters", Lane.COUNTS),
    "export": Task("exports", Lane.COUNTS, 10),
    "commands": Task("exports", Lane.FILES),
    "preview_pairs": Task("pairs", Lane.COUNTS, 10),
    "readings": Task("models", Lane.MODELS, _FETCHING),
    "scores": Task("models", Lane.MODELS, _FETCHING),
    "studies": Task("study_files", Lane.FILES),
    "read_study": Task("study_files", Lane.FILES),
    "save_study": Task("study_files", Lane.FILES),
    "copy_study": Task("study_files", Lane.FILES),
    "draft_study": Task("drafts", Lane.FILES),
    "past_runs": Task("runs", Lane.COUNTS),
    "check_study": Task("runs", Lane.COUNTS, 10),
    "run_study": Task("runs", Lane.RUNS, None),
}
RUN = "run_study"
