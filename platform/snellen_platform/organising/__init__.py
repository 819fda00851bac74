"""What an organiser does. Each act is a plain function, which pages and the API both call."""
