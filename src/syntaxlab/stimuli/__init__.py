"""Sentences made or read for an experiment."""
