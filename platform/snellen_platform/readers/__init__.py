"""Reader studies: people answer a round's cases, and models are compared with them."""
