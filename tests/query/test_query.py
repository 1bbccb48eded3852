import json
import warnings
from collections import Counter

import naive_matcher
import pytest
from helpers import SHARED, cli, conllu, gunzip, trees, write
from hypothesis import given, settings
from hypothesis import strategies as st
from random_requests import LEXICON, SENTENCES, requests

import syntaxlab
from syntaxlab import InputError, SyntaxlabWarning
from syntaxlab.corpus.database import connection
from syntaxlab.query.matching import Searcher
from syntaxlab.query.parse import parse_key, parse_request
from syntaxlab.query.sql import Sql

ORACLE = SHARED / "oracles/grew-counts.json"
RECORDED = (
    json.loads(ORACLE.read_text("utf-8")) if ORACLE.exists() else {"requests": [], "rejected": []}
)
EXTENSIONS = {
    "two regexes on one feature in node clauses",
    "no alternatives outside brackets",
    "non-ASCII value without quotes",
    "keyword as a value without quotes",
    "bare edge feature",
    "lookahead",
    "Person is not numeric (fails only once a candidate is reached)",
}
DOGS = conllu("Big/ADJ/2/amod dogs/NOUN/3/nsubj chase/VERB/0/root =cats/NOUN/3/obj <b>/X/3/dep")


def is_quirk(entry):
    return entry.get("quirk") or any(result.get("quirk") for result in entry["results"])


@pytest.fixture(scope="module")
def store_of(shared, tmp_path_factory):
    stores = {}

    def store(file):
        if file not in stores:
            stores[file] = syntaxlab.index(shared / "data" / file, tmp_path_factory.mktemp("store"))
        return stores[file]

    return store


@pytest.mark.slow
def test_every_count_that_grew_recorded(shared, store_of):
    compared = 0
    for entry in RECORDED["requests"]:
        request = parse_request(entry["request"])
        keys = [parse_key(key, request) for key in entry.get("keys", [])]
        for number, result in enumerate(entry["results"]):
            if entry.get("quirk") or result.get("quirk"):
                continue
            corpus = store_of(result["file"]) if number else shared / "data" / result["file"]
            cells = Searcher(corpus, enhanced=result["graph"] == "as-is").count(request, keys)
            found = syntaxlab.query.matching.Counts(entry.get("keys", []), cells)
            assert (found.count, found.clusters) == (result["count"], result.get("clusters", {})), (
                entry["id"]
            )
            compared += 1
    assert compared > 500


def test_quirks_get_the_answer_a_user_expects(shared):
    quirks = [entry for entry in RECORDED["requests"] if is_quirk(entry)]
    assert len(quirks) == 5
    for entry in quirks:
        path = shared / "data" / entry["results"][0]["file"]
        found = syntaxlab.count(entry["request"], path).count
        forms = [word.form for tree in trees(gunzip(path)) for word in tree.words]
        expected = {
            "str-regex-bytes": sum(len(form) == 3 for form in forms),
            "pcre-ignore-case-non-ascii": sum(form[0].lower() in "üéá" for form in forms),
            "paper-b-lemmas-line-breaks": 64,  # What Grew counts with the regex on one line.
        }.get(entry["id"], sum(form in ("a", "an", "az", "and", "auch", "asko") for form in forms))
        assert found == expected, entry["id"]
    assert (
        syntaxlab.count(
            "pattern { X [form=/ü.*/i] }", write("a.conllu", conllu("Über/X/0/root"))
        ).count
        == 1
    )


def test_what_grew_rejects_is_located_or_an_extension(shared):
    for entry in RECORDED["rejected"]:
        if entry["why"] in EXTENSIONS:
            assert parse_request(entry["request"]).pattern.clauses
        else:
            with pytest.raises(InputError, match=r"line \d+, column \d+"):
                parse_request(entry["request"])


@settings(max_examples=300)
@given(requests(), st.lists(SENTENCES, min_size=3, max_size=4), st.booleans())
def test_sql_agrees_with_the_naive_matcher(text, sentences, enhanced):
    request, corpus = parse_request(text), "".join(sentences)
    expected = sum(naive_matcher.count(request, tree) for tree in trees(corpus))
    assert Searcher(write("a.conllu", corpus), enhanced=enhanced).count(request).total() == expected


