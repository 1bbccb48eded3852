"""Edits of word order and of words: the text that they make, and the trees."""

import re
from pathlib import Path

import pytest
from generators import head_lists
from helpers import cli, conllu, gunzip, trees, write
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import syntaxlab
from syntaxlab.items.edited.edits import parse_conditions
from syntaxlab.items.edited.making import REPEAT
from syntaxlab.items.edited.restructuring import restructured
from syntaxlab.items.edited.sites import FAULTY
from syntaxlab.query import locating
from syntaxlab.trees.editing import Draft
from syntaxlab.trees.letter_case import Casing
from syntaxlab.trees.surface import CannotEdit

CLOSED = "SpaceAfter=No"
REQUEST = "pattern { V -[nsubj]-> S; V -[obj]-> O }"
CHASE = (
    "Big/ADJ/2/amod dogs/NOUN/3/nsubj chase/VERB/0/root "
    f"the/DET/5/det cat/NOUN/3/obj/cat/{CLOSED} ./PUNCT/3/punct"
)


def edited(words, edits, prefix="", name="a.conllu"):
    found = syntaxlab.pairs(REQUEST, write(name, prefix + conllu(words)), edits)
    return found.table["bad"][0] if len(found) else min(found.dropped)


@pytest.mark.parametrize(
    ("edits", "text"),
    [
        ("swap S O", "The cat chase big dogs."),
        ("swap V O", "Big dogs the cat chase."),
        ("swap head(S) head(O)", "Big cat chase the dogs."),
        ("move O before V", "Big dogs the cat chase."),
        ("move O before phrase(V)", "The cat big dogs chase."),
        ("move S after phrase(V)", "Chase the cat big dogs."),
        ("move V before S", "Chase big dogs the cat."),
        ("delete S", "Chase the cat."),
        ("delete head(S); delete O", "Big chase."),
        ('insert "only" before S', "Only big dogs chase the cat."),
        ('insert "do not" before head(V)', "Big dogs do not chase the cat."),
        ('insert ", too" after O', "Big dogs chase the cat, too."),
        ('insert "to" before O as P; move O before S; delete P', "The cat big dogs chase."),
        ('V.form = "see; hear"', "Big dogs see; hear the cat."),
        ('S.form = "Rex"; move O before S', "The cat big Rex chase."),
        ("delete V", "the root would be deleted"),
        ("move O after V", "two conditions are the same"),
    ],
)
def test_each_edit(edits, text):
    assert edited(CHASE, edits) == text


def unspaced(words):
    return " ".join(f"{word}/{word.partition('/')[0]}/{CLOSED}" for word in words.split())


@pytest.mark.parametrize(
    ("words", "edits", "text"),
    [
        (
            unspaced(
                "猫/NOUN/5/nsubj が/ADP/1/case 魚/NOUN/5/obj "
                "を/ADP/3/case 食べる/VERB/0/root 。/PUNCT/5/punct"
            ),
            'swap S O; insert "も" after S',
            "魚を猫がも食べる。",
        ),
        ("הילד/NOUN/2/nsubj אכל/VERB/0/root תפוח/NOUN/2/obj", "swap S O", "תפוח אכל הילד"),
        ("Işık/NOUN/3/nsubj/ışık inek/NOUN/3/obj gördü/VERB/0/root", "swap S O", "İnek ışık gördü"),
        ("Hunde/NOUN/2/nsubj/Hund sehen/VERB/0/root ihn/PRON/2/obj", "swap S O", "Ihn sehen Hunde"),
        ("I/PRON/2/nsubj/I see/VERB/0/root ǆep/NOUN/2/obj", "swap S O", "ǅep see I"),
        (
            f'We/PRON/2/nsubj read/VERB/0/root "/PUNCT/4/punct/_/{CLOSED} '
            f'Emma/PROPN/2/obj/Emma/{CLOSED} "/PUNCT/4/punct/_/{CLOSED} ./PUNCT/2/punct',
            "move O before S",
            '"Emma" we read.',
        ),
        (
            f"Tea/NOUN/4/obj/tea/{CLOSED} ,/PUNCT/1/punct we/PRON/4/nsubj like/VERB/0/root",
            "move O after V",
            "a phrase that moves is set off by punctuation",
        ),
        (
            f"Tea/NOUN/4/obj/tea/{CLOSED} ,/PUNCT/4/punct we/PRON/4/nsubj like/VERB/0/root",
            "delete O",
            "punctuation would be stranded",
        ),
        (
            f"Il/PRON/3/nsubj l'/PRON/3/obj/le/{CLOSED} aime/VERB/0/root",
            "move O after V",
            "words written without a space would be parted",
        ),
        (
            "I/PRON/2/nsubj/I see/VERB/0/root it/PRON/2/obj",
            'S.form = "me"; swap S O',
            "It see me",
        ),
        (
            "Ask/VERB/0/root :/PUNCT/1/punct Who/PRON/4/nsubj/who did/VERB/1/ccomp it/PRON/4/obj",
            "swap S O",
            "the capital of a quotation would be misplaced",
        ),
        (
            "Whom/PRON/4/nmod we/PRON/3/nsubj saw/VERB/0/root pictures/NOUN/3/obj",
            "swap S O",
            "discontinuous phrase",
        ),
    ],
)
def test_spaces_and_capitals_in_any_script(words, edits, text):
    assert edited(words, edits) == text


