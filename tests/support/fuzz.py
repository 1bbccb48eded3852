"""`python tests/support/fuzz.py PARSER SECONDS` feeds one of our parsers from atheris. Only a
result or an InputError may come out. atheris 3.0 must be built with its check of Python's version
lifted."""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

from helpers import conllu

from syntaxlab import InputError
from syntaxlab.analyses.predictions.expectation import parse_expectation
from syntaxlab.items.edited.edits import parse_conditions
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_request
from syntaxlab.stats.formulas.terms import parse_formula
from syntaxlab.trees.conllu import parse_block, read_blocks
from syntaxlab.trees.rows import sentences
from syntaxlab.trees.writing import format_rows

DOGS = "# text = Dogs bark\n" + conllu("Dogs/NOUN/2/nsubj bark/VERB/0/root")
FUSED = "1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n" + conllu("de/ADP/2/case le/DET/0/root")
FOLDER = tempfile.TemporaryDirectory()
CORPUS = Path(FOLDER.name, "dogs.conllu")
CORPUS.write_text(DOGS)


def text(data):
    return data.decode(errors="replace")


def read_conllu(data):
    file = CORPUS.with_stem("fuzzed")
    file.write_bytes(data)
    tables = list(map(parse_block, read_blocks(file, 100)))
    return [(format_rows(rows), [own.text for own in sentences(rows)]) for rows in tables]


PARSERS = {
    "conllu": (
        read_conllu,
        [
            DOGS,
            FUSED,
            DOGS[:-1] + "2.1\tx\t_\t_\t_\t_\t_\t_\t2:dep\t_\n",
            "# global.columns = ID FORM HEAD X:Y\n1\ta\t0\t*\n",
        ],
    ),
    "requests": (
        lambda data: Searcher(CORPUS).count(parse_request(text(data))),
        [
            'pattern { e: V -[1=nsubj, !deep]-> S; S [upos=NOUN|"X", !Case]|[form=/d.*/i] }',
            'pattern { X []; proj_size(X) + 1 > count { X -> Y } } without { X.lemma = re"a\\|b" }',
            'global { is_projective } with { X []; X.position[gap=2, min=1] = "a" }',
            "pattern { X [lemma=lex.word]; sum(length(X,Y)) { X -> Y } >= -1.5 }"
            "\n#BEGIN lex\nword\nbark\n#END",
        ],
    ),
    "edits": (
        lambda data: parse_conditions(text(data), ["V", "S"], "fuzzed"),
        [
            'flip V.Number; S.form = "a"; V.Case = Nom',
            'swap S head(V); move S after phrase(V); insert "to" before S as P; delete P',
        ],
    ),
    "predictions": (
        lambda data: parse_expectation(text(data)),
        ['[a=b, c<>"d"|e] - 2 * ([a=1] + [f=g]) / 3 > 0.5', "[a=b] = [a=c]"],
    ),
    "formulas": (
        lambda data: parse_formula(text(data)),
        [
            'log(y) ~ (a + `b c`)^2 * I(x^2) - a:b + relevel(f, "u") + (1 + x || g/h)',
            "cbind(a, b) ~ 0 + poly(x, 2) %in% f",
        ],
    ),
}


def feed(name, data):
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        PARSERS[name][0](data)


def main(name, seconds):
    import atheris

    seeds = Path(FOLDER.name, "seeds")
    seeds.mkdir()
    for number, seed in enumerate(PARSERS[name][1]):
        (seeds / str(number)).write_text(seed)
    counters = {}

    # atheris cannot yet rewrite the bytecode of Python 3.15, so it is told of branches this way.
    def branch(code, source, target):
        if "syntaxlab" not in code.co_filename and "lark" not in code.co_filename:
            return sys.monitoring.DISABLE
        if (code, source, target) not in counters:
            counters[code, source, target] = atheris._reserve_counter()
        return atheris._trace_branch(counters[code, source, target])

    events = sys.monitoring.events
    sys.monitoring.use_tool_id(sys.monitoring.COVERAGE_ID, "atheris")
    for event in (events.BRANCH_LEFT, events.BRANCH_RIGHT):
        sys.monitoring.register_callback(sys.monitoring.COVERAGE_ID, event, branch)
    sys.monitoring.set_events(sys.monitoring.COVERAGE_ID, events.BRANCH_LEFT | events.BRANCH_RIGHT)
    options = [f"-max_total_time={seconds}", "-max_len=400", "-len_control=0", "-timeout=15"]
    atheris.Setup([sys.argv[0], str(seeds), *options], lambda data: feed(name, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
