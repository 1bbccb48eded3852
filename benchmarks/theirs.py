"""The same jobs through peers, or written plainly. Each returns the part to time."""

import csv
import math
import os
import re
from collections import Counter, defaultdict
from itertools import islice, permutations
from pathlib import Path

from benchmarks.measure import WORK, read_lines

BATCH = 32


def _batches(items, size=BATCH):
    return (items[start : start + size] for start in range(0, len(items), size))


def _by_length(score, texts, size=BATCH):
    """Sorting saves the peer padding."""
    ordered = sorted(set(texts), key=len)
    scores = [value for batch in _batches(ordered, size) for value in score(batch)]
    return list(map(dict(zip(ordered, scores, strict=True)).get, texts))


def minicons(model, file):
    from minicons import scorer

    loaded = scorer.IncrementalLMScorer(model, "cpu")
    options = {"reduction": lambda values: values.sum().item(), "bos_token": True}
    return lambda: _by_length(
        lambda batch: loaded.sequence_score(batch, **options), read_lines(file)
    )


def minicons_masked(model, file):
    from minicons import scorer

    loaded = scorer.MaskedLMScorer(model, "cpu")
    loaded.tokenizer.batch_encode_plus = loaded.tokenizer.__call__  # transformers 5 dropped it.
    options = {"reduction": lambda values: values.sum().item(), "PLL_metric": "within_word_l2r"}
    return lambda: _by_length(
        lambda batch: loaded.sequence_score(batch, **options), read_lines(file), 2
    )


def lm_eval(model, file):
    """As its BLiMP task asks: an empty context, then a space and the sentence."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    loaded = HFLM(pretrained=model, device="cpu", batch_size=BATCH, dtype="float32")
    requests = [Instance("loglikelihood", {}, ("", f" {text}"), 0) for text in read_lines(file)]
    return lambda: [value for value, _ in loaded.loglikelihood(requests, disable_tqdm=True)]


def ctranslate2_convert(model):
    import ctranslate2

    converter = ctranslate2.converters.TransformersConverter(model)
    return lambda: converter.convert(str(WORK / "ctranslate2"), force=True)


def ctranslate2(model, file):
    import ctranslate2
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    loaded = ctranslate2.Generator(
        str(WORK / "ctranslate2"), compute_type="float32", intra_threads=os.process_cpu_count()
    )

    def score():
        tokens = [[tokenizer.bos_token, *tokenizer.tokenize(text)] for text in read_lines(file)]
        return [
            sum(result.log_probs) for result in loaded.score_batch(tokens, max_batch_size=BATCH)
        ]

    return score


def plain_states(model, file):
    import torch
    import transformers

    tokenizer, network = (
        loader.from_pretrained(model)
        for loader in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    start = "" if tokenizer.mask_token else tokenizer.bos_token
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def read():
        with torch.inference_mode():
            for batch in _batches(sorted(read_lines(file), key=len), 64):
                inputs = tokenizer(
                    [start + text for text in batch], padding=True, return_tensors="pt"
                )
                network(**inputs, output_hidden_states=True).hidden_states[7].numpy()

    return read


def plain_recipe(batches):
    """Some batches of Hewitt and Manning's training, with its batch × n × n × rank differences."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    from benchmarks.ours import treebank_states
    from syntaxlab.probes.trainers import slabs

    vectors, groups, _ = treebank_states()
    sentences = list(slabs(vectors, groups, "distance", [], 1))
    matrix = torch.empty(vectors.shape[1], 128).uniform_(-0.05, 0.05).requires_grad_()
    optimiser = torch.optim.Adam([matrix], lr=0.001)
    torch.manual_seed(0)

    def train():
        for indices in torch.randperm(len(sentences)).split(20)[: int(batches)]:
            batch = [sentences[index] for index in indices]
            projected = (
                pad_sequence([sentence.states[0] for sentence in batch], batch_first=True) @ matrix
            )
            predicted = (projected[:, :, None] - projected[:, None]).pow(2).sum(-1)
            gold, lengths = torch.full_like(predicted, -1), [s.heads.shape[1] for s in batch]
            for row, (sentence, n) in enumerate(zip(batch, lengths, strict=True)):
                gold[row, :n, :n] = sentence.gold[0]
            errors = ((predicted - gold).abs() * (gold >= 0)).sum((1, 2))
            optimiser.zero_grad()
            (errors / torch.tensor(lengths) ** 2).mean().backward()
            optimiser.step()

    return train


