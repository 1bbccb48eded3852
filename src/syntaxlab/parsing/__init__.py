"""Parsing for a request, and what a parser's errors do to its counts."""

DEFAULT_MAX_WORDS = 40
