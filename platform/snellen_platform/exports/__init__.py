"""A whole challenge as one zip, and back."""
