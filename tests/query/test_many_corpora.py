"""Several corpora at once: their names, their shares of a count, and their indexes."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli, conllu, gunzip, trees, write

import syntaxlab
from syntaxlab import SyntaxlabWarning, cache
from syntaxlab.corpus import opening

OBJECTS = "pattern { V -[obj]-> O }"
VO = conllu("eat/VERB/0/root it/PRON/1/obj")
OV = conllu("it/PRON/3/obj now/ADV/3/advmod eat/VERB/0/root")


def test_ud_has_its_languages_however_it_is_named(shared, basque):
    keys = ["corpus.name", "corpus.language", "corpus.genus", "corpus.family"]
    copy = write("elsewhere/eu_bdt-ud-dev.conllu", gunzip(basque))
    for corpus in ("ud:Basque-BDT/dev", basque, copy, syntaxlab.index(basque, "store")):
        cells = syntaxlab.count("pattern {}", corpus, keys).cells
        assert cells == {("Basque-BDT", "Basque", "Basque", "Basque"): 1798}
    request = 'pattern { corpus.family = "Indo-European"; corpus.name = /.*PUD/ }'
    counts = syntaxlab.count(request, ["ud:German-*/test", "ud:Basque-BDT"], "corpus.name")
    assert counts.clusters == {"German-PUD": 1000}
    with pytest.warns(SyntaxlabWarning, match="Did you mean 'Basque'"):
        syntaxlab.count("pattern { corpus.language = Basq }", basque)


def test_a_corpus_that_lacks_a_feature_is_named(shared):
    request = "pattern { V [VerbForm=Fin]; V -[obj]-> O; O [Case=Acc, Number=Plur] }"
    result = cli("count", request, "ud:German-*/test", "ud:Japanese-GSD/test")
    assert "Japanese-GSD gives no match. It has no feature Case." in result.err
    assert "German-PUD: 0 in 21,332 words" in result.err
    run = syntaxlab.run_study("fofc", settings={"models": [], "only": ["German"]})
    given = run.table("order_contributions").set_index("corpus")["matches"]
    assert given.sum() == run.table("orders").iloc[0, 1:].sum() and "German-PUD" in given


def test_own_corpora_are_named_by_their_argument_or_a_catalogue():
    for name, text in {"a/news": VO * 2, "b/news": OV, "b/tales/x": OV * 2, "b/none": ""}.items():
        write(f"{name}.conllu", f"# sent_id = {name}\n{text}" if text else "")

    def by(key, corpora, **options):
        return syntaxlab.count(OBJECTS, corpora, f"corpus.{key}", **options).clusters

    assert by("name", ["a", "b"]) == {"a": 2, "b": 3}
    assert by("name", ["a/news.conllu", "b/news.conllu"]) == {
        "a/news.conllu": 2,
        "b/news.conllu": 1,
    }
    sheet = write(
        "c.csv", "Corpora\nCorpus;Language;Family\nA;basque;\nb;Bee;Buzz\ntales;עברית;X\n"
    )
    assert by("family", ["a", "b"], catalogue=sheet) == {"Basque": 2, "Buzz": 1, "X": 2}
    frame = pd.DataFrame({"corpus": ["aa"], "language": ["Ay"]})
    with pytest.warns(SyntaxlabWarning) as warned:
        assert by("language", ["a"], catalogue=frame) == {"__undefined__": 2}
    assert "no row for a, or for some of its files. Its rows for aa fit" in str(warned[0].message)
    start = ["count", OBJECTS, "a", "b", "--catalogue"]
    cli(*start, write("d.csv", "corpus,language\na,X\na,Y\n")).refused("line 3", "twice")
    cli(*start, write("e.csv", "corpus,language,family\na,X,F\nb,X,G\n")).refused("differ in")
    cli(*start, write("f.csv", "corpus,tongue\na,X\n")).refused("no column 'language'")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("key", ["O.upos", "text(O)"])
@pytest.mark.slow
def test_bundled_pieces_count_as_they_do_alone(english, stored, key):
    texts = [text + "\n\n" for text in gunzip(english).split("\n\n")[:900]]
    parts = {f"p{n:03}": "".join(texts[3 * n : 3 * n + 3]) for n in range(300)}
    parts["p007"] = parts["p007"].replace("\n", "\r\n").rstrip()
    parts["p008"] = "\n\n"
    parts["p299"] = parts["p299"].replace("\n", "\r")
    for name, text in parts.items():
        write(f"parts/{name}.conllu", text)
    corpus = syntaxlab.index("parts", "store", workers=1) if stored else "parts"
    catalogue = pd.DataFrame({"corpus": list(parts), "language": "English"})
    request = "pattern { V -[obj]-> O; X [upos=PUNCT]; O << X } without { V -[aux]-> A }"
    counts = syntaxlab.count(request, corpus, [key, "corpus.name"], catalogue=catalogue)
    table = syntaxlab.search(request, corpus, key).table
    assert counts.cells == table.groupby([key, table["source"].str[:4]]).size().to_dict()

    def plainly(tree):
        words = list(enumerate(tree.words, 1))
        helped = {word.head for _, word in words if word.deprel == "aux"}
        objects = [n for n, word in words if word.deprel == "obj" and word.head not in helped]
        return sum(x > n and word.upos == "PUNCT" for n in objects for x, word in words)

    for row in counts.corpora.itertuples():
        own = trees(parts[row.corpus])
        sizes = (len(own), sum(len(tree.words) for tree in own), sum(map(plainly, own)))
        assert (row.sentences, row.words, row.matches) == sizes
    assert len(counts.corpora) == 300


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (VO + "# text = cut short\n", ["line 4", "cut short"]),
        (VO.replace("\t1\t", "\t7\t"), ["line 2", "HEAD"]),
        (conllu("_/VERB/0/root _/NOUN/1/obj"), ["without its words"]),
    ],
)
def test_a_fault_in_one_of_many_files_is_placed(fault, words):
    for name, text in zip("abc", (VO * 5, fault, OV * 5), strict=True):
        write(f"parts/{name}.conllu", text)
    cli("count", OBJECTS, "parts", "--key", "O.form").refused("b.conllu", *words)


def test_sizes_and_rates_are_of_each_corpus_without_its_repeats():
    corpora = [write("vo.conllu", VO * 3 + OV), write("ov.conllu", OV + OV.replace("now", "then"))]
    counts = syntaxlab.count(OBJECTS, corpora, ["corpus.name", "V#O"], unique=True)
    assert counts.corpora[["words", "matches"]].to_numpy().tolist() == [[5, 2], [3, 1]]
    assert (
        cli(
            "count", OBJECTS, *corpora, "--key", "corpus.name", "--key", "V#O", "--out", "c.csv"
        ).code
        == 0
    )
    cells = pd.read_csv("c.csv").set_index(["corpus.name", "V#O"])
    assert list(cells.loc[("vo", "V << O"), ["count", "share", "words"]]) == [3, 0.75, 9]
    assert cells.loc[("ov", "O << V"), "per_million"] == pytest.approx(1e6 / 3)
    for key in ("(corpus.name,V.upos)", "{corpus.name = vo}"):
        assert syntaxlab.count(OBJECTS, corpora, key).shares()["per_million"].isna().all()
    assert list(syntaxlab.count(OBJECTS, corpora).shares()[["count", "words"]].iloc[0]) == [6, 15]


def test_a_treebank_is_indexed_once_and_again_if_either_changes(monkeypatch):
    file = write("data/UD_Basque-BDT/eu_bdt-ud-test.conllu", VO * 2)
    monkeypatch.setenv("SYNTAXLAB_DATA", str(file.parents[1]))
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", -1)
    indexed = []
    index = opening._index
    monkeypatch.setattr(opening, "_index", lambda *given: indexed.append(1) or index(*given))

    def count(**options):
        return syntaxlab.count("pattern { V -> O; V [upos=VERB] }", "ud:*", **options).count, len(
            indexed
        )

    assert [count(), count()] == [(2, 1), (2, 1)]
    write(file, VO * 3)
    assert [count(), count(to="sud"), count()] == [(3, 2), (3, 3), (3, 3)]
    stores = Path(os.environ["SYNTAXLAB_CACHE"], "stores")
    for shard in stores.glob("*/*.parquet"):
        shard.write_bytes(b"damaged")
    assert count() == (3, 4)
    shutil.rmtree(stores)
    assert count() == (3, 5)