def treesearch(query, *files):
    import treesearch

    return lambda: sum(
        1 for _ in treesearch.Treebank.from_files(list(files)).search(query, ordered=False)
    )


def _plain_sentences(file):
    """The comments and the words of each, unchecked."""
    comments, words = {}, []
    with Path(file).open(encoding="utf-8") as lines:
        for line in lines:
            if line[0] == "#":
                key, _, value = line[2:-1].partition(" = ")
                comments[key] = value
            elif line != "\n":
                cells = line.split("\t")
                if cells[0].isdigit():
                    words.append(cells)
            elif words:
                yield comments, words
                comments, words = {}, []


def plain_listing(file, out):
    def write():
        count = 0
        with Path(out).open("w", encoding="utf-8") as written:
            writer = csv.writer(written, lineterminator="\n")
            writer.writerow(["source", "sent_id", "text", "Y.upos"])
            for comments, words in _plain_sentences(file):
                text = re.sub(r"^'*[=+@-]", r"'\g<0>", comments["text"])
                start = [Path(file).name, comments["sent_id"], text]
                edges = sorted((int(w[6]), int(w[0]), w[3]) for w in words if w[6] != "0")
                writer.writerows([*start, tag] for _, _, tag in edges)
                count += len(edges)
        return count

    return write


def plain_first_triples(file, limit):
    triples = (
        own for _, words in _plain_sentences(file) for own in permutations([None, *words], 3)
    )
    return lambda: len(list(islice(triples, int(limit))))


def plain_shares(folder):
    from syntaxlab.corpus.ud.catalogue import language_of

    def count_both():
        found = {label: defaultdict(Counter) for label in ("obj", "case")}
        for file in Path(folder).glob("*/*.conllu"):
            language = language_of(file.parent.name.removeprefix("UD_")).name
            for _, words in _plain_sentences(file):
                for word in words:
                    if word[7] in found:
                        is_head_first = int(word[6]) < int(word[0])
                        found[word[7]][language]["Yes" if is_head_first else "No"] += 1
        return found

    return count_both


def udpipe(model, file):
    from ufal import udpipe

    def parse():
        loaded = udpipe.Model.load(model)
        pipeline = udpipe.Pipeline(loaded, "tokenize", "", "", "conllu")
        output = pipeline.process(Path(file).read_text("utf-8"))
        return sum(line[:1].isdigit() for line in output.splitlines())

    return parse


def plain_windows(name, file):
    """Windows of 1,024 tokens, with logits only where they are needed."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()

    def story_surprisals(words):
        pieces = tokenizer([" " * bool(n) + word for n, word in enumerate(words)])["input_ids"]
        ids, logprobs = [token for own in pieces for token in own], []
        while (first := len(logprobs)) < len(ids):
            begin = max(first - 512, 0)
            window = torch.tensor([tokenizer.bos_token_id, *ids[begin : begin + 1023]])
            wanted = window[first - begin + 1 :]
            logits = model(window[None, :-1], logits_to_keep=len(wanted), use_cache=False).logits[0]
            logprobs += logits.log_softmax(1)[range(len(wanted)), wanted].tolist()
        values = iter(logprobs)
        return [-sum(islice(values, len(own))) / math.log(2) for own in pieces]

    @torch.inference_mode()
    def read():
        stories = defaultdict(list)
        for row in csv.DictReader(read_lines(file), delimiter="\t"):
            stories[row["item"]].append(row["word"])
        return [value for words in stories.values() for value in story_surprisals(words)]

    return read
