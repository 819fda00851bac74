"""Joining and leaving a challenge, in any role."""
