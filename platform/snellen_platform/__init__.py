"""The web platform, its workers and the `snellen` command."""
