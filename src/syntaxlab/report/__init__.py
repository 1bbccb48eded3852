"""Pages, figures and tables, drawn from a saved run."""
