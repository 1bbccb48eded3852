"""A study: its file, its run, and the built-in ones."""
