"""The REST API and its tokens. Routes call the functions that pages call."""