def test_a_multiword_token_stays_whole():
    words = conllu("Ana/PROPN/2/nsubj/Ana da/VERB/0/root lo/PRON/2/obj").splitlines(True)
    corpus = write("a.conllu", "".join([words[0], "2-3\tdalo" + "\t_" * 8 + "\n", *words[1:]]))
    for edits in ("swap V O", "delete O", 'O.form = "la"', 'insert "x" before O'):
        assert syntaxlab.pairs(REQUEST, corpus, edits).dropped == {"split multiword token": 1}
    assert list(syntaxlab.pairs(REQUEST, corpus, "move S after O").table["bad"]) == ["Dalo Ana"]


def test_the_text_comment_is_kept_to_the_letter_or_the_item_is_dropped():
    words = "Zoe\u0308/PROPN/2/nsubj sees/VERB/0/root it/PRON/2/obj"
    prefix = "# text = Zoe\u0308\xa0 sees it\n"
    assert edited(words, 'O.form = "them"', prefix) == "Zoe\u0308\xa0 sees them"
    assert edited(words, "delete O", prefix) == "Zoe\u0308\xa0 sees"
    assert (
        edited(words, "delete O", "# text = Zoe sees\n")
        == "the sentence's text differs from its words"
    )
    assert "faulty" in edited(words + "/it/CorrectForm=its", "delete O")


@pytest.mark.slow
def test_on_every_treebank_the_attested_sentence_is_its_text(shared):
    request = "pattern { V [deprel=root] }"
    for file in sorted(shared.glob("data/ud/*/*-test.conllu.gz")):
        texts = {}
        for sentence in gunzip(file).split("\n\n")[:-1]:
            comments = dict(re.findall(r"(?m)^# (sent_id|text) = ?(.*)$", sentence))
            texts[comments["sent_id"].strip()] = comments["text"].strip(" ")
        found = syntaxlab.pairs(request, file, 'insert "x" before phrase(V)')
        table = found.table
        names = table["origin"].str.partition(" ")[2]
        assert list(table["good"]) == [texts[name] for name in names], file
        assert len(found) > 0 and set(found.dropped) <= {FAULTY, REPEAT}, file


@st.composite
def sentences(draw):
    heads = draw(head_lists(7, 3))
    forms = [f"w{n}" for n in range(len(heads))]
    words = [f"{form}/X/{head}/dep" for form, head in zip(["W0", *forms[1:]], heads, strict=True)]
    words[-1] += f"/{forms[-1]}/{CLOSED}"
    [tree] = trees(conllu(" ".join([*words, f"./PUNCT/{heads.index(0) + 1}/punct"])))
    names = draw(st.permutations(range(1, len(heads) + 1)))
    return tree, dict(zip("ABC", names, strict=False))


def applied(tree, names, text):
    edits = parse_conditions(text, names, "The edits")[1].edits
    draft, names = restructured(Draft.of(tree), names, edits)
    left = {name: draft.order.index(n) + 1 for name, n in names.items() if n in draft.order}
    return draft.sentence(Casing()), left


def links(tree):
    return {word.lemma: word.head and tree.word(word.head).lemma for word in tree.words}


EDITS = [
    "swap A B", "swap head(A) C", "move A before B", "move head(B) after C",
    "move C after phrase(A)", "delete B", "delete head(C)",
    'insert "new words" before A', 'insert "one" after head(B)',
]  # fmt: skip


