"""Is the structure attested? A table of orders for each language, and its tests."""
