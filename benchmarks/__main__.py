"""`make bench`: syntaxlab beside its peers, as the median of three runs.
`make bench ONLY="count lmer" RUNS=1` is quicker."""

import json
import os
import random
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks import commands, interventions, pairs, parsing, tables, workbench
from benchmarks.inputs import copied, corpus_file, empty_cache, fresh, large_corpus, treebank_text
from benchmarks.measure import (
    CORPUS_PEERS,
    PEERS,
    ROOT,
    SHARED,
    WORK,
    command,
    job,
    one_core,
    read_lines,
    run,
    write_lines,
)
from benchmarks.rows import HEADER, notes, print_rows, row

GPT2, BERT, XLMR = (
    "openai-community/gpt2",
    "google-bert/bert-base-cased",
    "FacebookAI/xlm-roberta-base",
)
REQUEST = "pattern { V [upos=VERB]; V -[nsubj]-> S; V -[obj]-> O; O [upos=NOUN] }"
QUERY = 'MATCH { V [upos="VERB"]; S []; O [upos="NOUN"]; V -[nsubj]-> S; V -[obj]-> O; }'
R_FIT = (
    "suppressMessages(library(lmerTest)); a <- commandArgs(TRUE); d <- read.csv(a[2]); "
    "fit <- if (is.na(a[3])) lmer else function(...) lme4::glmer(..., family = binomial); "
    "seconds <- system.time({f <- fit(as.formula(a[1]), d); summary(f)})[[3]]; "
    "cat(seconds, format(-2 * c(logLik(f)), digits = 15))"
)


def blimp(pairs):
    lines = (
        file.read_text("utf-8").splitlines()
        for file in sorted(SHARED.glob("data/pairs/blimp/*.jsonl"))
    )
    records = [json.loads(line) for paradigm in lines for line in paradigm[:pairs]]
    return [record[side] for record in records for side in ("sentence_good", "sentence_bad")]


def sampled(name, model, texts, size, python=PEERS):
    """A peer that shares nothing between sentences, timed on a sample and scaled by characters."""
    sample = random.Random(0).sample(texts, min(size, len(texts)))
    measured = job(f"theirs.{name}", model, write_lines("sample.txt", sample), python=python)
    return measured.scaled(sum(map(len, texts)) / sum(map(len, sample))), sample


def scoring(work, model, texts, peers):
    file, size = write_lines("score.txt", texts), f"{len(texts):,} sentences"
    ours = job("ours.score", model, file)
    whole = command("score", file, "--model", model, "--no-cache")
    scores = dict(zip(texts, ours.result, strict=True))
    for number, (name, label, sample_size) in enumerate(peers):
        theirs, sample = sampled(name, model, texts, sample_size)
        if name != "lm_eval":
            assert (
                max(abs(scores[t] - v) for t, v in zip(sample, theirs.result, strict=True)) < 0.002
            )
        row(work, size, "Python", ours, label, theirs)
        if number == 0:
            row(work, size, "command", whole, label, theirs)


def convert_for_ctranslate2():
    if not (WORK / "ctranslate2").exists():
        job("theirs.ctranslate2_convert", GPT2, python=PEERS)


def causal_on_one_core():
    convert_for_ctranslate2()
    with one_core():
        scoring(
            "Causal scoring, one core", GPT2, blimp(500), [("ctranslate2", "CTranslate2", 1000)]
        )


def causal():
    convert_for_ctranslate2()
    scoring("Causal scoring", GPT2, blimp(20), [("ctranslate2", "CTranslate2", 240)])
    scoring(
        "Causal scoring",
        GPT2,
        blimp(500),
        [("ctranslate2", "CTranslate2", 1500), ("lm_eval", "lm-eval", 400)],
    )


def surprisal():
    file = SHARED / "data/human/natural-stories/all_stories.tok"
    ours, theirs = job("ours.surprisal", GPT2, file), job("theirs.plain_windows", GPT2, file)
    assert max(abs(a - b) for a, b in zip(ours.result, theirs.result, strict=True)) < 0.002
    whole = command("surprisal", file, "--model", GPT2, "--document", "item", "--no-cache")
    for door, measured in (("Python", ours), ("command", whole)):
        row("Word surprisal", "Natural Stories", door, measured, "plain loop", theirs)
    words = [line.partition("\t")[0] for line in read_lines(file)[1:]]
    one = write_lines(
        "long.tsv", ["word\tposition", *(f"{w}\t{n}" for n, w in enumerate(words * 3))]
    )
    long = command("surprisal", one, "--model", GPT2, "--no-cache")
    row("Word surprisal", f"one text of {3 * len(words):,} words", "command", long)


def masked():
    texts = re.findall(r"(?m)^# text = (.*)$", treebank_text("UD_Basque-BDT/*test*"))
    for size in (3, 40):
        scoring("Masked scoring", XLMR, texts[:size], [("minicons_masked", "minicons", 8)])


