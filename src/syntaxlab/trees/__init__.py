"""Sentences, CoNLL-U, SUD and word order."""