KEYS = [
    "constituent_size(A) - cont_proj_size(B) + 0.5",
    "abs(A.position - B.position)",
    "delta(A,B)[gap=2]",
    "A.position[gap=2, min=1, max=4]",
    "height(A)[gap=1.5, max=3]",
    'A.deprel[sep=":", index=-1]',
    'A.feats[sep="=", index=1]',
    "count { A -> K; K [upos<>PUNCT] }",
    "count { A << B }",
    "sum(length(H$,K$)) { H$ -> K$ }",
    "mean(proj_size(K) + count { K -> L }) { A -> K }",
    "max(lookup(K.form, lex.weight)) { K []; K << A }",
    "lookup(lower(A.form), lex.weight)",
    "{ A.lemma = lex.word; B.upos = lex.tag }",
    "dependency_length()",
    "text(A)",
    "left()",
    "hit()",
    "right(B)",
]


@settings(max_examples=40)
@given(st.lists(SENTENCES, min_size=3, max_size=4), st.booleans())
def test_keys_agree_with_the_naive_matcher(sentences, enhanced):
    def label(value):
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if isinstance(value, float):
            return str(round(value, 9)).removesuffix(".0")
        return "__undefined__" if value is None else str(value)

    request, corpus = parse_request("pattern { A []; B [] }" + LEXICON), "".join(sentences)
    keys = [parse_key(key, request) for key in KEYS]
    expected = Counter(
        tuple(label(naive_matcher.value(key, tree, match)) for key in keys)
        for tree in trees(corpus)
        for match in naive_matcher.matches(request, tree)
    )
    assert Searcher(write("a.conllu", corpus), enhanced=enhanced).count(request, keys) == expected


@settings(max_examples=300)
@given(
    requests(),
    st.integers(0, 200),
    st.integers(0, 3),
    st.sampled_from(["", *'{}[];*"/$.|<%', 're"\\(', "é"]),
)
def test_a_damaged_request_is_run_or_refused_with_its_place(text, position, length, insert):
    position %= len(text)
    try:
        request = parse_request(text[:position] + insert + text[position + length :])
    except InputError as error:
        assert any(word in str(error) for word in ("column", "empty", "header"))
    else:
        assert Searcher(write("a.conllu", DOGS)).count(request).total() >= 0


def test_strings_stay_strings():
    form = "');DROP--$p0"
    path = write("a.conllu", conllu(f"{form}/X/0/root"))
    assert syntaxlab.count(f'pattern {{ X [form="{form}"] }}', path).count == 1


@pytest.mark.parametrize(
    ("request_text", "to", "advice"),
    [
        ("pattern { X -[nsbuj]-> Y }", None, "Did you mean 'nsubj'"),
        ("pattern { X -[comp:obj]-> Y }", None, "a SUD label, and this corpus is UD"),
        ("pattern { X -[obj]-> Y }", "sud", "a UD label, and this corpus is SUD"),
        ("pattern { X [Numbre=Sing] }", None, "no feature 'Numbre'. Did you mean 'Number'"),
        ("pattern { X [upos=Verb] }", None, "Did you mean 'VERB'"),
        ("pattern { X [Number=Plural] }", None, "Did you mean 'Plur'"),
        ("pattern { X -[E:obj]-> Y }", None, "--enhanced"),
        ('pattern { X -[re"E:.*"]-> Y }', None, "--enhanced"),
        ("pattern { X -[enhanced=yes]-> Y }", None, "--enhanced"),
        ("pattern { X [upos=/VER/] }", None, "No upos in the corpus matches"),
        ('pattern { X [form="don\'t"] }', None, "textform"),
        ('global { sentid = "1" }', None, "Did you mean 'sent_id'"),
    ],
)
def test_terms_that_the_corpus_lacks_draw_a_warning(english, request_text, to, advice):
    with pytest.warns(SyntaxlabWarning, match=advice):
        assert syntaxlab.count(request_text, english, to=to).count == 0


