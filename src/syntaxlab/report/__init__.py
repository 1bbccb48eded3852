"""A saved run, and the pages, figures and tables drawn from it."""
