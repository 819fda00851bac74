"""Challenges, their data and their schedule, and who may see what."""