@pytest.mark.parametrize(
    "rest", ["Y [upos=NOUN|NUON] }", "Y [upos=NOUN]|[upos=NUON] }", "} without { Y [upos=NUON] }"]
)
def test_a_typo_draws_a_warning_even_if_there_are_matches(basque, rest):
    with pytest.warns(SyntaxlabWarning, match="NUON"):
        assert syntaxlab.count("pattern { X -[obj]-> Y; " + rest, basque).count


def test_terms_that_it_has_draw_none(basque):
    with warnings.catch_warnings(action="error"):
        assert syntaxlab.count(
            "pattern { e: X -[1=obj]-> Y; X [Number__abs=Plur] }", basque, "e.label"
        ).count


def test_search_outputs():
    path, request = write("a.conllu", DOGS * 2), "pattern { V -[obj]-> O }"
    assert "[chase]V [=cats]O" in cli("search", request, path).out
    assert "first 1 matches" in cli("search", request, path, "--limit", 1).err
    for name in ("m.csv", "m.conllu", "m.html"):
        assert cli("search", request, path, "--out", name, "--column", "O.form").code == 0
    assert path.with_name("m.csv").read_text().splitlines()[1].endswith(",'=cats")
    assert path.with_name("m.conllu").read_text() == DOGS * 2
    page = path.with_name("m.html").read_text("utf-8")
    assert page.count("<svg") == 2 and "<b>" not in page
    cli("search", request, path, "--out", path).refused("one of the inputs")
    cli("search", request, ".", "--out", "hits.conllu").refused("count as input")
    cli("search", request, path, "--out", "m.conllu").refused("--overwrite")


def test_whether_option_and_unique():
    path = write("a.conllu", DOGS * 3)
    result = cli(
        "count", "pattern { V -[obj]-> O }", path, "--whether", "V << O", "--unique", "--json"
    )
    expected = {"count": 1, "clusters": {"Yes": 1}, "repeats": 2, "sentences": 1, "words": 5}
    assert result.json.items() >= expected.items()


def test_words_are_not_confused_across_their_boundaries():
    joined = conllu("New_York/X/0/root").replace("New_York", "New York")
    path = write("a.conllu", joined + conllu("New/X/2/dep York/X/0/root"))
    assert syntaxlab.count("pattern { }", path, unique=True).count == 2


def test_measures_are_compared_as_numbers():
    path = write("a.conllu", conllu("a/X/0/root b/X/1/dep c/X/1/dep"))
    counts = {"length(X,Y) = 2.0": 1, "e.length = 02": 1, "e.delta <> 2.0": 2, "e.length = 1|2": 3}
    for clause, expected in (counts | {"global.words = 3.0": 3}).items():
        assert syntaxlab.count(f"pattern {{ e: X -> Y; {clause} }}", path).count == expected
    cli("count", "pattern { e: X -> Y; e.length = two }", path).refused("number")


def test_every_spelling_of_a_character_matches():
    path = write("a.conllu", conllu("a/X/0/root \u037e/E\u0301/1/obl:e\u0301"))
    for clause in ("X -[obl:é]-> Y", "X -[2=é]-> Y", "Y [upos=É]", 'Y [form=";"]'):
        assert syntaxlab.count(f"pattern {{ {clause} }}", path).count == 1, clause
    counts = syntaxlab.count("pattern { e: X -[1=obl]-> Y }", path, ["e.label", "X -> Y"])
    assert counts.cells == {("obl:é", "obl:é"): 1}


@pytest.mark.filterwarnings("ignore::syntaxlab.SyntaxlabWarning")
def test_enhanced_requests_may_match_nothing(english):
    for clauses in ("X -> Y; X [lemma=zzz]", 'X -[re"E:zzz"]-> Y'):
        assert syntaxlab.count(f"pattern {{ {clauses} }}", english, enhanced=True).count == 0


@pytest.fixture
def no_spilling():
    """Pairing words across a shard overflows the memory limit, and so fails at once."""
    with connection() as database:
        [(limit,)] = database.sql("SELECT current_setting('max_temp_directory_size')").fetchall()
        database.execute("SET max_temp_directory_size = '1MB'")
        yield
        database.execute(f"SET max_temp_directory_size = '{limit}'")


