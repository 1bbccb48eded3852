"""Signed contrasts on any analysis' table, and their verdicts."""
