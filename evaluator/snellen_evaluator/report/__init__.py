"""A challenge paper's tables, figures and methods, from one evaluation."""
