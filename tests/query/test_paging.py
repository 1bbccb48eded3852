"""Pages, cells, neighbours and plain words."""

import pytest
from helpers import cli, conllu, write

import syntaxlab
from syntaxlab.corpus import indexing
from syntaxlab.query.matching import Searcher
from syntaxlab.query.paging import Pager, neighbours
from syntaxlab.query.parse import parse_key, parse_request, split_cell
from syntaxlab.query.plain_words import request_for

OBJECTS = "pattern { V -[obj]-> O }"


def described(matches):
    return [(match.sentence, match.words, match.values) for match in matches]


@pytest.mark.parametrize("options", [{}, {"to": "sud"}, {"enhanced": True}, {"unique": True}])
def test_any_ranks_give_the_matches_that_a_search_has_there(english, basque, options):
    text = "pattern { V [upos=AUX]; V -> O }"
    expected = syntaxlab.search(text, [basque, english], ["proj_size(O)"], **options)
    request = parse_request(text)
    searcher = Searcher([basque, english], index_all=True, **options)
    pager = Pager(searcher, request, {"proj_size(O)": parse_key("proj_size(O)", request)})
    ranks = [len(expected) - 1, 1, 0, len(expected) // 2]
    found = pager.matches([*ranks, len(expected)])
    assert described(found) == described(expected[rank] for rank in ranks)
    assert pager.count() == len(expected)


@pytest.mark.parametrize(
    "key",
    ["V#O", "O.Number", "{O [upos=PRON]}", "(V.Mood,O.Case)", "V <-> O", "length(V,O)[gap=5]"],
)
def test_a_cell_has_the_matches_that_a_count_puts_in_it(english, key):
    store = syntaxlab.index(english, "store").folder
    for [label], number in syntaxlab.count(OBJECTS, store, key).ranked()[:3]:
        found = cli("search", OBJECTS, store, "--cell", f"{key}={label}", "--json").json
        assert len(found["matches"]) == number


def test_a_cell_is_split_at_the_sign_that_follows_its_key():
    assert split_cell("X.feats=Case=Nom") == ("X.feats", "Case=Nom")
    assert split_cell("X.form=/") == ("X.form", "/")
    assert split_cell('{X.form="}="; Y.form=/[=/}=Yes') == ('{X.form="}="; Y.form=/[=/}', "Yes")
    assert cli("search", OBJECTS, "a.conllu", "--cell", "V.upos").refused("KEY=LABEL")


def test_neighbours_cross_shards_but_not_documents_or_files(monkeypatch):
    monkeypatch.setattr(indexing, "SHARD_BYTES", 50)
    own = [conllu(f"s{n}/X/0/root") for n in range(9)]
    files = [write("a.conllu", "".join(own[:6]) + "# newdoc\n" + own[6]), write("b.conllu", own[8])]
    searcher = Searcher(files, index_all=True)
    assert len(searcher.shards) > 2
    around = [
        ["".join(sentence.text[1] for sentence in side) for side in neighbours(searcher, place, 1)]
        for place in (
            match.occurrence.place
            for match in Pager(searcher, parse_request("pattern { }"), {}).matches(range(9))
        )
    ]
    assert ["|".join(sides) for sides in around] == "|1 0|2 1|3 2|4 3|5 4| | |".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("treebank", "words", "written"),
    [
        ("English-EWT/dev", "don't know", r"\b[Dd]on't know\b"),
        ("English-EWT/dev", "U.S.", r"U\.S\. "),
        ("Turkish-IMST", "istanbul", r"İstanbul(?![\w'])"),
        ("Arabic-PUD", "نشرتها", r"نشرتها"),
        ("French-GSD", "au cours", r"\b[Aa]u cours\b"),
        ("Hebrew-HTB", "בשנה שעברה", "בשנה שעברה"),
        ("Japanese-GSD", "日本の", "日本の"),
    ],
)
def test_plain_words_find_what_is_written(shared, treebank, words, written):
    corpus = f"ud:{treebank}"
    found = syntaxlab.search(request_for(words, Searcher(corpus)), corpus).table["text"]
    texts = syntaxlab.search("pattern { }", corpus).table["text"].astype(object)
    assert set(found) == set(texts[texts.str.contains(written)]) != set()
