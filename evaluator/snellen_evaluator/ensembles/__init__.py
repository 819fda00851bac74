"""Several entries' answers made into one, and what that gains."""
