"""Entries made of other entries' stored predictions."""
