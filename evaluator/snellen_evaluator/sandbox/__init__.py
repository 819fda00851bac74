"""Runs a team's model in a container that holds images and never labels."""
