"""The commands that have no peer, each on a small input and, where it takes one, a large."""

from benchmarks.inputs import corpus_file, empty_cache, fresh, large_corpus
from benchmarks.measure import SHARED, WORK, command, job
from benchmarks.rows import row

GPT2 = "openai-community/gpt2"
OBJECTS = "pattern { V -[obj]-> O }"


def timed(name, size, *arguments):
    row(f"`{name}`", size, "command", command(*name.split(), *arguments))


def corpora():
    timed("treebanks", "")
    for file, words in (corpus_file("small.conllu", "UD_Finnish-TDT/*dev*"), large_corpus()):
        size, store = f"{words:,} words", fresh("store")
        timed("index", size, file, "--out", store)
        timed("convert --to sud", size, file)
        page = ["--out", WORK / "sample.html", "--overwrite"]
        timed("search --sample 100", size, OBJECTS, store, *page)
    timed("cache", "")


def around_a_study():
    timed("new", "", WORK / "new.toml", "--overwrite")
    for study in ("filler-gap", "raising-control"):
        timed("run --check", study, study)
    timed("reorder", "fofc", "fofc")
    with empty_cache():
        run = fresh("run")
        timed("run", "dative-alternation", "dative-alternation", "--out", run)
        timed("report", "dative-alternation", run, "--overwrite")
        page = ["--out", WORK / "review.html", "--overwrite"]
        timed("audit", "dative-alternation", run, "--table", "datives", *page)


def power():
    formula, data = "Reaction ~ Days + (Days | Subject)", SHARED / "oracles/lmer/sleepstudy.csv"
    effect = ["--term", "Days", "--effect", 3, "--group", "Subject"]
    for subjects in (20, 1000):
        size = f"200 studies of {subjects:,} subjects"
        timed("power", size, formula, data, *effect, "--counts", subjects)


def with_a_probe():
    timed("probe parse", "one sentence", GPT2, "The keys to the cabinet are here.")
    with empty_cache():
        timed("probe eval", "English-EWT, dev", GPT2, "ud:English-EWT/dev")


def humans():
    ratings = SHARED / "data/human/ratings/context-none-ratings.csv"
    with empty_cache():
        measured = job("ours.compare_ratings", GPT2, ratings)
    row("`compare_humans`", "ratings", "Python", measured)