def stimuli():
    from syntaxlab.items.templates import expand
    from syntaxlab.study.file import read_study

    return list(expand(read_study("raising-control").study.template).table["sentence"])


def states():
    texts = stimuli()
    for work, model in (("Hidden states, encoder", BERT), ("Hidden states, decoder", GPT2)):
        theirs, _ = sampled("plain_states", model, texts, 1000, sys.executable)
        ours = job("ours.states", model, write_lines("states.txt", texts))
        row(work, f"{len(texts):,} sentences", "Python", ours, "plain loop", theirs)


def memory():
    texts = stimuli()
    texts += [text.replace(".", "!") for text in texts]
    for size in (5_000, 50_000):
        file = write_lines("memory.txt", texts[:size])
        row(
            "Causal scoring, memory",
            f"{size:,} stimuli",
            "command",
            command("score", file, "--model", GPT2, "--no-cache"),
        )


@cache
def recipe_probe():
    """It is seeded, so one run tells how many epochs it takes."""
    return job("ours.probe", "recipe")


def probe():
    recipe, plain = recipe_probe(), job("theirs.plain_recipe", 100)
    fast = job("ours.probe_train")
    batches = recipe.result["epochs"] * recipe.result["sentences"] / 20
    row(
        "`probe train` on cached states",
        "English-EWT",
        "Python",
        fast,
        "recipe, plainly",
        plain.scaled(batches / 100),
    )
    notes.append(
        f"Dev UUAS: fast trainer {fast.result['uuas']:.4f}; recipe {recipe.result['uuas']:.4f}, in "
        f"{recipe.result['epochs']} epochs and {recipe.work:.0f} s as `--recipe` runs it."
    )


def count():
    for (file, words), copies in (
        (corpus_file("small.conllu", "UD_Finnish-TDT/*dev*"), 1),
        (large_corpus(), 28),
    ):
        files, size = copied(file, copies), f"{words * copies:,} words"
        theirs = job("theirs.treesearch", QUERY, *files, python=CORPUS_PEERS)
        command("index", *files, "--out", fresh("store"))
        for work, corpora in (
            ("Count from CoNLL-U", files),
            ("Count from a store", [WORK / "store"]),
        ):
            ours, whole = job("ours.count", REQUEST, *corpora), command("count", REQUEST, *corpora)
            assert ours.result == int(whole.result) == theirs.result
            row(work, size, "Python", ours, "treesearch-ud", theirs)
            row(work, size, "command", whole, "treesearch-ud", theirs)
    row("UD to SUD, one core", f"{words:,} words", "Python", job("ours.convert", file))


