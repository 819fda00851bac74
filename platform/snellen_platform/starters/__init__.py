"""A kit for each task, from which a team can submit at once."""
