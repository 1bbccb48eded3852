import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
import torch
from generators import head_lists
from helpers import BERT, GPT2, cli, conllu, gunzip, tiny_model, trees, write
from hypothesis import given
from hypothesis import strategies as st
from naive_trees import naive_edges
from pytest import approx
from safetensors.numpy import save_file
from scipy.sparse.csgraph import shortest_path
from scipy.stats import spearmanr

import syntaxlab
from syntaxlab.probes import decode, fitting, gold, losses, metrics, trainers


def naive_distances(heads):
    graph = np.zeros((len(heads), len(heads)))
    for word, head in enumerate(heads):
        graph[word, head - 1] += head > 0
    return shortest_path(graph, directed=False)


@given(st.integers(0, 10**6), st.lists(st.booleans(), min_size=1, max_size=6))
def test_the_decoder_equals_exhaustive_search(seed, included):
    distances = decode.squared_distances(
        np.random.default_rng(seed).normal(size=(2, len(included), 3))
    )
    words = np.flatnonzero(included).tolist()
    for matrix, parents in zip(
        distances, decode.spanning_trees(distances, np.array([included] * 2)), strict=True
    ):

        def connects(edges):
            reached = set(words[:1])
            for _ in words:
                reached.update(*(edge for edge in edges if reached & set(edge)))
            return len(reached) == len(words)

        candidates = filter(connects, combinations(combinations(words, 2), max(len(words) - 1, 0)))
        best = min(candidates, key=lambda edges, matrix=matrix: sum(matrix[edge] for edge in edges))
        assert {(min(w, p), max(w, p)) for w, p in enumerate(parents) if p >= 0} == set(best)


@given(head_lists(12))
def test_gold_distances_are_path_lengths(heads):
    depths, distances = gold.tree_geometry(np.array([heads]) - 1)
    assert (distances[0] == naive_distances(heads)).all()
    assert (depths[0] == distances[0][heads.index(0)]).all()


@given(head_lists(7, 2), st.integers(0, 1000))
def test_polar_decoding_recovers_a_planted_tree(heads, seed):
    # Each word has a relation of its own, and lies one step along it from its head.
    basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(8, 8)))[0]
    [tree] = trees(conllu(" ".join(f"w/X/{head}/dep" for head in heads)))
    vectors = np.array(
        [
            sum(basis[a - 1] for a in range(1, len(heads) + 1) if n in tree.phrase(a))
            for n in range(1, len(heads) + 1)
        ]
    )
    [found], [labels] = decode.polar_trees(vectors[None], basis)
    assert list(found + 1) == heads
    assert all(labels[word] == word for word, head in enumerate(heads) if head)


def test_losses_equal_their_plain_forms():
    torch.manual_seed(0)
    vectors, target, labels = torch.randn(3, 5, 4), torch.rand(3, 5, 5), torch.randint(3, (15,))
    plain = ((vectors[:, :, None] - vectors[:, None]).square().sum(-1) - target).abs()
    assert torch.allclose(losses.distance_errors(vectors, target), plain, atol=1e-5)
    units = torch.nn.functional.normalize(vectors.flatten(0, 1), dim=-1)
    plain = (units @ units.T - (labels[:, None] == labels).float()).square().mean()
    assert losses.angular_loss(units, labels).item() == approx(plain.item(), abs=1e-5)


