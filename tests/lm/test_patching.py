"""Patches and their gradients, against plain hooks and plain autograd."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import plain_hooks
import plain_models
import pytest
import torch
import transformers
from devices import LikeMps
from helpers import BERT, GPT2, PYTHIA, ROBERTA, SMOLLM, tiny_model
from plain_hooks import along, whole
from pytest import approx

import syntaxlab
from syntaxlab import InputError
from syntaxlab.lm import linear
from syntaxlab.lm.interventions import das, passes
from syntaxlab.lm.interventions.architectures import BLOCKS
from syntaxlab.lm.interventions.frames import Frame
from syntaxlab.lm.interventions.graphs import graphs
from syntaxlab.lm.interventions.intervener import Intervener
from syntaxlab.lm.interventions.patches import Action, Patch, Site
from syntaxlab.lm.interventions.schedule import Schedule
from syntaxlab.stats.subspaces import random_subspace
from syntaxlab.trees.joining import join_regions

REGIONS = ["start", "subject", "middle", "verb", "end"]
ITEMS = [
    [dict(zip(REGIONS, sentence.split("|"), strict=True)) for sentence in item]
    for item in [
        ["The|key|near the door|is|here", "The|keys|near the door|are|here"],
        ["A|zookeeper|we know|oversleeps|often", "Some|old men|we know|have overslept|often"],
    ]
]


def twins(items=ITEMS, separator=" "):
    def frame(regions):
        text, spans = join_regions(list(regions.values()), separator)
        return Frame(text, dict(zip(regions, spans, strict=True)), "verb")

    return [tuple(map(frame, item)) for item in items]


@contextmanager
def fast_layers(is_on):
    """As on an AMD processor, or on any other."""
    is_usable = is_on and torch.backends.mkldnn.is_available()
    with mock.patch.object(linear, "prefers_onednn", lambda _: is_usable):
        yield


def plain_odds(name, sites, edit=whole, items=ITEMS, separator=" "):
    def one(base, source):
        options = [{"site": site, "edit": edit} for site in sites] + [{}]
        return [
            plain_hooks.log_odds(name, base, source, "verb", separator=separator, **own)
            for own in options
        ]

    return np.array([[one(*item), one(*item[::-1])] for item in items])


def odds(name, patches, items=ITEMS, separator=" "):
    intervener = Intervener(syntaxlab.load_model(name, cache=False))
    return intervener.log_odds(twins(items, separator), patches, "")


def grid(name, layers):
    is_masked = plain_models.load(name)[0].mask_token
    return [Site(layer, region) for layer in layers for region in REGIONS[: 5 if is_masked else 3]]


@pytest.mark.parametrize(("name", "depth"), [(GPT2, 12), (PYTHIA, 6), (SMOLLM, 30), (BERT, 12)])
@pytest.mark.slow
def test_patching_equals_plain_hooks_with_and_without_the_fast_layers(name, depth):
    sites = grid(name, [0, depth // 2, depth])
    if name == PYTHIA:  # Its plain float32 is out by more than the tolerance.
        plain_models.load(name)[1].double()
    try:
        expected = plain_odds(name, sites)
    finally:
        plain_models.forget()
        plain_hooks.hidden_states.cache_clear()
    assert np.ptp(expected[0, 0]) > 2
    for is_on in (True, False):
        with fast_layers(is_on):
            assert odds(name, list(map(Patch, sites))) == approx(expected, abs=1e-3)


def tiny(folder, kind):
    is_masked = BLOCKS[kind].endswith(".layer")
    tokenizer = (BERT if kind in ("bert", "distilbert") else ROBERTA) if is_masked else GPT2
    options = {} if kind in ("gpt2", "distilbert") else {"intermediate_size": 48}
    if BLOCKS[kind] == "layers" and kind != "gpt_neox":
        options |= {"num_key_value_heads": 2, "head_dim": 8}
    return tiny_model(folder / kind, kind, tokenizer=tokenizer, **options)


@pytest.mark.parametrize("kind", BLOCKS)
@pytest.mark.slow
def test_every_architecture_in_the_table(kind, tmp_path):
    name = tiny(tmp_path, kind)
    sites = grid(name, range(3))
    expected = plain_odds(name, sites)
    assert np.ptp(expected[0, 0]) > 0.02
    assert odds(name, list(map(Patch, sites))) == approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_subspaces_in_passes_of_any_width(kind, tmp_path, monkeypatch):
    name, rng = tiny(tmp_path, kind), np.random.default_rng(0)
    basis, mean = random_subspace(32, 5, rng), rng.normal(size=32).astype(np.float32)
    inside = along(torch.tensor(basis))
    edits = {
        Action.INSIDE: inside,
        Action.OUTSIDE: lambda base, source: inside(source, base),
        Action.REMOVE: lambda base, _: inside(base, torch.tensor(mean)),
    }
    sites = grid(name, range(3))
    expected = [plain_odds(name, sites, edit)[..., :-1] for edit in edits.values()]
    patches = [
        Patch(site, action, basis, mean if action is Action.REMOVE else None)
        for action in edits
        for site in sites
    ]
    for width in (1, 5000):  # The second is past the model's own number of positions.
        monkeypatch.setitem(passes._WIDTH, "cpu", width)
        found = odds(name, patches, ITEMS * 4)[..., :-1]
        assert found == approx(np.tile(np.concatenate(expected, 2), (4, 1, 1)), abs=1e-4)


@pytest.mark.parametrize(
    ("separator", "sentences"),
    [
        (" ", ["הנה|הילד|שראינו|רץ|כאן", "הנה|הילדים|שראינו|רצים|כאן"]),
        ("", ["今日|先生が|本を|お読みになる|。", "今日|私が|本を|拝読する|。"]),
    ],
)
def test_other_scripts(tiny_gpt2, separator, sentences):
    items = [[dict(zip(REGIONS, own.split("|"), strict=True)) for own in sentences]]
    sites = grid(tiny_gpt2, [1])
    expected = plain_odds(tiny_gpt2, sites, items=items, separator=separator)
    assert odds(tiny_gpt2, list(map(Patch, sites)), items, separator) == approx(expected, abs=1e-4)


def test_a_token_that_spans_two_regions_is_no_site_and_no_continuation(tiny_gpt2):
    items = [
        [
            {"a": "The wind", "b": "ow", "verb": " is"},
            {"a": "The wind", "b": "ows", "verb": " are"},
        ],
        [{"a": "A wind", "verb": "ow"}, {"a": "Some wind", "verb": "ows"}],
    ]
    found = Intervener(syntaxlab.load_model(tiny_gpt2)).regions(twins(items, ""))
    assert found == [["b"], "a token crosses the edge of the continuation"]


def plain_loss(name, site, basis, batch):
    return -sum(
        plain_hooks.logprob(
            name,
            ITEMS[n][side],
            other := ITEMS[n][1 - side],
            "verb",
            other["verb"],
            site,
            along(basis),
        )
        for n, side in batch
    ) / len(batch)


@pytest.mark.parametrize("name", [GPT2, PYTHIA, SMOLLM, BERT])
@pytest.mark.slow
def test_gradients_equal_plain_autograds(name):
    sites, batch = [Site(1, "subject"), Site(4, "middle")], [(0, 0), (1, 1)]
    model = plain_models.load(name)[1].double()
    start = torch.tensor(random_subspace(model.config.hidden_size, 2, np.random.default_rng(0)))
    basis = start.double().requires_grad_()
    try:
        losses = [plain_loss(name, site, basis, batch) for site in sites]
        expected = torch.stack([torch.autograd.grad(loss, basis)[0] for loss in losses])
    finally:
        plain_models.forget()
        plain_hooks.hidden_states.cache_clear()
    for is_on in (True, False):
        with fast_layers(is_on):
            loaded = syntaxlab.load_model(name, cache=False)
            loaded.score(["Scoring packs the fast layers, in inference mode."])
            own = Intervener(loaded).sites
            with own.running(gradients=True):
                bases = torch.stack([start, start])
                found = das.loss_gradient(own, graphs(loaded, twins()), sites, bases, batch)
        errors = (found - expected).flatten(1).norm(dim=1) / expected.flatten(1).norm(dim=1)
        assert errors.max() < 1e-3


@pytest.mark.parametrize(("kind", "rank"), [("gpt2", 1), ("gpt2", 3), ("bert", 2)])
def test_das_at_all_sites_is_das_at_each_with_pytorchs_orthogonal_layer(kind, rank, tmp_path):
    """In float64, since Adam makes much of rounding."""
    name, rng, schedule = tiny(tmp_path, kind), np.random.default_rng(0), Schedule(12, 2, 0.005)
    frame, batches = random_subspace(32, 32, rng), schedule.batches(2, rng)
    sites = [Site(0, "subject"), Site(1, "subject"), Site(1, "middle")]
    loaded = syntaxlab.load_model(name)
    with fast_layers(False):
        for module in (loaded.network.own_module, plain_models.load(name)[1]):
            module.double()
        own = Intervener(loaded).sites
    bases = das.trained(own, graphs(loaded, twins()), sites, frame, rank, schedule, batches)
    for site, found in zip(sites, bases, strict=True):
        layer = torch.nn.utils.parametrizations.orthogonal(torch.nn.Linear(rank, 32, bias=False))
        layer.double()
        layer.parametrizations.weight[0].base = torch.tensor(frame).double()
        optimiser = torch.optim.Adam(layer.parameters(), schedule.rate)
        scheduler = transformers.get_linear_schedule_with_warmup(optimiser, 1, 12)
        for batch in batches:
            plain_loss(name, site, layer.weight, batch).backward()
            optimiser.step()
            scheduler.step()
            optimiser.zero_grad()
        expected = layer.weight.detach().numpy()
        assert abs(expected[:, 0] @ frame[:, 0]) < 0.999  # It has moved.
        assert found @ found.T == approx(expected @ expected.T, abs=1e-6)


def sheet():
    rows = [
        {"item": n, "condition": side, "region": region, "sentence": text}
        for n, item in enumerate(ITEMS)
        for side, regions in zip("ab", item, strict=True)
        for region, text in regions.items()
    ]
    return pd.DataFrame(rows)


def test_no_patch_outlives_its_pass_or_enters_the_score_cache(tiny_gpt2):
    texts = [" ".join(own.values()) for item in ITEMS for own in item]
    model = syntaxlab.load_model(tiny_gpt2)
    syntaxlab.intervene(sheet(), model, ["patch", "random"])
    expected = [plain_models.logprob(tiny_gpt2, text) for text in texts]
    for scorer in (model, syntaxlab.load_model(tiny_gpt2)):
        assert list(scorer.score(texts)["logprob"]) == approx(expected, abs=1e-3)


def test_a_users_module_is_run_as_it_stands_or_refused(tiny_gpt2):
    model = syntaxlab.load_model(tiny_gpt2)
    before = syntaxlab.intervene(sheet(), model).table["effect"]
    model.network.module.transformer.h[0].mlp.c_fc.weight.data *= 3
    assert (syntaxlab.intervene(sheet(), model).table["effect"] - before).abs().max() > 0.01
    block = model.network.module.transformer.h[1]
    with block.register_forward_hook(lambda *_: None), pytest.raises(InputError, match="has hooks"):
        syntaxlab.intervene(sheet(), model)
    block.forward = lambda states, *_, **__: states.cumsum(1)
    with pytest.raises(InputError, match="does not compute as a plain gpt2"):
        syntaxlab.intervene(sheet(), model)


def test_an_architecture_that_is_not_in_the_table_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="is a bloom, on which"):
        syntaxlab.intervene(sheet(), tiny_model(tmp_path / "m", "bloom"))


def test_nothing_needs_what_a_gpu_lacks(tiny_gpt2):
    sites = [Site(1, "subject")]
    with fast_layers(False), LikeMps() as mode:
        intervener = Intervener(syntaxlab.load_model(tiny_gpt2, cache=False))
        [basis] = intervener.das(twins(), sites, 2, Schedule(2, 2, 0.01), [0], "")
        intervener.states(twins(), sites)
        found = intervener.log_odds(twins(), [Patch(sites[0], Action.INSIDE, basis)], "")
    assert mode.operations > 100
    assert found == approx(plain_odds(tiny_gpt2, sites, along(torch.tensor(basis))), abs=1e-4)
