"""Starting from plain words."""

from syntaxlab.query.plain_words import request_for
from syntaxlab.web.answers.asked import Chosen
from syntaxlab.web.workspace import Workspace


class Words(Chosen):
    words: str


def request_for_words(workspace: Workspace, asked: Words) -> str:
    return request_for(asked.words, asked.searcher(workspace))