@settings(max_examples=400)
@given(sentences(), st.lists(st.sampled_from(EDITS), min_size=1, max_size=3, unique=True))
def test_any_edits_give_a_valid_tree_and_leave_the_original(sentence, edits):
    tree, names = sentence
    before = (tree.words, tree.text)
    try:
        result, left = applied(tree, names, "; ".join(edits))
    except CannotEdit:
        assume(False)
    lines = [
        f"{n}\t{w.form}\t{w.lemma}\t{w.upos}\t_\t_\t{w.head}\t{w.deprel}\t_\t{w.misc}\n"
        for n, w in enumerate(result.words, 1)
    ]
    [read] = trees("".join(lines))  # The reader refuses cycles and heads out of range.
    assert [word.head for word in read.words].count(0) == 1
    assert read.text == result.text and re.fullmatch(r"[A-Z]\w+( [a-z]\w+)*\.", result.text)
    assert all(result.word(left[name]).lemma == tree.word(names[name]).lemma for name in left)
    if "delete head" not in str(edits):
        assert all(links(tree).get(word, head) == head for word, head in links(result).items())
    assert (tree.words, tree.text) == before
    assert Draft.of(tree).sentence(Casing()) is tree


@settings(max_examples=300)
@given(sentences(), st.sampled_from(["swap", "heads", "insert", "move"]))
def test_an_edit_and_its_inverse_give_the_start(sentence, kind):
    tree, names = sentence
    names = names | {"N": names["A"] - 1 or 2}
    there, back = {
        "swap": ["swap A B"] * 2,
        "heads": ["swap head(A) head(B)"] * 2,
        "insert": ['insert "new words" before A as P', "delete P"],
        "move": [
            "move head(A) after head(B)",
            f"move head(A) {'after' if names['A'] > 1 else 'before'} head(N)",
        ],
    }[kind]
    try:
        result, _ = applied(*applied(tree, names, there), back)
    except CannotEdit:
        assume(False)
    assert (result.text, links(result)) == (tree.text, links(tree))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--edit", "flip Number"], "cannot read 'flip Number'"),
        (["--edit", "insert “to” before O"], "curly"),
        (["--edit", "swap S O2"], "no node O2"),
        (["--edit", "swap S S"], "itself"),
        (["--edit", "V.lemma = be"], "Set `form`"),
        (["--edit", 'V.form = ""'], "delete X"),
        (["--edit", 'flip V.Number; V.form = "a"'], "two edits"),
        (["--edit", " "], "nothing differs"),
        (["--edit", "delete O", "--condition", "a="], "Give --edit"),
        (["--condition", "a=delete O"], "from 2 to"),
        (["--condition", "a=", "--condition", "f.b=delete O"], "a is a condition and f a factor"),
        (["--condition", "f.a=", "--condition", "g.b=delete O"], "two levels"),
        (["--edit", "delete O", "--column", "good=O.form"], "already"),
        (["--edit", "delete O", "--balance", "size", "--sample", 2], "no column 'size'"),
        (["--edit", "delete O", "--balance", "language"], "give its size"),
        (["--edit", "delete O", "--forms", "a.conllu"], "re-inflect"),
        (["--edit", "delete O", "--out", "a.conllu"], ".csv"),
    ],
)
def test_mistakes_are_named(options, words):
    cli("pairs", REQUEST, write("a.conllu", conllu(CHASE)), *options).refused(words)


def test_conditions_are_crossed():
    levels = [
        "order.svo=",
        "order.ovs=swap S O",
        "adverb.no=",
        'adverb.yes=insert "often" before head(V)',
    ]
    options = [part for level in levels for part in ("--condition", level)]
    found = cli(
        "pairs", REQUEST, write("a.conllu", conllu(CHASE) * 2), *options, "--out", "p.csv", "--json"
    )
    assert found.json == {"pairs": 1, "dropped": {"repeats an earlier item": 1}, "agreement": []}
    lines = Path("p.csv").read_text().splitlines()
    assert lines[0] == "item,condition,order,adverb,sentence,origin,corpus,language"
    assert lines[4] == "1,ovs-yes,ovs,yes,The cat often chase big dogs.,a.conllu,a,"


def test_trees_are_edited_alike_in_any_batches_and_processes(english, monkeypatch):
    whole = syntaxlab.pairs(REQUEST, english, "swap S O", workers=1)
    monkeypatch.setattr(locating, "_MATCHES_IN_A_BATCH", 100)
    shared = syntaxlab.pairs(REQUEST, english, "swap S O", workers=2)
    assert len(whole) > 300 and shared.table.equals(whole.table)
    assert shared.dropped == whole.dropped
