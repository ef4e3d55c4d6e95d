"""What a run on a table writes for people to read."""
