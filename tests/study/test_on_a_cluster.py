"""A study's models on Dask workers."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from helpers import tiny_model
from processes import dask_cluster, posix, wait_until

import syntaxlab
from syntaxlab.lm.network import Network

HEADS = {"The": "subject", "subject": "verb", "near": "place", "the": "place", "place": "subject"}
SLOTS = {
    "subject": [{"text": text} for text in ("dog", "cat", "king", "boy", "girl", "cow")],
    "place": ["door", "tree", "river", "wall"],
    "verb": [{"text": "runs", "condition": "good"}, {"text": "run", "condition": "bad"}],
}


def study_of(models, treebank):
    ratings = pd.DataFrame({"sentence": [f"A dog saw {'a ' * n}cat." for n in range(8)]})
    return {
        "title": "T",
        "models": models,
        "frequencies": "wordfreq:en",
        "template": {
            "sentence": "The {subject} near the {place} {verb}",
            "slots": SLOTS,
            "heads": HEADS,
        },
        "preferences": {},
        "distances": {
            "condition": "condition",
            "levels": ["good", "bad"],
            "unit": "subject",
            "pairs": {"link": {"words": ["subject", "verb"], "longer": "bad"}},
            "filter": False,
            "probe": {"treebank": str(treebank), "layer": 1, "rank": 8},
        },
        "interventions": {
            "methods": ["patch"],
            "stimuli": [swapped()],
            "regions": ["noun", "verb"],
        },
        "humans": {"rated": {"data": ratings.assign(rating=range(8)), "rating": "rating"}},
    }


def swapped():
    rows = [
        (noun, number, f"The {noun}{ending}", verb)
        for noun in ("dog", "cat", "king", "boy", "girl", "cow")
        for number, ending, verb in (("one", "", "is"), ("many", "s", "are"))
    ]
    return pd.DataFrame(rows, columns=["item", "condition", "noun", "verb"])


@posix
@pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
@pytest.mark.slow
def test_models_run_on_workers_even_if_one_is_killed(tmp_path, small_treebank, monkeypatch):
    models = [tiny_model(tmp_path / f"step{seed}", "gpt2", seed) for seed in range(3)]
    study = study_of(models, small_treebank)
    with (
        dask_cluster() as (client, address),
        ThreadPoolExecutor() as pool,
        monkeypatch.context() as here,
    ):
        here.setattr(Network, "own_module", property(lambda _: pytest.fail("loaded here")))
        ids = client.run(os.getpid)
        running = pool.submit(syntaxlab.run_study, study, scheduler=address)
        wait_until(lambda: any(client.processing().values()) or running.done())
        [busy, *_] = [worker for worker, tasks in client.processing().items() if tasks] or [
            running.result()
        ]
        os.kill(ids[busy], signal.SIGKILL)
        remote = running.result()
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(tmp_path / "another cache"))
    local = syntaxlab.run_study(study)
    assert remote.record["tables"] == local.record["tables"]
    assert remote.record["warnings"] == local.record["warnings"]
    for name in local.record["tables"]:
        pd.testing.assert_frame_equal(remote.table(name), local.table(name), atol=1e-4)
