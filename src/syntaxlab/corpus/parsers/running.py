"""Running a parser so that a bad document, and only that, is set aside."""

from collections.abc import Sequence

from syntaxlab.corpus.parsers import Parser
from syntaxlab.corpus.parsers.stages import Screen, ScreenError
from syntaxlab.errors import InputError, is_out_of_memory
from syntaxlab.trees.conllu import MAX_WORDS, Block, parse_block

Parsed = list[str | None] | Exception
"""A document's sentences as the parser gives them, or what it raised."""


def parse_all(
    parser: Parser, documents: Sequence[str], max_words: int, screen: Screen | None = None
) -> list[Parsed]:
    """A batch that fails is halved until the documents that break the parser stand alone."""
    results: list[Parsed] = []
    waiting = [documents]
    while waiting:
        texts = waiting.pop()
        try:
            results += _checked(parser, texts, max_words, screen)
        except OSError, ScreenError:
            raise
        except Exception as error:  # A parser may raise anything.
            if len(texts) > 1:
                waiting += [texts[len(texts) // 2 :], texts[: len(texts) // 2]]
                continue
            if is_out_of_memory(error):
                raise InputError(
                    f"The parser ran out of memory on one document ({str(error)[:200]}). Finished "
                    "shards are kept: run the command again, with fewer --workers."
                ) from None
            results.append(error)
            _check_parser_works(parser)
    return results


def _checked(
    parser: Parser, texts: Sequence[str], max_words: int, screen: Screen | None = None
) -> list[list[str | None]]:
    parsed = parser.parse(texts, max_words, screen)
    trees = "\n\n".join(tree for document in parsed for tree in document if tree)
    parse_block(Block(trees.encode(), "its output"), ["word"])
    return parsed


def _check_parser_works(parser: Parser) -> None:
    """A parser that fails on anything at all must not have every document set aside."""
    try:
        _checked(parser, ["Test."], MAX_WORDS)
    except Exception as error:
        raise InputError(f"The parser fails even on the text 'Test.': {error}") from None
