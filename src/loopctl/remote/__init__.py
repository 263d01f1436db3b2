"""Share loops through a git remote: one ref for each holds both its lease and its work."""