def test_a_pattern_is_joined_before_its_filters_run(english, no_spilling):
    request = "pattern { X -> Y } without { A []; Y ->> A } without { X -[det]-> * }"
    expected = sum(
        tree.phrase(n) == [n] and (word.head, "det") not in [(w.head, w.deprel) for w in tree.words]
        for tree in trees(gunzip(english))
        for n, word in enumerate(tree.words, 1)
    )
    assert syntaxlab.count(request, english).count == expected > 0


def test_textform_in_a_filter_stays_within_its_sentence(english, no_spilling):
    request = """pattern { X [] } with { A -> X; B -> A; B [textform="don't"|said] }"""
    expected = sum(
        word.head > 0 and tree.word(word.head).head == token.first
        for tree in trees(gunzip(english))
        for token in tree.tokens
        if token.form in ("don't", "said")
        for word in tree.words
    )
    assert syntaxlab.count(request, english).count == expected > 0


def test_broken_deps_are_refused_when_they_are_used():
    path = write("a.conllu", "1\ta\ta\tX\t_\t_\t0\troot\t3:obj\t_\n")
    cli("count", "pattern { X -> Y }", path, "--enhanced").refused("a.conllu", "3:obj")


def test_a_misc_key_is_not_the_feature_of_that_name(shared):
    path = shared / "faults/corpora/case-in-misc.conllu"
    for feature, form in (("Case", "mir"), ("__MISC__Case", "mit")):
        assert syntaxlab.count(f"pattern {{ X [{feature}=Dat] }}", path, "X.form").clusters == {
            form: 1
        }
    own = write("own.conllu", path.read_text().replace("Case", "Kasus"))
    cli("count", "pattern { X [Kasus=Dat] }", own).refused("__FEATS__Kasus or __MISC__Kasus")
    assert syntaxlab.count("pattern { X [__FEATS__Kasus=Dat] }", own).count == 1
    only = write("only.conllu", conllu("mit/ADP/0/root/mit/Case=Dat"))
    assert "write __MISC__Case" in cli("count", "pattern { X [Case=Dat] }", only).err


def test_a_treebank_without_words_is_searched_only_by_its_annotation():
    path = write("a.conllu", conllu("_/NOUN/2/nsubj _/VERB/0/root", "_/VERB/0/root _/NOUN/1/obj"))
    for corpus in (path, syntaxlab.index(path, "store").folder):
        assert syntaxlab.count("pattern { V -[nsubj]-> S }", corpus).count == 1
        for feature in ("form", "lemma", "textform"):
            cli("count", f"pattern {{ X [{feature}=a] }}", corpus).refused("without its words")
        cli("count", "pattern {}", corpus, "--unique").refused("without its words")
    no_lemmas = write("b.conllu", conllu("ran/VERB/0/root/_"))
    assert "no lemmas" in cli("count", "pattern { X [lemma=run] }", no_lemmas).err


@pytest.mark.parametrize("value", ['"au"', '"des"', "/aux?/"])
def test_a_multiword_token_draws_a_hint(shared, value):
    with pytest.warns(SyntaxlabWarning, match="textform"):
        syntaxlab.count(f"pattern {{ X [form={value}] }}", "ud:French-GSD/test")


def test_curly_quotes_are_named():
    path = write("a.conllu", conllu("“/PUNCT/0/root"))
    for value in ("“a”", "„a“", "re“a.*”", '“a"'):
        cli("count", f"pattern {{ X [form={value}] }}", path).refused("curly")
    assert syntaxlab.count('pattern { X [form="“"] }', path).count == 1
    cli("run", write("s.toml", "seed = 1\ntitle = “a”\n")).refused("line 2", "curly")
    cli("run", "fofc", "--set", "title=“a”").refused("curly")


def test_sql_cannot_lose_its_parameters_to_a_string():
    with pytest.raises(TypeError):
        f"NOT {Sql('true')}"
