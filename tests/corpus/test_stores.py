import gzip
import os
import signal
from pathlib import Path

import pytest
import stamina
from filelock import FileLock
from helpers import cli, conllu, gunzip, serving, write
from processes import contents, dask_cluster, posix, shards, start, wait_until

import syntaxlab
from syntaxlab.corpus import documents, indexing

REQUEST = "pattern { V -[obj]-> O } without { V -[nsubj]-> S }"


@pytest.fixture(scope="module")
def many_files(basque, tmp_path_factory):
    folder, sentences = tmp_path_factory.mktemp("corpus"), gunzip(basque).split("\n\n")[:-1]
    for number in range(60):
        write(
            folder / f"{number:02}.conllu",
            "\n\n".join(sentences[number * 25 : number * 25 + 300]) + "\n\n",
        )
    return folder


def test_a_store_gives_the_original_back(shared, english, monkeypatch):
    monkeypatch.setattr(indexing, "SHARD_BYTES", 300_000)
    files = [english, shared / "data/ud/UD_Hebrew-HTB/he_htb-ud-dev.conllu.gz"]
    store = syntaxlab.index(files, "store", workers=1)
    assert len(store.shards) > 5
    assert cli("convert", "store").out == "".join(map(gunzip, files))
    assert syntaxlab.count(REQUEST, store, "O.upos") == syntaxlab.count(REQUEST, files, "O.upos")


def test_repeats_count_once_across_shards(many_files, basque):
    distinct = {
        tuple(line.split("\t")[1] for line in s.split("\n") if line[0] != "#")
        for s in gunzip(basque).split("\n\n")[:1775]
    }
    counts = syntaxlab.count(
        "pattern {}", syntaxlab.index(many_files, "store", workers=1), unique=True
    )
    assert (counts.count, counts.repeats) == (len(distinct), 60 * 300 - len(distinct))


@posix
def test_a_killed_run_resumes_to_the_same_store(many_files):
    syntaxlab.index(many_files, "whole", to="sud", workers=1)
    finished = {}
    for wanted, stop in (
        (0, signal.SIGKILL),
        (3, signal.SIGKILL),
        (15, signal.SIGINT),
        (30, signal.SIGKILL),
    ):
        run = start("index", many_files, "--out", "store", "--to", "sud", start_new_session=True)
        wait_until(
            lambda wanted=wanted: (
                Path("store/store.json").exists() and len(shards("store")) >= wanted
            )
        )
        os.killpg(run.pid, stop)
        assert "Traceback" not in run.communicate()[1] and run.returncode != 0
        cli("count", REQUEST, "store").refused("unfinished")
        assert finished.items() <= shards("store").items()
        finished = shards("store")
    syntaxlab.index(many_files, "store", to="sud", workers=1)
    assert finished.items() <= shards("store").items()
    assert contents("store") == contents("whole")


@posix
def test_a_full_disk_keeps_finished_shards(basque):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    files = [write("a.conllu", conllu("a/X/0/root")), basque]
    run = start("index", *files, "--out", "store", "--workers", 1, preexec_fn=small_disk)
    error = run.communicate()[1]
    assert run.returncode == 2 and "Free some space" in error and "store" in error
    finished = shards("store")
    assert len(finished) == 1 and not list(Path("store").glob(".*partial"))
    assert syntaxlab.index(files, "store", workers=1).summary()["sentences"] == 1799
    assert finished.items() < shards("store").items()


