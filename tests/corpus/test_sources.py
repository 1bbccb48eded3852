"""Nothing in a corpus is skipped unsaid or counted twice."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import pytest
from filelock import FileLock
from helpers import ROOT, cli, conllu, write

import syntaxlab
from syntaxlab import cache
from syntaxlab.corpus import database, indexing

SENTENCES = "pattern {}"


def corpus(name, count):
    return write(name, conllu(*(f"{Path(name).stem}{n}/X/0/root" for n in range(count))))


def count(*corpora):
    return cli("count", SENTENCES, *corpora, "--json")


def test_a_linked_folder_is_read_and_a_loop_is_not():
    corpus("c/a.conllu", 6)
    Path("c/linked").symlink_to(corpus("elsewhere/b.conllu", 6).parent)
    Path("elsewhere/back").symlink_to(Path("c").absolute())
    assert count("c").json["count"] == 12


def test_what_cannot_be_read_is_an_error(monkeypatch):
    corpus("c/a.conllu", 1)
    for name, cause in (("b.conllu.zst", "Unpack"), ("b.conllu.zip", "archive")):
        path = write(f"c/{name}", b"\xff")
        count("c").refused(name, cause)
        path.unlink()
    Path("c/gone.conllu").symlink_to("nowhere")
    count("c").refused("gone.conllu", "broken link")
    Path("c/gone.conllu").unlink()
    corpus("c/private/b.conllu", 1)

    def refusing(allowed, path):  # Permissions do not bind root.
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return allowed(path)

    for name in ("listdir", "scandir"):
        monkeypatch.setattr(os, name, partial(refusing, getattr(os, name)))
    count("c").refused("private", "Permission denied")


def test_what_is_not_read_is_named():
    for name in ("a.conllu", "a.txt", "README.md", "b.txt", ".old/deep/c.conllu"):
        corpus(f"c/{name}", 1)
    syntaxlab.index(corpus("d.conllu", 1), "c/store")
    result = count("c")
    assert result.json["count"] == 1 and "not read: b.txt, store, .old." in result.err


def test_a_file_named_twice_counts_once(shared):
    assert count("ud:Basque-BDT", "ud:Basque-BDT/dev").json["count"] == 3597
    corpus("c/a.conllu", 2)
    os.link("c/a.conllu", "b.conllu")
    result = count("c", "c/../c/a.conllu", "b.conllu")
    assert result.json["count"] == 2 and "read once" in result.err
    shutil.copy("b.conllu", "copy.conllu")
    assert "looks like a copy" in count("b.conllu", "copy.conllu").err


def test_a_store_beside_its_source_is_refused():
    corpus("c/a.conllu", 2)
    syntaxlab.index("c", "store")
    syntaxlab.index("store", "sud", to="sud")
    for corpora in (["c", "store"], ["store", "sud"], ["sud", "c"]):
        count(*corpora).refused("count twice")
    Path("c/a.conllu").rename("c/renamed.conllu")
    Path("c").rename("moved")
    count("store", "moved").refused("count twice")
    write("other/a.conllu", conllu("namesake/X/0/root"))
    assert count("store", "other").json["count"] == 3
    syntaxlab.index(write("c/a.conllu", conllu("later/X/0/root")), "later")
    assert count("store", "later").json["count"] == 3
    cli(
        "probe", "train", "--model", "m", "--treebank", "store", "--dev", "moved", "--out", "p"
    ).refused("also in the training")


@pytest.mark.parametrize("damage", [None, "", '{"format": 1, "compl', "[]", '{"format": 1}'])
def test_a_damaged_manifest_strands_no_shard(damage, monkeypatch):
    files = [corpus(f"{name}.conllu", 2) for name in "ab"]
    syntaxlab.index(files, "store", workers=1)
    whole = Path("store/store.json").read_text()
    Path("store/store.json").unlink() if damage is None else write("store/store.json", damage)
    count("store").refused("store.json", "again")
    monkeypatch.delattr(indexing, "write_shard")
    syntaxlab.index(files, "store", workers=1)
    assert Path("store/store.json").read_text() == whole and count("store").json["count"] == 4


def test_only_a_stores_own_listed_shards_are_ever_removed():
    [first] = syntaxlab.index(corpus("a.conllu", 1), "store").shards
    write("store/store.json", "")
    mine = write("store/c4-eu-0001.parquet", "mine")
    for _ in range(2):
        syntaxlab.index(corpus("b.conllu", 2), "store")
    assert first.path.exists() and count("store").json["count"] == 2
    syntaxlab.index("b.conllu", "store", overwrite=True)
    assert mine.exists() and not first.path.exists()


def test_a_study_waits_for_another_that_indexes_its_corpus(monkeypatch, scratch_folder):
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(scratch_folder / "cache"))
    is_waiting = threading.Event()
    monkeypatch.setattr(cache, "say", lambda _: is_waiting.set())
    shutil.copytree(ROOT / "tests/released", ".", dirs_exist_ok=True)
    first = syntaxlab.run_study("owls.toml", "first", {"models": []})
    [store] = Path("cache/stores").glob("*/")
    write(store / "store.json", "damaged")
    with ThreadPoolExecutor() as pool, FileLock(store / ".lock") as lock:
        second = pool.submit(syntaxlab.run_study, "owls.toml", "second", {"models": []})
        assert is_waiting.wait(20)
        lock.release()
        assert second.result().headlines == first.headlines


def test_a_containers_quota_bounds_workers_and_memory(monkeypatch):
    quota = "import loky.backend.context as c; c._cpu_count_cgroup = lambda _: 1"
    code = f"{quota}\nfrom syntaxlab.corpus.workers import usable_cores\nprint(usable_cores())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"1"
    small = duckdb.connect(config={"memory_limit": "800MiB"})  # Its default in a 1 GiB container.
    assert database._memory_limit(small) == 400 << 20
    monkeypatch.setenv("SYNTAXLAB_WORKER_COUNT", "4")
    assert database._memory_limit(small) == 100 << 20


def test_an_extension_that_fails_locks_no_store():
    syntaxlab.index(corpus("a.conllu", 2), "store")
    cli("index", "a.conllu", write("bad.conllu", "x"), "--out", "store").refused("line 1")
    assert cli("index", "a.conllu", "--out", "store", "--json").json["sentences"] == 2
