"""The kinds of evidence that a study can ask for."""
