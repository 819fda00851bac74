"""Self-supervised pre-training. A method is one module, and one line in `methods.METHODS`."""
