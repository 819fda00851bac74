"""Running an installation: its start, health, backups and clean-up."""
