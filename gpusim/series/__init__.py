"""Series with their names and times."""
