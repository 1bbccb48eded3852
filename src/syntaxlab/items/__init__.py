"""Sentences in conditions, and their sources: sheets, published sets, templates and matches."""
