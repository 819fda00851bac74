"""Joining a challenge."""
