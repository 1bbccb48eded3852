"""R's model formulas, and the columns that R would build from them."""
