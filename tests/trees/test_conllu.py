import unicodedata
import warnings

import pytest
from generators import conllu_sentences, head_lists
from helpers import cli, conllu, gunzip, trees, write
from hypothesis import given
from hypothesis import strategies as st

import syntaxlab
from syntaxlab import InputError
from syntaxlab.trees.conllu import MAX_WORDS, parse_block, read_blocks
from syntaxlab.trees.rows import FIELDS
from syntaxlab.trees.writing import format_rows

ODD_WORDS = ["#", '"', "_", "NA", "null", "100 000", "café", "'", "\\", "a\u2028b", " "]
CAFE = (
    "# sent_id = 1\n"
    + conllu("Le/DET/2/det café/NOUN/0/root")
    + "# sent_id = 2\n"
    + conllu("café/NOUN/0/root")
)


def naive_tree(text):
    """Heads and forms of each sentence; None unless every sentence is a well-numbered tree."""
    found = []
    for block in filter(str.strip, text.split("\n\n")):
        rows = [line.split("\t") for line in block.strip("\n").split("\n")]
        if any(len(row) != 10 or row[0] != str(n) or "" in row for n, row in enumerate(rows, 1)):
            return None
        if all(row[6] == "_" for row in rows):
            found.append([(row[1], 0) for row in rows])
            continue
        if any(row[6] not in map(str, range(len(rows) + 1)) for row in rows):
            return None
        above = {n: int(row[6]) for n, row in enumerate(rows, 1)} | {0: 0}
        for word in above:
            for _ in rows:
                word = above[word]
            if word:
                return None
        found.append([(row[1], int(row[6])) for row in rows])
    return found


@given(
    st.lists(conllu_sentences(ODD_WORDS, ["X"], ["dep"], longest=12), min_size=1, max_size=5),
    st.integers(1, 300),
)
def test_any_block_size_gives_the_file_back(sentences, size):
    text = "".join(f"# text = {n}\n{sentence}" for n, sentence in enumerate(sentences))
    blocks = read_blocks(write("a.conllu", text), size)
    assert "".join(format_rows(parse_block(block)) for block in blocks) == text


@given(
    conllu_sentences(["a", "b"], ["X"], ["dep"], longest=12),
    st.integers(0, 11),
    st.sampled_from([0, 1, 6, 6, 6, 9]),
    st.sampled_from(
        ["", "0", "1", "2", "3", "10", "01", "99", "_", "-1", "x", "1\t1", "4294967297"]
    ),
)
def test_a_damaged_field_is_refused_exactly_when_a_naive_reader_refuses(text, row, column, value):
    rows = [line.split("\t") for line in text.strip("\n").split("\n")]
    rows[row % len(rows)][column] = value
    text = "\n".join(map("\t".join, rows)) + "\n\n"
    if (expected := naive_tree(text)) is None:
        with pytest.raises(InputError, match=r"test, line \d+"):
            trees(text)
    else:
        assert [[(w.form, w.head) for w in tree.words] for tree in trees(text)] == expected


@given(head_lists(40))
def test_deep_trees_are_not_taken_for_cycles(heads):
    [tree] = trees(conllu(" ".join(f"w/X/{head}/dep" for head in heads)))
    assert [word.head for word in tree.words] == heads


@pytest.mark.parametrize(
    "saved",
    [
        CAFE.replace("\n", "\r\n"),
        "\ufeff" + CAFE,
        CAFE.replace("\n", "\r"),
        CAFE.rstrip("\n"),
        "\n\n" + CAFE.replace("\n\n", "\n\n \t\n\n"),
        unicodedata.normalize("NFD", CAFE),
    ],
)
def test_files_as_people_save_them(saved):
    path = write("a.conllu", saved)
    request = write(
        "a.grew",
        "\ufeff" + unicodedata.normalize("NFD", '% café\r\npattern {\r\n X [form="café"] }'),
    )
    for corpus in (path, syntaxlab.index(path, "store")):
        assert syntaxlab.count(request, corpus, "meta.sent_id").clusters == {"1": 1, "2": 1}
        assert syntaxlab.count("pattern { X [form=/caf./] }", corpus, "X.lemma").clusters == {
            "café": 2
        }


def test_decomposed_accents_are_stored_as_they_are():
    text = unicodedata.normalize("NFD", CAFE)
    assert "".join(syntaxlab.convert(syntaxlab.index(write("a.conllu", text), "store"))) == text


def test_odd_words_are_words():
    text = "".join(f"1\t{word}\t{word}\tX\t_\t_\t0\troot\t_\t_\n\n" for word in ODD_WORDS)
    store = syntaxlab.index(write("a.conllu", text), "store")
    assert syntaxlab.count("pattern { X [upos] }", store, "X.form").clusters == dict.fromkeys(
        ODD_WORDS, 1
    )


def test_conllx():
    text = (
        "1\tDogs\t_\tNNS\tNNS\t_\t2\tnsubj\t2\tnsubj\n2\tbark\t_\tVBP\tVBP\t_\t0\troot\t0\troot\n"
    )
    assert (
        syntaxlab.count("pattern { V -[nsubj]-> S; S [xpos=NNS] }", write("a.conllx", text)).count
        == 1
    )


