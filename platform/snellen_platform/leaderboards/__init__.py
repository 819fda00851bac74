"""Entries, their scores and their ranks."""