def requests():
    rng = random.Random(0)
    lines = []
    for _ in range(500):
        for n in range(1, 201):
            tag, label = rng.choice(
                [("VERB", "ccomp"), ("NOUN", "obj"), ("PRON", "nsubj"), ("PUNCT", "punct")]
            )
            head = rng.randrange(max(1, n - 20), n) if n > 1 else 0
            lines.append(f"{n}\tw\tw\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
        lines.append("")
    for name, file in (
        ("treebanks", large_corpus()[0]),
        ("200-word sentences", write_lines("long.conllu", lines)),
    ):
        command("index", file, "--out", fresh("store"))
        measured = job("ours.oracle_requests", WORK / "store")
        slowest, seconds = measured.result["slowest"][0]
        median = measured._replace(work=measured.result["median"], work_cpu=None)
        row(
            f"Slowest request ({slowest})",
            name,
            "Python",
            measured._replace(work=seconds),
            "our median request",
            median,
        )


def lmer():
    cases = json.loads((SHARED / "oracles/lmer/expected.json").read_text())["cases"]
    for case in (cases["factors"], cases["paper_small"]):
        file = SHARED / "oracles/lmer" / case["data"]
        mixed_model("Mixed model", case["formula"], file, case["nobs"])


def glmer():
    """Each of 200 subjects answers each of 200 items."""
    import numpy as np

    rng = np.random.default_rng(0)
    subject, item = np.divmod(np.arange(40_000), 200)
    condition, frequency = (subject + item) % 2, rng.normal(size=200)[item]
    intercept, slope, by_item = rng.normal(size=(3, 200))
    predictor = 1 + intercept[subject] + (0.5 + slope[subject] / 2) * condition
    correct = rng.logistic(predictor + 0.3 * frequency + by_item[item]) > 0
    rows = zip(correct.astype(int), condition, frequency, subject, item, strict=True)
    lines = [",".join(map(str, cells)) + "\n" for cells in rows]
    file = write_lines("logistic.csv", ["correct,condition,frequency,subject,item\n", *lines])
    formula = "correct ~ condition + frequency + (1 + condition | subject) + (1 | item)"
    mixed_model("Logistic mixed model", formula, file, len(lines), "--binomial")


def mixed_model(work, formula, file, rows, *binomial):
    in_r = run("Rscript", "-e", R_FIT, formula, file, *binomial)
    fitting, criterion = map(float, in_r.result.split())
    theirs = in_r._replace(work=fitting, work_cpu=None)
    ours = job("ours.lmer", formula, file, *binomial)
    assert ours.result < criterion + 0.001
    peer, size = "glmer" if binomial else "lmerTest", f"{rows:,} rows"
    row(work, size, "Python", ours, peer, theirs)
    row(work, size, "command", command("lmer", formula, file, *binomial), peer, theirs)


def parse():
    model = WORK / "eu.udpipe"
    if not model.exists():
        trainer = [sys.executable, ROOT / "tests/support/parser_models.py", "udpipe", model]
        subprocess.run(
            trainer,
            input=treebank_text("UD_Basque-BDT/*dev*").encode(),
            check=True,
            capture_output=True,
        )
    texts = re.findall(r"(?m)^# text = (.*)$", treebank_text("UD_Basque-BDT/*test*"))
    for copies in (1, 24):
        file = write_lines("parse.txt", [f"{text}\n" for text in texts] * copies)
        theirs = job("theirs.udpipe", model, file)
        size = f"{theirs.result:,} words"
        row(
            "Parsing",
            size,
            "Python",
            job("ours.parse", f"udpipe:{model}", file, fresh("parsed")),
            "UDPipe",
            theirs,
        )
        row(
            "Parsing",
            size,
            "command",
            command("parse", file, "--parser", f"udpipe:{model}", "--out", fresh("parsed")),
            "UDPipe",
            theirs,
        )


def scale():
    file, words = large_corpus()
    for millions in (10, 100):
        files, size = copied(file, round(millions * 1e6 / words)), f"{millions} million words"
        row(
            "Index and convert",
            size,
            "command",
            command("index", *files, "--to", "sud", "--out", fresh("store")),
        )
        row(
            "Count",
            size,
            "command",
            command(
                "count",
                "pattern { A -[comp:aux]-> V; V -[comp:obj]-> O }",
                WORK / "store",
                "--key",
                "A#V#O",
            ),
        )
    notes.append(
        f"The store takes {sum(f.stat().st_size for f in Path(WORK / 'store').iterdir()) / 1e8:.1f}"
        " bytes a word."
    )


def start():
    row("`--help`", "", "command", command("--help"))
    three = write_lines("three.txt", blimp(1)[:3])
    row("`score`", "3 sentences", "command", command("score", three, "--model", GPT2, "--no-cache"))


def studies():
    """With nothing in the cache but the models."""
    for name in ("raising-control", "fofc", "filler-gap", "word-order"):
        with empty_cache():
            row(f"`run {name}`", "", "command", command("run", name, "--out", fresh("run")))


def agreement():
    """Not timed, and not run by default: all six BLiMP files against minicons and lm-eval."""
    file = write_lines("blimp.txt", blimp(1000))
    for peer, space in (("minicons", ""), ("lm_eval", "yes")):
        ours, theirs = (
            job("ours.score", GPT2, file, space).result,
            job(f"theirs.{peer}", GPT2, file, python=PEERS).result,
        )
        error = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
        wins = [
            [sum(s[n] >= s[n + 1] for n in range(p, p + 2000, 2)) for p in range(0, 12000, 2000)]
            for s in (ours, theirs)
        ]
        notes.append(
            f"{peer}: largest difference {error:.5f} nats; pairs right, with ties, ours {wins[0]}"
            f" and theirs {wins[1]}."
        )


DEFAULT = [
    start,
    count,
    requests,
    tables.listing,
    tables.small_files,
    tables.typology,
    pairs.pairs,
    scale,
    workbench.workbench,
    parse,
    parsing.where,
    parsing.checks,
    lmer,
    glmer,
    causal,
    causal_on_one_core,
    surprisal,
    masked,
    memory,
    states,
    probe,
    interventions.interventions,
    commands.corpora,
    commands.around_a_study,
    commands.power,
    commands.with_a_probe,
    commands.humans,
    studies,
]

if __name__ == "__main__":
    os.environ.setdefault("SYNTAXLAB_DATA", str(SHARED / "data/ud"))
    WORK.mkdir(parents=True, exist_ok=True)
    by_name = {function.__name__: function for function in [*DEFAULT, agreement]}
    print(HEADER)
    for function in [by_name[name] for name in sys.argv[1:]] or DEFAULT:
        for _ in range(int(os.environ.get("RUNS") or 3)):
            function()
        print_rows()
    print("\n" + "\n\n".join(dict.fromkeys(notes)))
