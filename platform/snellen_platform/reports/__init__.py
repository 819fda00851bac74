"""A round's results as a paper's tables, figures and methods."""
