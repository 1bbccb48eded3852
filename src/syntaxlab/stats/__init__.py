"""Statistical tests on tables."""
