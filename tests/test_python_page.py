"""The examples in docs/python.md run."""

import re

from helpers import ROOT


def test_the_examples_run(shared):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert names["found"].words == ["The", "keys", "are", "here", "."]
    assert names["found"].states.shape == (2, 5, 768)
