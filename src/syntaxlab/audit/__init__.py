"""Review of a sample of matches."""
