"""A parser's precision and recall, and counts that allow for its errors."""

import random
from collections import Counter

import numpy as np
import pytest
from helpers import cli, gunzip, spacy_model, trees, write

import syntaxlab
from syntaxlab.corpus.parsers import make_parser
from syntaxlab.stats.corrected import Stratum, corrected

REQUEST = "pattern { V -[aux]-> A; V -[obj]-> O }"
KEY = "A#V#O"


@pytest.fixture(scope="module")
def parser():
    return f"spacy:{spacy_model('hr_core_news_md')}"


@pytest.fixture(scope="module")
def treebank(shared):
    return shared / "data/ud/UD_Serbian-SET/sr_set-ud-dev.conllu.gz"


def plain_matches(sentence, offset=0):
    """Each one's order, and the letters at which its words start."""
    starts = offset + np.cumsum([0, *(len(word.form.replace(" ", "")) for word in sentence.words)])
    words = list(enumerate(sentence.words))
    return [
        (" << ".join(sorted(places, key=places.get)), *(starts[n] for n in places.values()))
        for a, aux in words
        for o, obj in words
        if (aux.deprel, obj.deprel) == ("aux", "obj") and aux.head == obj.head
        for places in [{"A": a, "V": aux.head - 1, "O": o}]
    ]


@pytest.fixture(scope="module")
def both(treebank, parser):
    """For each sentence that is not too long: the treebank's matches, and the parser's."""
    gold = trees(gunzip(treebank))
    pairs = []
    for sentence, parts in zip(
        gold, make_parser(parser).parse([s.text for s in gold], 40), strict=True
    ):
        if None not in parts:
            found, offset = [], 0
            for part in trees("\n".join(parts)):
                found += plain_matches(part, offset)
                offset += len(part.text.replace(" ", ""))
            pairs.append((plain_matches(sentence), found))
    return pairs


def test_precision_and_recall_are_those_of_plain_code(treebank, parser, both):
    arguments = ["accuracy", REQUEST, treebank, "--parser", parser, "--key", KEY, "--workers", 1]
    result = cli(*arguments, "--json").json
    gold = Counter(match[0] for own, _ in both for match in own)
    found = Counter(match[0] for _, own in both for match in own)
    shared = Counter(match[0] for own, other in both for match in own if match in other)
    assert result["sentences"] == len(both) and len(result["cells"]) == len(gold | found) > 3
    for row in result["cells"]:
        cell = row[KEY]
        assert (row["gold"], row["found"], row["both"]) == (gold[cell], found[cell], shared[cell])
        assert row["precision"] == (shared[cell] / found[cell] if found[cell] else None)
        assert row["recall"] == (shared[cell] / gold[cell] if gold[cell] else None)


def test_the_interval_covers_the_held_out_count_over_splits_of_a_treebank(both):
    covered = []
    for cell in ("A << V << O", "V << A << O", "O << A << V"):
        gold, found = (
            np.array([[m[0] for m in own].count(cell) for own in side])
            for side in zip(*both, strict=True)
        )
        for seed in range(150):
            known = np.random.default_rng(seed).permutation(len(gold)) < len(gold) // 2
            strata = [
                Stratum(np.sum(own & ~known), (gold - found)[own & known], has_matches)
                for own, has_matches in ((found > 0, True), (found == 0, False))
            ]
            _, low, high = corrected(found[~known].sum(), 0, strata, seed)
            covered.append(low <= gold[~known].sum() <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


def test_a_stores_counts_are_corrected_and_an_unlike_text_is_named(treebank, parser):
    sentences = gunzip(treebank).strip().split("\n\n")
    random.Random(0).shuffle(sentences)
    known, held_out = ("\n\n".join(half) + "\n" for half in (sentences[::2], sentences[1::2]))
    short = [tree for tree in trees(held_out) if len(tree.words) <= 40]
    syntaxlab.parse(write("a.txt", "\n\n".join(t.text for t in short)), parser, "store", workers=1)
    arguments = [REQUEST, write("known.conllu", known), parser, KEY]
    table = syntaxlab.parser_accuracy(*arguments, correct="store", workers=1).table.set_index(KEY)
    counts = syntaxlab.count(REQUEST, "store", KEY).clusters
    assert {cell: number for cell, number in table["count"].items() if number} == counts
    gold = sum(match[0] == "A << V << O" for tree in short for match in plain_matches(tree))
    assert table.loc["A << V << O", "low"] <= gold <= table.loc["A << V << O", "high"]
    dense = "\n\n".join(tree.text for tree in short if plain_matches(tree))
    syntaxlab.parse(write("b.txt", dense), parser, "dense", workers=1)
    with pytest.warns(syntaxlab.SyntaxlabWarning, match="different rates"):
        syntaxlab.parser_accuracy(*arguments, correct="dense", workers=1)
    other = f"spacy:{spacy_model('en_core_web_sm')}"
    with pytest.raises(syntaxlab.InputError, match="another parser"):
        syntaxlab.parser_accuracy("pattern { X [] }", treebank, other, correct="store")


def test_confirming_everything_is_exact_and_a_sample_covers_it(treebank, parser):
    """The treebank stands for the fast parser's store."""
    text = write("a.txt", "\n\n".join(tree.text for tree in trees(gunzip(treebank))))
    store = syntaxlab.parse(text, parser, "store", max_words=2000, workers=1)
    truth = syntaxlab.count(REQUEST, store, KEY).clusters
    whole = syntaxlab.confirm(REQUEST, treebank, parser, KEY, workers=1).table.set_index(KEY)
    for column in ("corrected", "low", "high"):
        assert {cell: number for cell, number in whole[column].items() if number} == truth
    some = syntaxlab.confirm(REQUEST, treebank, parser, KEY, per_cell=15, rest=100, workers=1)
    assert some.sentences < 170
    for row in some.table.to_dict("records"):
        assert row["low"] <= truth.get(row[KEY], 0) <= row["high"]
        assert row["checked"] == row["count"] or row["count"] > 15


@pytest.mark.parametrize(("missed", "false"), [(0.002, 0.5), (0.0002, 0.02), (0.02, 0.2)])
def test_a_stratified_sample_covers_a_planted_count(missed, false):
    rng = np.random.default_rng(0)
    covered = []
    for seed in range(200):
        found, rest = -rng.binomial(1, false, 500), rng.binomial(1, missed, 20_000)
        strata = [Stratum(400, found[:100], True), Stratum(18_000, rest[:2000], False)]
        _, low, high = corrected(500 + found[:100].sum() + rest[:2000].sum(), 0, strata, seed)
        covered.append(low <= 500 + found.sum() + rest.sum() <= high)
    assert np.mean(covered) >= 0.92


def test_what_cannot_be_checked_is_refused(treebank, parser):
    for command in ("accuracy", "confirm"):
        given = [command, REQUEST, treebank, "--parser", parser, "--key"]
        assert cli(*given, "V.form").refused("100 cells")
        assert cli(*given, "meta.sent_id").refused("meta.sent_id")
    assert cli(*given, KEY, "--rest", 0).refused("1 or more")
