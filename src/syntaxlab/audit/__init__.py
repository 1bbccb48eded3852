"""Review of a sample of matches: drawing it, reading its labels, and correcting a count."""
