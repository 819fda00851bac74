"""The arithmetic of each metric, on plain arrays. docs/statistics.md defines them."""
