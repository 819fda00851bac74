"""Uploads, and the runs that turn them into entries."""
