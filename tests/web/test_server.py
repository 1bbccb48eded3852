"""The workbench's numbers, its guards, and its workers."""

import os
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest
from helpers import cli, conllu, write
from workbench import served

import syntaxlab

OBJECTS = "pattern { V -[obj]-> O }"
DOGS = conllu("dogs/NOUN/2/nsubj chase/VERB/0/root cats/NOUN/2/obj")
ENDLESS_JOIN = "pattern { A []; B []; C []; D []; E []; F []; G [] }"
ENDLESS_REGEX = "pattern { X [form=/(a*)*b/] }"


@pytest.fixture(scope="module")
def bench(tmp_path_factory, shared):
    folder = tmp_path_factory.mktemp("bench")
    write(folder / "dogs.conllu", DOGS)
    write(folder / "json.py", "raise SystemExit")
    named = write(tmp_path_factory.mktemp("elsewhere") / "named.conllu", DOGS)
    write(named.with_name("secret.conllu"), DOGS)
    with served(folder, named) as own:
        yield own


@pytest.fixture(scope="module")
def secret(bench):
    [choices] = bench.results("choices")
    return Path(choices["corpora"][0]["name"]).with_name("secret.conllu")


def get(address, **headers):
    return httpx.get(address, headers=headers, trust_env=False)


def test_only_its_own_page_with_the_token_is_answered(bench):
    origin = bench.address.rsplit("/", 2)[0]
    assert origin.startswith("http://127.0.0.1:")
    assert get(bench.address, Origin=origin).status_code == 200
    refused = [
        get(f"{origin}/"),
        get(f"{origin}/é/main.js"),
        get(bench.address, Host="other.test"),
        get(bench.address, Origin="http://127.0.0.1:1"),
        get(bench.address, Origin="null"),
    ]
    assert [reply.status_code for reply in refused] == [403] * 5


def test_it_reads_only_its_corpora_and_its_folder(bench, secret):
    assert (
        bench.results("prepare", corpora=[str(secret.with_name("named.conllu"))])[0]["words"] == 3
    )
    (bench.folder / "linked").mkdir()
    (bench.folder / "linked/a.conllu").symlink_to(secret)
    for name in (secret, secret.parent, os.path.relpath(secret, bench.folder), "linked"):
        assert "outside" in bench.error("matches", corpora=[str(name)])
    assert "outside" in bench.error("readings", model=str(secret.parent), sentences=["a"])
    assert "outside" in bench.error("read_study", file=str(secret.with_suffix(".toml")))
    assert "line 1" in bench.error("export", corpora=["dogs.conllu"], request=str(secret))
    assert get(f"{bench.address}files/dogs.conllu").status_code == 404
    assert get(f"{bench.address}files/{secret}").status_code == 400
    for name in ("a.py", ".a.conllu", "..%5C.toml"):
        assert httpx.put(f"{bench.address}upload/{name}", trust_env=False).status_code == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('[matches.m]\nrequest = "pattern {{ }}"\ncorpus = "{secret}"', "outside"),
        ('models = ["m"]\n[preferences]\nstimuli = "{secret}"', "outside"),
        (
            '[counts]\n[structure]\npattern.a = "A -> B; B -> C"\ngap = "b-c-a"\n'
            'factors = [["A", "B"], ["B", "C"]]\n'
            '[languages.x]\ncorpus = "dogs.conllu"\nparser = "command:touch ran"',
            "never",
        ),
    ],
)
def test_a_study_reaches_no_further(bench, secret, body, cause):
    write(bench.folder / "far.toml", 'title = "T"\n' + body.format(secret=secret))
    assert cause in bench.error("check_study", file="far.toml")
    run = httpx.post(f"{bench.address}run", json={"file": "far.toml"}, trust_env=False).json()
    while run["is_running"]:
        time.sleep(0.1)
        run = get(f"{bench.address}run").json()
    assert cause in run["events"]["error"]["message"]
    assert not (bench.folder / "ran").exists()


