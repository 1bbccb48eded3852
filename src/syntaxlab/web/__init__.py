"""The workbench: a local server, and the worker processes that answer for it."""
