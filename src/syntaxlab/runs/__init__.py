"""The saved record of a study's run."""
