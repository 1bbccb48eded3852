"""Does a model prefer it? Log-probabilities of items in conditions."""
