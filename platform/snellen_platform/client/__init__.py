"""A team's side of the API. It needs no Django, and no installation of its own."""
