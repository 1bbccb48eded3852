"""Language models: scores and hidden states."""
