"""Does a model encode it? A structural probe's distances between words, by condition."""
