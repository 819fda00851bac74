"""Zhang et al.'s comparison: several ways to start a classifier, on one split."""
