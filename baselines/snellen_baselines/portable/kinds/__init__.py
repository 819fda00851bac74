"""One module per task kind, named after it, with a class of the same name."""
