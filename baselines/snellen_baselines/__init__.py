"""Baseline models, from training to a packaged submission."""
