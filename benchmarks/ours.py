"""Jobs through syntaxlab's Python API. Each loads what it needs, and returns the part to time."""

import json
import random
import statistics
import time
import warnings

import syntaxlab
from benchmarks.measure import SHARED, read_lines

BERT = "google-bert/bert-base-cased"
LAYER = 7


def score(model, file, leading_space=""):
    loaded = syntaxlab.load_model(model, cache=False, leading_space=bool(leading_space))
    loaded.score(["A first call loads the weights."])
    return lambda: loaded.score(read_lines(file))["logprob"].tolist()


def states(model, file):
    from syntaxlab.lm.checkpoint import locate
    from syntaxlab.lm.states import StateReader
    from syntaxlab.trees.sentence import split_words

    reader, passages = StateReader(locate(model)), list(map(split_words, read_lines(file)))

    def read(passages):
        aligned = list(reader.align(passages)[0].values())
        return sum(len(words) for _, [words] in reader.read(aligned, [LAYER]))

    read(passages[:1])
    return lambda: read(passages)


def treebank_states():
    """English-EWT's states at one layer, with the gold trees of its train and dev splits."""
    from syntaxlab.lm.checkpoint import locate
    from syntaxlab.lm.state_cache import stored_states
    from syntaxlab.lm.states import StateReader
    from syntaxlab.probes.examples import Splits
    from syntaxlab.probes.treebank import DEFAULT_TREEBANK, find_treebank

    reader = StateReader(locate(BERT))
    splits = Splits(reader, find_treebank(DEFAULT_TREEBANK))
    groups = splits.train.groups()
    with stored_states(reader, splits, [LAYER]) as stored:
        return stored.layer(LAYER), groups, splits.dev.groups(groups[-1].rows.stop)


def probe_train():
    """All that `probe train` does once the states are cached, less importing."""
    import transformers.models.bert.modeling_bert  # noqa: F401

    from syntaxlab.probes import fitting  # noqa: F401

    seed = random.randrange(1 << 30)  # Or the probe itself would be in the cache.
    return lambda: syntaxlab.train_probe(BERT, layers=[LAYER], seed=seed).scores


def probe(trainer):
    from unittest import mock

    import torch

    from syntaxlab.probes import gold, metrics, trainers

    vectors, groups, dev = treebank_states()
    settings = (128, 0, torch.device("cpu"))

    def train():
        # The recipe shuffles once an epoch.
        with mock.patch("torch.randperm", wraps=torch.randperm) as shuffles:
            if trainer == "fast":
                matrix = trainers.train_fast(vectors, groups, "distance", [], *settings)
            else:
                matrix = trainers.train_recipe(vectors, groups, dev, "distance", *settings)
        projected = gold.split_vectors((vectors[dev[0].rows.start :] @ matrix).numpy(), dev)
        scores = metrics.score_vectors("distance", dev, projected, None, [])
        return scores | {
            "epochs": shuffles.call_count,
            "sentences": sum(len(g.heads) for g in groups),
        }

    return train


def count(request, *corpora):
    first = SHARED / "oracles/appendix-b.conllu"
    syntaxlab.count("pattern { X -[root]-> Y }", first)
    return lambda: syntaxlab.count(request, corpora).count


def shares():
    def count_both():
        found = {}
        for label in ("obj", "case"):
            request = f"pattern {{ H -[{label}]-> D }}"
            counts = syntaxlab.count(request, "ud:*", ["corpus.language", "{H << D}"])
            found[label] = counts.clusters
        return found

    return count_both


def convert(file):
    import pyarrow

    pyarrow.array([0])  # Its first call imports pandas.
    converter = syntaxlab.convert  # Imports it.
    return lambda: sum(map(len, converter(file, to="sud", workers=1)))


def oracle_requests(store):
    warnings.simplefilter("ignore")
    recorded = json.loads((SHARED / "oracles/grew-counts.json").read_text("utf-8"))["requests"]

    def time_each():
        seconds = {}
        for entry in [recorded[0], *recorded]:
            start = time.perf_counter()
            syntaxlab.count(entry["request"], store, entry.get("keys", []))
            seconds[entry["id"]] = time.perf_counter() - start
        slowest = sorted(seconds.items(), key=lambda item: -item[1])[:5]
        return {"median": statistics.median(seconds.values()), "slowest": slowest}

    return time_each


def lmer(formula, file, binomial=False):
    import pandas as pd

    syntaxlab.lmer("Yield ~ 1 + (1|Batch)", SHARED / "oracles/lmer/dyestuff2.csv")
    table = pd.read_csv(file)
    return lambda: syntaxlab.lmer(formula, table, binomial=bool(binomial)).criterion


def parse(parser, file, out):
    parse_text = syntaxlab.parse  # Imports it.
    return lambda: parse_text(file, parser, out, overwrite=True).summary()["words"]


def pairs(request, edits, corpus):
    make = syntaxlab.pairs  # Imports it.

    def made():
        table = make(request, corpus, edits).table
        return sorted(zip(table["good"], table["bad"], strict=True))

    return made


def surprisal(model, file):
    loaded = syntaxlab.load_model(model, cache=False)
    loaded.score(["A first call loads the weights."])
    read = syntaxlab.surprisal  # Imports it.
    return lambda: read(file, loaded, document="item", correct=False)["surprisal"].tolist()


def compare_ratings(model, file):
    loaded = syntaxlab.load_model(model)
    loaded.score(["A first call loads the weights."])
    compare = syntaxlab.compare_humans  # Imports it.
    return lambda: (
        compare(file, loaded, frequencies="wordfreq:en", ratings="full-ratings").headlines
    )