def test_metrics_equal_a_plain_implementation(english):
    sentences = sorted(trees(gunzip(english))[:120], key=lambda tree: len(tree.words))
    groups, rng = gold.Words.of(sentences).groups(), np.random.default_rng(0)
    predicted = [
        g.distances + decode.squared_distances(rng.normal(size=(*g.heads.shape, 2))) for g in groups
    ]
    hits, edges, by_length = 0, 0, {}
    for tree, guess in zip(
        sentences, (matrix for group in predicted for matrix in group), strict=True
    ):
        truth = naive_distances([word.head for word in tree.words])
        words = [
            n
            for n, w in enumerate(tree.words)
            if w.xpos not in ("``", "''", "-LRB-", "-RRB-", ",", ".", ":")
        ]
        hits += len(naive_edges(truth, words) & naive_edges(guess, words))
        edges += max(len(words) - 1, 0)
        if 5 <= len(truth) <= 50:
            by_length.setdefault(len(truth), []).extend(
                spearmanr(a, b)[0] for a, b in zip(truth, guess, strict=True)
            )
    expected = {
        "uuas": hits / edges,
        "dspr": np.mean([np.mean(rows) for rows in by_length.values()]),
    }
    assert metrics.distance_scores(groups, predicted) == approx(expected)
    for rows in metrics.uuas_breakdown(groups, predicted).values():
        assert sum(row["edges"] * row["uuas"] for row in rows) == approx(hits)
    assert metrics.depth_scores(groups, [group.depths for group in groups]) == approx(
        {"root_accuracy": 1, "nspr": 1}
    )


@pytest.mark.parametrize(("kind", "recipe"), list(product(["distance", "depth"], [False, True])))
def test_trainers_find_a_planted_geometry(english, kind, recipe):
    sentences = sorted(
        (t for t in trees(gunzip(english)) if 5 <= len(t.words) <= 8), key=lambda t: len(t.words)
    )
    groups, rows = gold.Words.of(sentences).groups(), []
    for (
        tree
    ) in sentences:  # A word's state marks its ancestors, so squared distance is path length.
        phrases = [
            tree.phrase(a) if tree.word(a).head else [] for a in range(1, len(tree.words) + 1)
        ]
        rows += [
            [n in phrase for phrase in phrases] + [0] * (8 - len(phrases))
            for n in range(1, len(phrases) + 1)
        ]
    torch.manual_seed(0)
    states = (
        torch.cat([torch.tensor(rows).float(), torch.randn(len(rows), 8)], 1)
        @ torch.linalg.qr(torch.randn(16, 16))[0]
        * 5
    )
    shared = (64, 0, torch.device("cpu"))
    matrix = (
        trainers.train_recipe(states, groups, groups, kind, *shared)
        if recipe
        else trainers.train_fast(states, groups, kind, [], *shared)
    )
    scores = metrics.score_vectors(
        kind, groups, gold.split_vectors((states @ matrix).numpy(), groups), None, []
    )
    # Gold values have ties and predictions have none, so even a perfect Spearman is under 1.
    rng = np.random.default_rng(0)
    truth = np.array([row[:8] for row in rows]) + rng.normal(0, 1e-3, (len(rows), 8))
    assert scores == approx(
        metrics.score_vectors(kind, groups, gold.split_vectors(truth, groups), None, []), abs=0.02
    )


def test_training_on_a_full_gpu_says_what_to_do():
    refusal = pytest.raises(syntaxlab.InputError, match=r"memory of cuda.* --device cpu")
    with refusal, fitting._training_on(torch.device("cuda")):
        raise torch.OutOfMemoryError


