"""Parsing only what a request needs, and checking a parser."""

import re

from benchmarks.inputs import empty_cache, fresh, treebank_text
from benchmarks.measure import ROOT, WORK, command, write_lines
from benchmarks.rows import row

RARE = 'pattern { M [form="ako"|"Ako"]; V -[mark]-> M }'
ORDERS = "pattern { V -[aux]-> A; V -[obj]-> O }"


def parser():
    return f"spacy:{next((ROOT / '.spacy-models').glob('**/hr_core_news_md/'))}"


def serbian(copies):
    texts = re.findall(r"(?m)^# text = (.*)$", treebank_text("UD_Serbian-SET/*.gz"))
    paragraphs = [" ".join(texts[start : start + 5]) + "\n" for start in range(0, len(texts), 5)]
    return write_lines("serbian.txt", paragraphs * copies)


def where():
    for copies in (1, 40):
        parse = ["parse", serbian(copies), "--parser", parser(), "--json", "--out"]
        whole = command(*parse, fresh("whole"))
        screened = command(*parse, fresh("screened"), "--where", RARE)
        counts = [
            command("count", RARE, WORK / store, "--key", "V.lemma").result
            for store in ("whole", "screened")
        ]
        assert counts[0] == counts[1]
        words = int(re.search(r'"words": (\d+)', whole.result)[1])
        row(
            "`parse --where` a rare word", f"{words:,} words", "command", screened, "`parse`", whole
        )


def checks():
    common = ["--parser", parser(), "--key", "A#V#O"]
    for name in ("accuracy", "confirm"):
        with empty_cache():
            row(
                f"`{name}`",
                "Serbian-SET",
                "command",
                command(name, ORDERS, "ud:Serbian-SET", *common),
            )
