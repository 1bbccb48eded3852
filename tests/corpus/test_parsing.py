import bz2
import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, cli, gunzip, serving, trees, write
from processes import contents, posix, shards, start, wait_until

import syntaxlab
from syntaxlab.cache import cache_folder
from syntaxlab.corpus import documents, parsing
from syntaxlab.corpus.parsers import make_parser, serbian
from syntaxlab.corpus.parsers.literacy import Literacy
from syntaxlab.corpus.store import Store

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


def train(kind, treebank, target):
    sample = "\n\n".join(gunzip(treebank).split("\n\n")[:400]) + "\n\n"
    script = ROOT / "tests/support/parser_models.py"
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
    texts = ["Bat & bi. Hiru.", "Lau café."]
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
        write("a.txt", "\ufeffBat & bi. Hiru.\r\n\r\n\r\nLau cafe\u0301."),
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
    parse(text, "trankit:eu").refused("stanza:LANGUAGE")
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
@pytest.mark.slow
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
@pytest.mark.slow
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
    [made] = {s.where for own in cache_folder("stores").glob("*/") for s in Store.open(own).shards}
    assert "AUX" in made  # The study has screened by its pattern.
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


@pytest.mark.parametrize("kind", ["udpipe", "stanza"])
@pytest.mark.slow
def test_a_screen_changes_no_count(request, kind, basque_lines):
    text, parser = write("eu.txt", "\n\n".join(basque_lines[:100])), request.getfixturevalue(kind)
    where = "pattern { C [form=eta]; V [upos=VERB]; V -> X }"
    whole = syntaxlab.parse(text, parser, "whole", workers=1)
    screened = syntaxlab.parse(text, parser, "screened", where=where, workers=1)
    expected = syntaxlab.count(where, whole, "X.deprel")
    assert syntaxlab.count(where, screened, "X.deprel") == expected and expected.count > 20
    assert screened.summary()["parsed"] < screened.summary()["sentences"] / 2


@pytest.mark.slow
def test_stanza_gives_what_it_gives_when_called_directly(stanza, basque_lines):
    import stanza as library

    texts = [" ".join(basque_lines[n : n + 3]) for n in range(0, 30, 3)]
    pipeline = library.Pipeline("eu", download_method=None, logging_level="ERROR")
    direct = [
        tree for text in texts for tree in trees(f"{pipeline(text):C}") if len(tree.words) <= 20
    ]
    store = syntaxlab.parse(write("a.txt", "\n\n".join(texts)), stanza, "store", max_words=20)
    assert [tree.words for tree in parsed(store)] == [tree.words for tree in direct]


@pytest.mark.parametrize("stop", ["[:2]", "[:-1]"])
def test_a_parser_that_stops_early_gives_no_false_whole(toy, stop):
    write(
        "toy.py",
        TOY_PARSER.replace("text.splitlines())", f"text.split(chr(10) * 2){stop} or [text])"),
    )
    text = write("a.txt", "".join(f"w{n}\n\n" for n in range(9)))
    store = syntaxlab.parse(text, toy, "store")
    assert [tree.text for tree in parsed(store)] == [f"w{n}" for n in range(9)]


def test_a_document_that_comes_back_in_part_is_counted(toy):
    write(
        "toy.py", TOY_PARSER.replace("text.splitlines()", "text.partition('STOP')[0].splitlines()")
    )
    store = syntaxlab.parse(write("a.txt", "a\n\nb\nSTOP\n\nc"), toy, "store")
    assert [tree.text for tree in parsed(store)] == ["a", "c"]
    assert store.summary()["dropped"] == {"documents that broke the parser": 1}


@pytest.mark.parametrize("is_named", [True, False])
def test_a_commands_old_tags_do_not_outlive_its_model(toy, is_named):
    write("toy.py", "tag = open('model/tag').read()" + TOY_PARSER.replace("\\tX\\t", "\\t{tag}\\t"))
    command = toy + " --model=model" if is_named else toy
    for tag in ("NOUN", "VERB"):
        write("model/tag", tag)
        if is_named and tag == "VERB":
            cli("parse", "a.txt", "--parser", command, "--out", "store").refused("--overwrite")
        store = syntaxlab.parse(write("a.txt", "a"), command, "store", overwrite=True)
        assert parsed(store)[0].words[0].upos == tag


@pytest.mark.parametrize(
    "failure",
    [
        "raise RuntimeError('CUDA out of memory')",
        pytest.param("import os; os.kill(os.getpid(), 9)", marks=posix),
    ],
)
def test_running_out_of_memory_is_no_broken_document(toy, failure):
    write("toy.py", TOY_PARSER.replace('sys.exit("cannot parse poison")', failure))
    cli("parse", write("a.txt", "a\n\nPOISON"), "--parser", toy, "--out", "s").refused(
        "out of memory"
    )
    cli("count", "pattern {}", "s").refused("unfinished")


@pytest.mark.slow
def test_stanzas_running_out_of_memory_stops_the_run(stanza, basque_lines, monkeypatch):
    import stanza as library
    import torch

    process = library.Pipeline.bulk_process

    def small_device(self, texts, **options):
        if basque_lines[0] in texts:
            raise torch.OutOfMemoryError
        return process(self, texts, **options)

    monkeypatch.setattr(library.Pipeline, "bulk_process", small_device)
    text = write("a.txt", "\n\n".join(basque_lines[:4]))
    cli("parse", text, "--parser", stanza, "--out", "s").refused("out of memory")