def test_train_eval_and_parse(tiny_gpt2, small_treebank, basque, scratch_folder):
    common = (
        "probe",
        "train",
        "--model",
        tiny_gpt2,
        "--treebank",
        small_treebank,
        "--rank",
        8,
        "--json",
    )
    trained = cli(*common, "--layers", "0,2", "--control", "--out", "p").json
    best = max(trained["layers"], key=lambda row: row["uuas"])
    assert [row["layer"] for row in trained["layers"]] == [0, 2] and trained["best_layer"] == best[
        "layer"
    ]
    assert best["selectivity"] == approx(best["uuas"] - best["control_uuas"])
    scores = cli("probe", "eval", "p", small_treebank / "x-dev.conllu", "--json").json
    assert (scores["uuas"], scores["dspr"]) == approx((best["uuas"], best["dspr"]), abs=0.003)
    assert cli("probe", "eval", "p", basque, "--json").json["sentences"] == 1798
    assert len(cli("probe", "parse", "p", "Dogs chase 100% & more.", "--json").json["arcs"]) == 3

    assert (
        0
        <= cli(*common, "--layers", 1, "--kind", "depth", "--out", "d").json["layers"][0][
            "root_accuracy"
        ]
        <= 1
    )
    [polar] = cli(*common, "--layers", 1, "--kind", "polar", "--out", "q").json["layers"]
    assert 0 < polar["las"] <= polar["uas"]
    assert cli("probe", "parse", "q", "a <b> & c_d", "--out", "t.tex").out.count(">") > 4
    tikz = Path("t.tex").read_text()
    assert r"c\_d" in tikz and tikz.count(r"\&") == 5 and tikz.count(r"\depedge") == 5
    assert (
        cli("probe", "parse", "d", "a <b>", "--out", "t.svg").code == 0
        and "&lt;" in Path("t.svg").read_text()
    )

    other = tiny_model(scratch_folder / "other", "gpt2", seed=1)
    cli("probe", "parse", "p", "a b", "--model", other).refused("other weights")
    cli(*common, "--layers", 3, "--out", "r").refused("layers 0 to 2")


def test_the_state_cache_stays_under_its_cap(
    tiny_gpt2, small_treebank, monkeypatch, scratch_folder
):
    monkeypatch.setenv("SYNTAXLAB_CACHE", str(scratch_folder / "cache"))
    monkeypatch.setattr(trainers, "_MIN_STEPS", 1)

    def train(model, gigabytes):
        monkeypatch.setenv("SYNTAXLAB_STATES_GB", str(gigabytes))
        result = cli(
            "probe",
            "train",
            "--model",
            model,
            "--treebank",
            small_treebank,
            "--out",
            "p",
            "--overwrite",
        )
        return result, cli("cache", "--json").json["bytes"]["states"]

    _, size = train(tiny_gpt2, 1)
    other = tiny_model(scratch_folder / "other", "gpt2", seed=1)
    result, kept = train(other, size / 2e9)
    assert result.refused("SYNTAXLAB_STATES_GB") and kept == size
    result, replaced = train(other, size * 1.5 / 1e9)
    assert (result.code, replaced) == (0, size)
    mine = write("cache/downloads/paper.pdf", "")
    assert cli("cache", "clear", "downloads").refused("did not make") and mine.exists()
    cli("cache", "clear").refused("what to clear")
    assert cli("cache", "clear", "states", "--json").json["bytes"]["states"] == 0
    assert any((scratch_folder / "cache/probes").iterdir())


@pytest.mark.parametrize("name", [BERT, GPT2])
def test_shipped_probes_parse_their_model(name, small_treebank):
    probe = syntaxlab.load_probe(name)
    scores = syntaxlab.evaluate_probe(probe, small_treebank / "x-dev.conllu")
    assert scores["uuas"] > scores["linear_baseline"]["uuas"] + 0.2


def test_all_six_probes_are_shipped_with_every_layers_scores():
    depths = {
        "bert-base-cased": 12,
        "roberta-base": 12,
        "gpt2": 12,
        "bert-large-cased": 24,
        "roberta-large": 24,
        "gpt2-medium": 24,
    }
    for name, depth in depths.items():
        probe = syntaxlab.load_probe(name)
        assert [row["layer"] for row in probe.layers] == list(range(depth + 1))
        assert probe.scores["uuas"] == max(row["uuas"] for row in probe.layers)


def test_newer_and_damaged_probes_are_refused():
    save_file({"matrix": np.zeros(1)}, "new", {"syntaxlab": json.dumps({"format": 99})})
    cli("probe", "parse", "new", "a").refused("format 99", "Upgrade")
    cli("probe", "parse", write("junk", "junk"), "a").refused("not a syntaxlab probe")
