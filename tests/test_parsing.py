import bz2
import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import cli, gunzip, trees, write
from test_stores import contents, posix, shards, start, wait_until

import syntaxlab
from syntaxlab.corpus import documents, parsing

TOY_PARSER = """
import sys
text = sys.stdin.buffer.read().decode()
if "POISON" in text:
    sys.exit("cannot parse poison")
for line in filter(str.split, text.splitlines()):
    for n, word in enumerate(line.split(), 1):
        head = n if word == "CYCLE" else n - 1
        sys.stdout.buffer.write(f"{n}\\t{word}\\t_\\tX\\t_\\t_\\t{head}\\tdep\\t_\\t_\\n".encode())
    sys.stdout.buffer.write(b"\\n")
"""


@pytest.fixture
def toy():
    return "command:" + shlex.join([sys.executable, "-S", str(write("toy.py", TOY_PARSER))])


def train(kind, basque, target):
    sample = "\n\n".join(gunzip(basque).split("\n\n")[:400]) + "\n\n"
    script = Path(__file__).with_name("parser_models.py")
    done = subprocess.run(
        [sys.executable, script, kind, target], input=sample.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return target


@pytest.fixture(scope="module")
def udpipe(basque, tmp_path_factory):
    return f"udpipe:{train('udpipe', basque, tmp_path_factory.mktemp('udpipe') / 'eu.udpipe')}"


@pytest.fixture(scope="module")
def stanza(basque, tmp_path_factory):
    os.environ["STANZA_RESOURCES_DIR"] = str(
        train("stanza", basque, tmp_path_factory.mktemp("stanza"))
    )
    return "stanza:eu"


@pytest.fixture(scope="module")
def basque_lines(basque):
    return re.findall(r"(?m)^# text = (.*)$", gunzip(basque))


def parsed(store):
    return trees("".join(syntaxlab.convert(store)))


def test_every_layout_gives_the_same_documents():
    texts = ["Bat & bi.\nHiru.", "Lau café."]
    lines = "".join(
        json.dumps({"text": text, "url": f"u{n}"}) + "\n\n" for n, text in enumerate(texts)
    )
    escaped = [text.replace("&", "&amp;") for text in texts]
    wiki = "".join(
        f'<doc id="{n}" url="u{n}" title="T">\nT\n\n{text}\n</doc>\n'
        for n, text in enumerate(escaped)
    )
    pq.write_table(pa.table({"text": texts}), "a.parquet")
    files = [
        write("a.txt", "\ufeffBat & bi.\r\nHiru.\r\n\r\n\r\nLau cafe\u0301."),
        write("a.json.gz", gzip.compress(lines.encode())),
        write("wiki/AA/wiki_00.bz2", bz2.compress(wiki.encode())).parent.parent,
        write(
            "wiki_01",
            "".join(json.dumps({"id": "1", "revid": "2", "text": t}) + "\n" for t in escaped),
        ),
        "a.parquet",
    ]
    for source in documents.text_sources(map(str, files), None):
        assert [document.text.strip() for document in documents.read_documents(source)] == texts, (
            source
        )


def test_bad_sources_and_parsers_are_named(toy):
    def parse(text, parser=toy):
        return cli("parse", text, "--parser", parser, "--out", "store", "--overwrite")

    parse(write("a.jsonl", '{"text": "a"}\n{"body": "b"}\n')).refused("a.jsonl, line 2", "`text`")
    parse(write("b.jsonl", '{"text": "a\n')).refused("line 1", "not valid JSON")
    text = write("a.txt", "a")
    parse(text, "spacy:eu").refused("stanza:LANGUAGE")
    parse(text, f"udpipe:{text}").refused("not a UDPipe")
    parse(text, "command:no-such-program | cat").refused("without a shell")
    parse(text, f"command:{shlex.quote(sys.executable)} -c pass").refused("fails even on")


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ufal.udpipe", None)
    cli("parse", write("a.txt", "a"), "--parser", "udpipe:x", "--out", "s").refused(
        'pip install ".[udpipe]"'
    )


def test_breaking_documents_are_set_aside_and_long_sentences_counted(toy):
    text = write("a.txt", "a b\nc\n\nPOISON\n\nd e f g\nh\n\nCYCLE\n\n$(touch x) ;\n")
    store = syntaxlab.parse(text, toy, "store", max_words=3)
    assert [(tree.text, tree.meta("document"), tree.meta("source")) for tree in parsed(store)] == [
        ("a b", "line 1", "a.txt"),
        ("c", "line 1", "a.txt"),
        ("h", "line 6", "a.txt"),
        ("$(touch x) ;", "line 11", "a.txt"),
    ]
    assert store.summary()["dropped"] == {
        "documents that broke the parser": 2,
        "sentences over 3 words": 1,
    }
    assert [name.partition(":")[0] for name in store.shards[0].set_aside] == ["line 4", "line 9"]


def test_a_limit_is_exact_and_can_be_raised_and_a_new_model_redoes_the_work(toy, monkeypatch):
    monkeypatch.setattr(parsing, "_FIRST_SHARD_CHARACTERS", 20)
    text = write("a.txt", "".join(f"word{n}\n\n" for n in range(20)))

    def parse(limit, **options):
        store = syntaxlab.parse(text, toy, "store", max_sentences=limit, workers=1, **options)
        assert [tree.text for tree in parsed(store)] == [f"word{n}" for n in range(limit)]
        assert len(shards("store")) == len(store.shards)
        return shards("store")

    first = parse(6)
    assert parse(6) == first
    assert len(first.items() & (longer := parse(11)).items()) == len(first) - 1
    write("toy.py", TOY_PARSER + "# another model\n")
    with pytest.raises(syntaxlab.InputError, match="--overwrite"):
        parse(11)
    assert not parse(11, overwrite=True).keys() & longer.keys()


@posix
def test_a_killed_parse_resumes_to_the_same_store(udpipe, basque_lines):
    text = write("a.txt", "\n\n".join(basque_lines * 2))
    run = start("parse", text, "--parser", udpipe, "--out", "store", start_new_session=True)
    wait_until(lambda: shards("store"))
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    finished = shards("store")
    cli("count", "pattern {}", "store").refused("unfinished")
    for out in ("store", "whole"):
        syntaxlab.parse(text, udpipe, out, workers=1)
    assert contents("store") == contents("whole") and finished.items() < shards("store").items()


@pytest.mark.parametrize("kind", ["udpipe", "stanza"])
def test_raw_basque_goes_through_the_fofc_study(request, kind, basque_lines, tiny_gpt2):
    text = write("eu.txt", "\n\n".join(basque_lines[:300] + basque_lines[:50] + ["hitz " * 60]))
    basque = (
        f"languages.Basque = {{corpus = ['{text.name}'], parser ="
        f" '{request.getfixturevalue(kind)}'}}"
    )
    result = cli(
        "run",
        "fofc",
        "--out",
        "run",
        "--workers",
        1,
        "--set",
        basque,
        "--set",
        "only=['Basque']",
        "--set",
        f"models=['{tiny_gpt2}']",
    )
    assert result.code == 0, result.err
    run = syntaxlab.open_run("run")
    corpus = run.record["provenance"]["corpora"]["Basque"]
    assert corpus["repeats"] >= 45 and corpus["dropped"]["sentences over 40 words"] >= 1
    assert run.table("counts").set_index("order")["count"]["o-v-aux"] > 10
    pairs = run.table("pairs")
    attested = pairs[pairs["order"] == pairs["attested"]]
    assert len(attested) > 5 and all(
        sentence in text.read_text("utf-8") for sentence in attested["text"]
    )


@pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
def test_a_smaller_study_keeps_the_larger_parse(toy):
    write("a.txt", "a b\nc d\ne f")
    write("toy.py", "open('runs', 'a').write('x')\n" + TOY_PARSER)
    for limit in ({}, {"max_sentences": 1}, {}):
        language = {"corpus": "a.txt", "parser": toy} | limit
        settings = {"languages.Basque": language, "only": ["Basque"], "models": []}
        run = syntaxlab.run_study("fofc", settings=settings, allow_command=True)
        assert run.table("corpora")["sentences"][0] == limit.get("max_sentences", 3)
    assert Path("runs").read_text() == "x"


def test_a_study_file_runs_no_command_without_the_flag(toy):
    language = f"languages.Basque = {{corpus = ['a.txt'], parser = {json.dumps(toy)}}}"
    write("a.txt", "a b")
    write("toy.py", "open('ran', 'w')\n" + TOY_PARSER)
    study = ("run", "fofc", "--set", language, "--set", "only=['Basque']", "--set", "models=[]")
    cli(*study).refused("--allow-command")
    assert cli(*study, "--check").code == 0 and not Path("ran").exists()
    assert cli(*study, "--allow-command").code == 0 and Path("ran").exists()


def test_stanza_gives_what_it_gives_when_called_directly(stanza, basque_lines):
    import stanza as library

    texts = [" ".join(basque_lines[n : n + 3]) for n in range(0, 30, 3)]
    pipeline = library.Pipeline("eu", download_method=None, logging_level="ERROR")
    direct = [
        tree for text in texts for tree in trees(f"{pipeline(text):C}") if len(tree.words) <= 20
    ]
    store = syntaxlab.parse(write("a.txt", "\n\n".join(texts)), stanza, "store", max_words=20)
    assert [tree.words for tree in parsed(store)] == [tree.words for tree in direct]
