"""`lmer` as users meet it: tables from files, and results that print and save."""
