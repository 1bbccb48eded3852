"""What the fuzzer starts from, and what it has found."""

import pytest
from fuzz import PARSERS

from syntaxlab import InputError


@pytest.mark.parametrize("name", PARSERS)
def test_the_seeds_are_valid(name):
    read, seeds = PARSERS[name]
    for seed in seeds:
        assert read(seed.encode()) is not None


@pytest.mark.parametrize(("name", "text"), [("predictions", "[a=" + "`" * 4000 + " > 5")])
def test_what_it_found_is_refused(name, text):
    with pytest.raises(InputError):
        PARSERS[name][0](text.encode())