def test_the_grid_and_the_plot_have_the_counts_of_the_library(bench):
    corpora = ["ud:German-GSD", "ud:German-PUD", "ud:Hebrew-HTB"]
    keys = ["O.upos", "V#O"]
    [found] = bench.results("clusters", corpora=corpora, request=OBJECTS, keys=keys)
    grid = found["grid"]
    cells = {
        (*row["labels"], column): number
        for row in grid["rows"]
        for (column, _), number in zip(grid["columns"], row["cells"], strict=True)
        if number
    }
    assert cells == syntaxlab.count(OBJECTS, corpora, keys).cells
    shares = syntaxlab.count(OBJECTS, corpora, ["corpus.language", "V#O"]).shares()
    expected = {
        tuple(row[:2]): tuple(row[2:]) for row in shares.iloc[:, [0, 1, 2, 4, 5]].to_numpy()
    }
    plotted = {
        (point["label"], value): tuple(share.values())
        for point in found["points"]
        for value, share in zip(found["values"], point["shares"], strict=True)
    }
    assert plotted == expected


@pytest.mark.parametrize("kind", ["csv", "counts", "conllu", "html", "expex"])
def test_an_export_is_what_its_command_writes(bench, kind):
    asked = {"corpora": ["ud:Hebrew-HTB"], "request": f"{OBJECTS} % it's", "kind": kind}
    asked |= {"keys": ["{O [upos=NOUN]}", "V#O"], "cell": {"V#O": "V << O"}, "sample": 9, "seed": 3}
    [saved] = bench.results("export", **asked)
    [command] = bench.results("commands", **asked)
    arguments = shlex.split(command)[1:]
    assert cli(*arguments).code == 0
    assert get(f"{bench.address}files/{saved['file']}").content == Path(arguments[-1]).read_bytes()


def test_a_changed_corpus_is_counted_again(bench):
    for copies in (1, 2):
        write(bench.folder / "growing.conllu", DOGS * copies)
        _, total = bench.results("matches", corpora=["growing.conllu"], request=OBJECTS)
        assert total["total"] == copies


def test_a_save_keeps_line_ends_and_never_replaces_another_editors(bench):
    path = write(bench.folder / "mine.toml", 'title = "a"\r\n')
    [read] = bench.results("read_study", file="mine.toml")
    changed = {"file": "mine.toml", "version": read["version"]}
    bench.results("save_study", text='title = "b"\n', **changed)
    [again] = bench.results("save_study", text='title = "c"\n', **changed)
    assert again["is_conflict"] and path.read_bytes() == b'title = "b"\r\n'


@pytest.mark.parametrize("request_text", [ENDLESS_JOIN, ENDLESS_REGEX])
def test_a_slow_request_blocks_no_other_and_meets_its_limit(request_text):
    words = " ".join(f"{'a' * 60}/X/{n}/dep" for n in range(60))
    write("a.conllu", conllu(words))
    with served(Path.cwd(), "--time-limit", 6) as bench, ThreadPoolExecutor() as pool:
        slow = pool.submit(bench.error, "matches", corpora=["a.conllu"], request=request_text)
        time.sleep(1)
        assert bench.results("matches", corpora=["a.conllu"])[1]["total"] == 1
        assert not slow.done()
        assert "limit of 6 seconds" in slow.result()
        assert bench.results("matches", corpora=["a.conllu"])[1]["total"] == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_server(ending):
    write("a.conllu", conllu(" ".join(f"a/X/{n}/dep" for n in range(60))))
    with served(Path.cwd()) as bench, ThreadPoolExecutor() as pool:
        bench.results("matches", corpora=["a.conllu"])
        pool.submit(bench.events, "matches", corpora=["a.conllu"], request=ENDLESS_JOIN)
        time.sleep(0.5)
        workers = psutil.Process(bench.process.pid).children()
        bench.process.send_signal(ending)
        assert workers and not psutil.wait_procs(workers, 30)[1]


def test_bad_arguments_are_refused_at_once(bench):
    assert cli("serve", "nothing.conllu").refused("no corpus")
    assert cli("serve", "--port", httpx.URL(bench.address).port).refused("another --port")
    assert "at most 8" in bench.error("clusters", corpora=["dogs.conllu"], keys=["X.upos"] * 9)
    assert "at most 50" in bench.error("readings", model="m", sentences=["a"] * 51)
    assert "100 characters" in bench.error(
        "request_for_words", corpora=["dogs.conllu"], words="a" * 101
    )
    assert "4 MB" in bench.error("save_study", text="a" * (5 << 20))
