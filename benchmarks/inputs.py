"""Corpora for the benchmarks, made from the shared treebanks."""

import gzip
import os
import re
import shutil
from unittest import mock

from benchmarks.measure import SHARED, WORK


def treebank_text(*patterns):
    files = [file for pattern in patterns for file in sorted((SHARED / "data/ud").glob(pattern))]
    return "".join(gzip.decompress(file.read_bytes()).decode() for file in files)


def corpus_file(name, *patterns):
    """Without DEPS, empty nodes and MISC entries that lack a value, which treesearch rejects."""
    text = re.sub(r"(?m)^\d+\.\d+\t.*\n", "", treebank_text(*patterns))
    text = re.sub(r"(?m)^(\d+\t(?:[^\t\n]*\t){7})[^\t\n]*", r"\1_", text)
    text = re.sub(r"(?m)\t(?:[^\t\n]*\|)?[^\t\n=|]+(?:\|[^\t\n]*)?$(?<!\t_)", "\t_", text)
    (WORK / name).write_text(text, "utf-8")
    return WORK / name, len(re.findall(r"(?m)^\d+\t", text))


def large_corpus():
    # treesearch crashes on Russian-Taiga.
    return corpus_file("large.conllu", "UD_[!R]*/*.gz", "UD_Russian-[GP]*/*.gz")


def fresh(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def empty_cache():
    """The models stay, since they are in Hugging Face's."""
    return mock.patch.dict(os.environ, SYNTAXLAB_CACHE=str(fresh("cache")))


def copied(file, copies):
    """A file that is named twice is read once."""
    fresh("copies").mkdir()
    return [shutil.copy(file, WORK / "copies" / f"{n}.conllu") for n in range(copies)]