def test_valid_cases_round_trip(shared):
    cases = sorted((shared / "data/conllu-cases/valid").iterdir())
    assert len(cases) == 9
    for case in cases:
        assert "".join(syntaxlab.convert(syntaxlab.index(case, case.name))) == gunzip(case), case


def test_invalid_cases_are_refused_by_line_or_counted_rightly(shared):
    refused = set()
    for case in (shared / "data/conllu-cases").glob("invalid-*/*"):
        words = sum(line.split("\t")[0].isdigit() for line in gunzip(case).split("\n"))
        with warnings.catch_warnings(action="ignore"):
            result = cli("count", "pattern { X -> Y }", case, "--json")
        if result.code:
            result.refused(case.name, ", line ")
            refused.add(case.name.removesuffix(".conllu.gz"))
        else:
            assert result.json["count"] == words, case
    assert refused >= {
        "self-cycle-head",
        "invalid-head",
        "extra-field",
        "duplicate-id",
        "overlapping-range",
    }


def test_errors_give_the_line_in_a_later_block():
    path = write("a.conllu", CAFE * 50 + "1\tbroken\n")
    with pytest.raises(InputError, match="line 351: expected 10 columns"):
        [parse_block(block) for block in read_blocks(path, 100)]


def test_other_encodings_and_cut_archives_are_refused(basque):
    cli("count", "pattern {}", write("a.conllu", CAFE.encode("latin-1"))).refused("line 3", "UTF-8")
    cli("count", "pattern {}", write("b.conllu.gz", basque.read_bytes()[:9999])).refused(
        "cut short"
    )


def test_sentence_length_limit():
    def chain(words):
        return conllu(" ".join(f"w/X/{n}/dep" for n in range(words)))

    assert len(trees(chain(MAX_WORDS))[0].words) == MAX_WORDS
    with pytest.raises(InputError, match="over the limit"):
        trees(chain(MAX_WORDS + 1))


def test_text_is_as_written(english, shared):
    french = shared / "data/ud/UD_French-GSD/fr_gsd-ud-test.conllu.gz"
    for tree in trees(gunzip(english)) + trees(gunzip(french)):
        assert tree.text == tree.meta("text")
        fused = {n for token in tree.multiword for n in range(token.first, token.last + 1)}
        for number, written in enumerate(tree.passage.words, 1):
            assert number in fused or written == tree.word(number).form


def test_conllu_plus(shared):
    path = shared / "faults/corpora/plus.conllup"
    folder = write("folder/a.conllup", path.read_bytes()).parent
    for corpus in (path, folder, syntaxlab.index(path, "store")):
        assert syntaxlab.count(
            "pattern { V -[compound:prt]-> P }", corpus, "V.PARSEME_MWE"
        ).clusters == {"1:VPC.full": 1}


@given(st.permutations(range(10)), st.booleans(), st.integers(1, 200))
def test_declared_columns_may_come_in_any_order(order, with_ids, size):
    text = "# sent_id = 1\n" + conllu("#/SYM/2/dep 梟/NOUN/0/root", "ינשוף/NOUN/0/root")
    order = [column for column in order if column or with_ids]
    lines = [line.split("\t") for line in text.split("\n")]
    plus = "\n".join("\t".join(line[n] for n in order) if line[1:] else line[0] for line in lines)
    header = f"# global.columns = {' '.join(FIELDS[n].upper() for n in order)}\n"
    blocks = read_blocks(write("a.conllu", header + plus), size)
    assert "".join(format_rows(parse_block(block)) for block in blocks).partition("\n")[2] == text


def test_a_tagged_file_is_searched_by_words_and_not_by_edges(shared):
    path = shared / "faults/corpora/no-heads.conllu"
    mixed = write("mixed.conllu", CAFE + path.read_text())
    store = syntaxlab.index(mixed, "store")
    assert store.summary()["words"] == 6 and cli("convert", "store").out == mixed.read_text()
    for corpus in (path, mixed, "store"):
        request = "pattern { A [upos=ADJ]; N [upos=NOUN]; A < N }"
        assert syntaxlab.count(request, corpus).count == 1
        assert cli("search", request, corpus, "--out", "a.html", "--overwrite").code == 0
        for request in (
            "pattern { X -> Y }",
            "pattern { X [] } without { * -> X }",
            "global { is_tree }",
        ):
            cli("count", request, corpus).refused("tagged but not parsed")
        cli("count", "pattern { X [] }", corpus, "--key", "height(X)").refused("not parsed")
        cli("convert", corpus, "--to", "sud").refused("not parsed")


@pytest.mark.parametrize("space", [" ", "\xa0", "  "])
def test_a_space_at_a_columns_edge_hides_nothing(space):
    text = "# text = à \n" + conllu("à/ADP/2/case/à/SpaceAfter=No Рим/PROPN/0/root")
    for column in range(10):
        for padded in (space + "{}", "{}" + space):
            comment, first, *rest = text.split("\n")
            cells = first.split("\t")
            cells[column] = padded.format(cells[column])
            path = write("a.conllu", "\n".join([comment, "\t".join(cells), *rest]))
            assert "".join(syntaxlab.convert(path)) == text