@pytest.mark.slow
def test_a_heading_is_not_joined_to_the_next_sentence(udpipe, basque_lines):
    pages = [f"Albiste nagusiak\n{line}" for line in basque_lines[:20]]
    files = [
        write("mc4.json", "".join(json.dumps({"text": page, "url": "u"}) + "\n" for page in pages)),
        write("own.jsonl", "".join(json.dumps({"text": page}) + "\n" for page in pages)),
        write("wiki_00", "".join(f'<doc id="1">\nT\n\n{page}\n</doc>\n' for page in pages)),
        write("a.txt", "\n".join(pages)),
    ]
    for file in files:
        store = syntaxlab.parse(file, udpipe, f"{file}.store")
        assert [tree.text for tree in parsed(store)].count("Albiste nagusiak") == 20, file


@pytest.mark.parametrize(("count", "width"), [(1, 50), (5, 70), (9, 130)])
def test_wrapped_lines_stay_in_their_sentence(basque_lines, count, width):
    text = textwrap.fill(" ".join(basque_lines[:count]), width)
    records = [
        write(f"{n}.jsonl", json.dumps({"text": text} | more))
        for n, more in enumerate([{}, {"url": "u"}])
    ]
    assert "\n" in text
    for source in documents.text_sources(map(str, [write("a.txt", text), *records]), None):
        assert [document.text for document in documents.read_documents(source)] == [text]


def test_a_sentence_that_a_command_skips_is_counted(toy):
    write(
        "toy.py", TOY_PARSER.replace("text.splitlines()", "text.replace('LONG', '').splitlines()")
    )
    text = write("a.txt", "a b c d e f g h i j\nLONG\nk l m n o p q r s t\n\nLONG\n\nu")
    store = syntaxlab.parse(text, toy, "store")
    assert (len(parsed(store)), store.summary()["dropped"]) == (
        3,
        {"passages that the parser skipped": 2},
    )


def test_a_commands_log_is_no_model_and_a_folders_texts_are_named(toy):
    write("toy.py", "open('logs/log', 'a').write('x')" + TOY_PARSER)
    for name in ("logs/log", "texts/license.txt", "texts/README.md"):
        write(name, "a")
    for _ in range(2):
        result = cli(
            "parse", "texts", "--parser", f"{toy} --log-dir logs", "--out", "store", "--json"
        )
        assert result.json["sentences"] == 1 and "not read: README.md" in result.err


def texts_of(shared, treebank, count):
    path = next((shared / f"data/ud/UD_{treebank}").glob("*test*"))
    return re.findall(r"(?m)^# text = (.*)$", gunzip(path))[:count]


@pytest.mark.parametrize("kind", ["udpipe", "stanza"])
@pytest.mark.parametrize(
    ("treebank", "script"),
    [("Russian-GSD", "Cyrillic"), ("Hebrew-HTB", "Hebrew"), ("Japanese-GSD", "Han")],
)
@pytest.mark.slow
def test_a_script_that_the_parser_has_not_seen(
    request, kind, treebank, script, shared, basque_lines
):
    parser, foreign = request.getfixturevalue(kind), texts_of(shared, treebank, 10)
    cli("parse", write("a.txt", "\n\n".join(foreign)), "--parser", parser, "--out", "a").refused(
        script
    )
    store = syntaxlab.parse(
        write("b.txt", "\n\n".join(basque_lines[:20] + foreign[:3])), parser, "b"
    )
    assert store.summary()["dropped"][f"documents in {script} script"] == 3


@pytest.mark.slow
def test_a_parser_of_another_script_reads_its_own_and_not_latin(shared, basque_lines):
    model = train("udpipe", shared / "data/ud/UD_Hebrew-HTB/he_htb-ud-dev.conllu.gz", "he.udpipe")
    parser = make_parser(f"udpipe:{model}")
    literacy = Literacy(parser, parser.identify(), afresh=False)
    assert literacy.reads("Hebrew", texts_of(shared, "Hebrew-HTB", 10)) is True
    assert literacy.reads("Latin", basque_lines[:10]) is False


@pytest.mark.slow
def test_serbian_in_cyrillic_gives_the_counts_of_latin(shared, udpipe, monkeypatch):
    assert serbian.to_latin("Љубав, ЊЕГОШ и џеп у Ђердапу") == "Ljubav, NJEGOŠ i džep u Đerdapu"
    cyrillic = dict(
        zip(
            ["lj", "nj", "dž", *"abvgdđežzijklmnoprstćufhcčš"],
            "љњџабвгдђежзијклмнопрстћуфхцчш",
            strict=True,
        )
    )
    cyrillic |= {latin.title(): letter.upper() for latin, letter in cyrillic.items()}
    latin = texts_of(shared, "Serbian-SET", None)
    pages = [
        re.sub("|".join(sorted(cyrillic, key=len, reverse=True)), lambda m: cyrillic[m[0]], text)
        for text in latin
    ]
    model = train("udpipe", shared / "data/ud/UD_Serbian-SET/sr_set-ud-dev.conllu.gz", "sr.udpipe")
    data = gzip.compress("".join(json.dumps({"text": page}) + "\n" for page in pages).encode())

    def orders(corpus):
        language = {"corpus": corpus, "parser": f"udpipe:{model}", "max_shards": 1}
        settings = {"languages.Serbian": language, "only": ["Serbian"], "models": []}
        return list(syntaxlab.run_study("fofc", settings=settings).table("counts")["count"])

    expected = orders(write("latin.txt", "\n\n".join(latin)).name)
    assert sum(expected) > 5 and orders(write("own.txt", "\n\n".join(pages)).name) == expected
    with serving(lambda _: (200, data, {})) as address:
        monkeypatch.setattr(documents, "MC4_URL", address + "/{revision}/{file}")
        assert orders("mc4:sr") == expected
    cli("parse", "own.txt", "--parser", udpipe, "--out", "basque").refused("Cyrillic")
