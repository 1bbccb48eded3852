"""The tasks: each is a library call, with its result in the form that the page shows."""
