"""The cache never lies."""

import hashlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import write

import syntaxlab
from syntaxlab import cache
from syntaxlab.analyses.fits import cached_fit
from syntaxlab.cache import Cache, known_checksum, lock_for
from syntaxlab.lm.checkpoint import locate
from syntaxlab.probes import trainers
from syntaxlab.probes.projection import predict_distances
from syntaxlab.trees.sentence import split_words

TABLE = pd.DataFrame({"g": list("abc") * 8, "x": list("pq") * 12, "y": np.arange(24.0) % 7})


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, scratch_folder):
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(scratch_folder / "cache"))


def test_a_result_is_kept_only_for_its_version_and_determinants():
    Cache("fits", 1, "a").put({"key": b"value"})
    assert Cache("fits", 1, "a").get("key") == b"value"
    assert Cache("fits", 2, "a").get("key") is Cache("fits", 1, "b").get("key") is None


def test_no_damage_gives_a_wrong_value():
    values, kept = {f"key {n}": f"value {n} ".encode() * 40 for n in range(200)}, Cache("fits", 1)
    kept.put(values)
    whole, rng, lost = kept.path.read_bytes(), np.random.default_rng(0), 0
    places = np.flatnonzero(np.frombuffer(whole, np.uint8))
    for place in [*range(110), *rng.choice(places, 150)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        kept.path.write_bytes(damaged)
        found = kept.get_many(values)
        assert found.items() <= values.items()
        assert kept.remember("new", lambda: b"x") == b"x"
        lost += len(found) < len(values)
    assert lost > 100


DAMAGES = {
    "cut short": lambda data: data[: len(data) // 3],
    "overwritten": lambda data: b"not a database" * 99,
    "digits changed": lambda data: data.replace(b"1", b"2"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_entries_of_every_kind_are_recomputed(
    damage, tiny_gpt2, small_treebank, monkeypatch
):
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)

    def results():
        probe = syntaxlab.train_probe(tiny_gpt2, small_treebank, layers=[1], rank=4)
        passages = [split_words("Owls hoot at night")]
        return (
            syntaxlab.load_model(tiny_gpt2).score(["Owls hoot."])["logprob"].tolist(),
            probe.matrix.tolist(),
            predict_distances(locate(tiny_gpt2), [probe], passages, None).distances.tolist(),
            cached_fit("y ~ x + (1|g)", TABLE).fixed,
        )

    first = results()
    for kind in ("scores", "states", "probes", "distances", "fits"):
        files = list(Path("cache", kind).glob("*.sqlite"))
        assert files
        for file in files:
            file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert results() == first


def test_a_fit_is_kept_by_the_order_of_its_levels():
    for levels in ("pq", "qp"):
        table = TABLE.astype({"x": pd.CategoricalDtype(list(levels))})
        assert cached_fit("y ~ x + (1|g)", table).fixed[1].term == f"x{levels[1]}"


def test_a_second_run_waits(monkeypatch):
    kept, is_waiting = Cache("fits", 1), threading.Event()
    monkeypatch.setattr(cache, "_QUIET_WAIT", 0)
    monkeypatch.setattr(cache, "say", lambda _: is_waiting.set())
    with ThreadPoolExecutor() as pool:
        with lock_for(kept.path):
            second = pool.submit(kept.remember, "key", lambda: b"value")
            assert is_waiting.wait(60) and not second.done()
        assert second.result() == b"value"


def test_a_large_file_is_hashed_once_for_each_content(monkeypatch):
    hashed, checksum = [], cache.checksum
    monkeypatch.setattr(cache, "checksum", lambda path: hashed.append(path) or checksum(path))
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", -1)
    for number, data in enumerate([b"a" * 2_000_000, b"b" * 2_000_000], 1):
        path = write("new", data).replace("weights")
        os.utime(path, (0, 0))
        assert {known_checksum(path) for _ in range(3)} == {hashlib.sha256(data).hexdigest()}
        assert len(hashed) == number