def test_a_corrupt_shard_is_named_and_redone_alone(basque, english):
    first, second = syntaxlab.index([basque, english], "store", workers=1).shards
    whole, before = contents("store"), shards("store")
    data = bytearray(second.path.read_bytes())
    data[len(data) // 2] ^= 1
    second.path.write_bytes(data)
    cli("count", REQUEST, "store").refused(second.path.name, "corrupt")
    syntaxlab.index([basque, english], "store", workers=1)
    assert (
        contents("store") == whole and shards("store")[first.path.name] == before[first.path.name]
    )


def test_hidden_copies_are_not_counted_and_new_files_redo_nothing():
    for name in ("c/b.conllu", "c/.ipynb_checkpoints/b.conllu", "c/not-to-release/b.conllu"):
        write(name, conllu("a/X/0/root"))
    assert syntaxlab.index("c", "store").summary()["sentences"] == 1
    before = shards("store")
    write("c/a.conllu", conllu("b/X/0/root"))
    syntaxlab.index("c", "store", workers=1)
    assert before.items() < shards("store").items()


def test_stores_are_guarded(basque, english):
    syntaxlab.index(basque, "store")
    whole = contents("store")
    with FileLock("store/.lock"):
        cli("index", basque, "--out", "store").refused("Another run")
    cli("index", english, "--out", "store").refused("--overwrite")
    namesake = write(f"other/{basque.name}", english.read_bytes())
    cli("index", namesake, "--out", "store").refused("--overwrite")
    cli("index", basque, "--out", "store", "--to", "sud").refused("--overwrite")
    cli("index", "store", "--out", "store").refused("also a source")
    cli("index", basque, "--out", write("mine/notes.txt", "").parent).refused("other files")
    assert contents("store") == whole
    assert (
        cli("index", english, "--out", "store", "--overwrite", "--json").json["sentences"] == 2001
    )
    assert len(shards("store")) == 1
    write("store/store.json", '{"format": 99}')
    cli("count", REQUEST, "store").refused("format 99")


@posix
@pytest.mark.slow
def test_a_dask_cluster_gives_the_local_counts_even_if_a_worker_is_killed(many_files):
    from concurrent.futures import ThreadPoolExecutor

    with dask_cluster() as (client, address):
        victim = min(client.run(os.getpid).values())
        with ThreadPoolExecutor() as pool:
            indexed = pool.submit(
                syntaxlab.index, many_files, "remote", to="sud", scheduler=address
            )
            wait_until(lambda: len(shards("remote")) > 5 or indexed.done())
            os.kill(victim, signal.SIGKILL)
            assert not indexed.done()
        assert indexed.result().summary()["sentences"] == 60 * 300
        assert syntaxlab.count(REQUEST, many_files, "O.upos", scheduler=address) == syntaxlab.count(
            REQUEST, many_files, "O.upos"
        )
        columns = ["text(O)", "corpus.name"]
        listed = syntaxlab.search(REQUEST, many_files, columns, scheduler=address).table
        assert listed.equals(syntaxlab.search(REQUEST, many_files, columns).table)
        remote = syntaxlab.count(
            "pattern { V -[comp:obj]-> O }", "remote", unique=True, scheduler=address
        )
    syntaxlab.index(many_files, "local", to="sud", workers=1)
    assert contents("remote") == contents("local")
    assert remote == syntaxlab.count("pattern { V -[comp:obj]-> O }", "local", unique=True)


def test_ud_names(shared):
    assert syntaxlab.count("pattern {}", "ud:Basque-BDT").count == 3597
    assert syntaxlab.count("pattern {}", "ud:Basque-BDT/dev").count == 1798
    cli("count", "pattern {}", "ud:Basque-BDT/train,dev").refused("no train split")
    for name in ("English-ESL", "Mbya_Guarani-Dooley"):
        cli("count", "pattern {}", f"ud:{name}").refused("without its words")
    cli("count", "pattern {}", "ud:basque").refused("ud:Basque-BDT")


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["hang up", "dropped", "truncated"], None),
        (["truncated"] * 9, "cut short"),
        (["404"], "HTTP 404"),
    ],
)
def test_mc4_downloads(monkeypatch, scratch_folder, faults, cause):
    data, asked = gzip.compress(b'{"text": "Kaixo.", "url": "http://a.example"}\n' * 50), []

    def respond(request):
        asked.append(request.path)
        return {
            "hang up": None,
            "dropped": (200, data[:40], {"Content-Length": len(data)}),
            "truncated": (200, data[:40], {}),
            "404": (404, b"", {}),
            "fine": (200, data, {}),
        }[[*faults, "fine"][len(asked) - 1]]

    monkeypatch.setenv("SYNTAXLAB_CACHE", str(scratch_folder))
    with serving(respond) as address, stamina.set_testing(True, attempts=4):
        monkeypatch.setattr(documents, "MC4_URL", address + "/{revision}/{file}")
        [source] = documents.text_sources(["mc4:eu"], max_shards=1)
        if cause:
            with pytest.raises(syntaxlab.InputError, match=cause):
                list(documents.read_documents(source))
            assert not [f for f in source.path.parent.iterdir() if f.suffix != ".lock"]
        else:
            assert list(documents.read_documents(source)) == [("http://a.example", "Kaixo.")] * 50
    assert set(asked) == {f"/{documents.MC4_REVISION}/c4-eu.tfrecord-00000-of-00064.json.gz"}
