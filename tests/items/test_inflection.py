"""Re-inflection, the agreements that it breaks, and samples of the pairs."""

import random
import re
from collections import Counter

import pandas as pd
import pytest
from helpers import cli, gunzip, trees, write

import syntaxlab
from syntaxlab import SyntaxlabWarning
from syntaxlab.items.edited import editor, inflection
from syntaxlab.items.edited.sampling import LEMMA, LOT, Sampling
from syntaxlab.query import locating

REQUEST = "pattern { V -[nsubj]-> S; V.Number = S.Number }"
FEATS = {
    "s": "Number=Sing",
    "p": "Number=Plur",
    "3": "Person=3",
    "x": "Tense=Past",
    "!": "Typo=Yes",
}


def feats(code):
    return "|".join(FEATS[letter] for letter in code) or "_"


def clauses(*texts):
    """Each like `Dogs/p run/run/p3`, with words before the subject if wanted."""
    lines = []
    for text in texts:
        *before, subject, verb = [word.split("/") for word in text.split()]
        head = len(before) + 2
        words = [(form, lemma, "DET", "_", head, "dep") for form, lemma in before]
        lemma = subject[0].lower().removesuffix("s")
        words.append((subject[0], lemma, "NOUN", feats(subject[1]), head, "nsubj"))
        words.append((verb[0], verb[1], "VERB", feats(verb[2]), 0, "root"))
        for n, (form, lemma, tag, own, governor, label) in enumerate(words, 1):
            lines.append(f"{n}\t{form}\t{lemma}\t{tag}\t_\t{own}\t{governor}\t{label}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def flipped(first, *evidence, edit="flip V.Number", **options):
    forms = [write("forms.conllu", clauses(*evidence))] if evidence else []
    found = syntaxlab.pairs(
        REQUEST, write("a.conllu", clauses(first)), edit, forms=forms, **options
    )
    return found.table["bad"][0] if len(found) else min(found.dropped)


DOG = "Dog/s has/have/s3"
HAVE = "Cats/p have/have/p3"


@pytest.mark.parametrize(
    ("first", "evidence", "result"),
    [
        (DOG, [HAVE] * 2, "Dog have"),
        ("DOG/s HAS/have/s3", [HAVE] * 2, "DOG HAVE"),
        (DOG, [*[HAVE] * 2, *["Cats/p 've/have/p3"] * 30], "Dog have"),
        (DOG, [*[HAVE] * 2, *["Cats/p haev/have/p3!"] * 30], "Dog have"),
        (DOG, [*[HAVE] * 18, *["Cats/p hav/have/p3"] * 2], "Dog have"),
        (DOG, [*[HAVE] * 17, *["Cats/p hav/have/p3"] * 2], inflection.UNSETTLED),
        (DOG, [HAVE], inflection.UNSETTLED),
        (
            "Dog/s runs/run/s3",
            ["Cats/p run/run/p3", "Cat/s eats/eat/s3", "Cats/p eat/eat/p3"],
            "Dog run",
        ),
        (DOG, ["Cats/p had/have/p3x"] * 2, inflection.NO_FORM),
        (DOG, ["Cats/p 've/have/p3"] * 2, inflection.NO_FORM),
        (DOG, [*[HAVE, DOG] * 99, "Cat/s have/have/s3"], inflection.SYNCRETIC),
        ("Dog/s had/have/s3x", ["Cats/p had/have/p3x"] * 2, inflection.SYNCRETIC),
        ("Dog/s 's/have/s3", [HAVE] * 2, inflection.VARIANT),
        ("Dog/s haz/have/s3", [DOG, DOG, HAVE, HAVE], inflection.VARIANT),
        ("Sheep/s has/have/s3", [HAVE, "Sheep/p have/have/p3"], editor.AMBIGUOUS),
        ("כלב/s רץ/רץ/s", ["כלבים/p רצים/רץ/p"] * 2, "כלב רצים"),
    ],
)
def test_a_form_is_given_only_where_the_evidence_settles_it(first, evidence, result):
    assert flipped(first, *evidence) == result


def test_several_features_at_once_and_one_that_is_missing():
    assert flipped(DOG, *[HAVE] * 2, edit="V.Number = Plur; V.Person = 3") == "Dog have"
    assert flipped(DOG, HAVE, edit="flip V.Gender") == inflection.LACKS_FEATURE
    assert flipped(DOG, HAVE, edit="flip V.Person") == inflection.NO_OTHER_VALUE
    assert flipped(DOG, HAVE, edit="V.Number = Sing") == editor.SAME


def test_a_word_that_would_be_elided_is_not_left_as_it_is(shared):
    request = "pattern { V [lemma=être, Person=3]; N [lemma=ne|se|soi]; N < V }"
    found = syntaxlab.pairs(request, "ud:French-GSD", "V.Number = Sing")
    assert found.dropped[editor.SANDHI] > 3
    assert not any(re.search(r"\b[ns]e (est|était)\b", text) for text in found.table["bad"])
    other = syntaxlab.pairs(request.replace("être", "pouvoir"), "ud:French-GSD", "flip V.Number")
    assert len(other) > 0 and editor.SANDHI not in other.dropped


def test_unimorph_gives_forms_and_rules_them_out():
    lines = ["have\thas\tV;3;SG;PRS", "have\thave\tV;3;PL;PRS", "have\thad\tV;3;PL;PST", ""]
    file = write("eng.tsv", "\r\n".join(lines))
    assert flipped(DOG) == inflection.NO_FORM and flipped(DOG, unimorph=file) == "Dog have"
    assert flipped(DOG, *["Cats/p hav/have/p3"] * 2, unimorph=file) == inflection.UNSETTLED
    write(file, "\n".join([*lines, "have\thave\tV;3;SG;SBJV"]))
    assert flipped(DOG, *[HAVE] * 2, unimorph=file) == inflection.SYNCRETIC
    start = ["pairs", REQUEST, "a.conllu", "--edit", "flip V.Number", "--unimorph"]
    cli(*start, write("b.tsv", "have,has,V\n")).refused("line 1", "tabs")
    cli(*start, "Welsh=eng.tsv").refused("No corpus here is in Welsh")


def test_unimorph_has_the_capitals_of_its_language():
    file = write("tur.tsv", "İç\tİçer\tV;3;SG\nİç\tİçerler\tV;3;PL\n")
    assert flipped("Kadın/s İçer/İç/s3", unimorph=file) == "Kadın İçerler"


@pytest.mark.parametrize(
    "request_text",
    [
        REQUEST,
        "pattern { V -[nsubj]-> S; V [Number=S.Number] }",
        "pattern { V -[nsubj]-> S } without { S.Number <> V.Number }",
        "pattern { V -[nsubj]-> S }",
    ],
)
def test_the_corpus_is_held_to_the_rule_too(request_text):
    plurals = [f"C{n}s/p have/have/p3" for n in range(8)] + ["Data/p runs/run/s3"] * 2
    corpus = write("a.conllu", clauses(*plurals, DOG, DOG, *["Cats/p run/run/p3"] * 2))
    with pytest.warns(SyntaxlabWarning, match=r"with Plur \(83.3%\)"):
        found = syntaxlab.pairs(request_text, corpus, "flip V.Number")
    assert found.agreement[["value", "matches", "obeyed"]].to_numpy().tolist() == [
        ["Plur", 12, 10],
        ["Sing", 2, 2],
    ]
    assert len(found) == 10 and "Data" not in str(list(found.table["good"]))


def test_the_rule_is_counted_without_what_the_request_demands_of_the_feature(shared):
    def counted(clauses):
        request = f"pattern {{ V -[nsubj]-> S; {clauses} }}"
        with pytest.warns(SyntaxlabWarning, match="Turkish Plur"):
            found = syntaxlab.pairs(request, "ud:Turkish-IMST/test", "V.Number = Sing")
        return list(found.agreement.set_index("value").loc["Plur", ["matches", "obeyed"]])

    plural = "pattern { V -[nsubj]-> S; S [Number=Plur]; V [Number] }"
    truth = syntaxlab.count(plural, "ud:Turkish-IMST/test", ["V.Number"])
    expected = [truth.count, truth.table.set_index("V.Number")["count"]["Plur"]]
    assert counted("V [Number=Plur]; S [Number=Plur]") == expected
    assert counted("V [Number=Plur]; V.Number = S.Number") == expected


def test_an_unstated_rule_is_the_one_that_beats_chance(english):
    copula = "pattern { P -[nsubj]-> S; P -[cop]-> V }"
    found = syntaxlab.pairs(copula, english, "flip V.Number").agreement
    assert set(found["rule"]) == {"V.Number = S.Number"} and found["applied"].all()
    compound = "pattern { S -[compound]-> A; S [upos=NOUN, Number=Sing]; A [upos=NOUN] }"
    found = syntaxlab.pairs(compound, english, "flip A.Number")
    assert editor.DISAGREES not in found.dropped and "near chance" in repr(found)


def test_the_order_of_factors_changes_no_item(shared):
    edits = {name: {"a": "", "b": f"flip {name}.Number"} for name in "VS"}
    one, other = (
        syntaxlab.pairs(REQUEST, "ud:German-GSD/dev", own)
        for own in (edits, dict(reversed(edits.items())))
    )
    assert len(one) > 0 and set(one.table["sentence"]) == set(other.table["sentence"])


def test_the_capital_of_i_is_its_own(shared):
    for relation, form, case, right in [("obj", "me", "Nom", "I"), ("nsubj", "I", "Acc", "me")]:
        request = (
            f"pattern {{ V -[{relation}]-> S; S [form={form}]; X$ < S; X$ [upos=VERB|SCONJ] }}"
        )
        table = syntaxlab.pairs(request, "ud:English-EWT/test", f"S.Case = {case}").table
        good, bad = (re.findall(r"\w+", " ".join(table[side])) for side in ("good", "bad"))
        assert {new for old, new in zip(good, bad, strict=True) if old != new} == {right}


def test_a_misspelt_feature_or_value_is_named(english):
    for edit, advice in [("flip V.number", "Number"), ("V.Number = Plural", "Plur")]:
        with pytest.warns(SyntaxlabWarning, match=f"No word has.*mean.*{advice}"):
            syntaxlab.pairs(REQUEST, english, edit)


def test_a_language_that_gives_no_item_is_named(shared):
    request = REQUEST.replace("{", "{ V [Person=3];")
    with pytest.warns(SyntaxlabWarning, match="Lithuanian gives no item"):
        syntaxlab.pairs(request, ["ud:Lithuanian-ALKSNIS", "ud:Polish-LFG"], "flip V.Number")


def test_each_real_pair_differs_in_one_attested_word_and_every_match_is_counted(shared):
    file = shared / "data/ud/UD_Finnish-TDT/fi_tdt-ud-dev.conllu.gz"
    known = {(w.form.lower(), w.lemma, w.feats) for tree in trees(gunzip(file)) for w in tree.words}
    columns = {name: f"V.{name}" for name in ("form", "lemma", "feats")} | {"before": "left(V)"}
    found = syntaxlab.pairs(REQUEST, file, "flip V.Number", columns)
    assert len(found) + sum(found.dropped.values()) == syntaxlab.count(REQUEST, file).count
    assert len(found) > 100
    for row in found.table.itertuples():
        start = row.good.index(row.form, len(row.before))
        after = row.good[start + len(row.form) :]
        assert row.bad.startswith(row.good[:start]) and row.bad.endswith(after)
        form = row.bad[start : len(row.bad) - len(after)].lower()
        other = (
            row.feats.replace("Number=Sing", "?")
            .replace("Number=Plur", "Number=Sing")
            .replace("?", "Number=Plur")
        )
        assert (form, row.lemma, other) in known and (form, row.lemma, row.feats) not in known


def test_a_sample_is_seeded_balanced_and_capped_in_batches_of_any_size(english, monkeypatch):
    def drawn(seed=0, size=36):
        columns = {"number": "S.Number", "verb": "V.lemma"}
        options = {"sample": size, "balance": "number", "per_lemma": 3, "seed": seed}
        return syntaxlab.pairs(REQUEST, english, "flip V.Number", columns, **options)

    found = drawn()
    assert Counter(found.table["number"]) == {"Sing": 18, "Plur": 18}
    assert found.table["verb"].value_counts().max() == 3 and not found.table.duplicated().any()
    assert 36 + sum(found.dropped.values()) == syntaxlab.count(REQUEST, english).count
    assert (
        set(drawn(size=20).table["bad"])
        < set(found.table["bad"])
        != set(drawn(seed=1).table["bad"])
    )
    monkeypatch.setattr(locating, "_MATCHES_IN_A_BATCH", 50)
    assert drawn().table.equals(found.table)


@pytest.mark.parametrize("seed", range(30))
def test_sampling_a_stream_is_sampling_the_whole(seed):
    rng = random.Random(seed)
    rows = [(rng.random(), rng.choice("aaaaabbcdefg"), rng.choice("xxxxyyz")) for _ in range(120)]
    size, cap = rng.randint(1, 30), rng.choice([None, 1, 2, 4])
    waiting = sorted(enumerate(rows), key=lambda row: row[1])
    turns, chosen = list(dict.fromkeys(row[2] for _, row in waiting)), []
    while turns and len(chosen) < size:
        cell, used = turns.pop(0), Counter(rows[n][1] for n in chosen)
        free = [
            n for n, row in waiting if row[2] == cell and n not in chosen and used[row[1]] != cap
        ]
        if free:
            chosen.append(free[0])
            turns.append(cell)
    table = pd.DataFrame(rows, columns=[LOT, LEMMA, "cell"])
    batches = (table[start : start + 17] for start in range(0, 120, 17))
    assert list(Sampling(size, ["cell"], cap).drawn(batches).index) == sorted(chosen)
