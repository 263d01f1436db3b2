"""The plans that `start` takes: one model of a plan and its tasks, and a reader for each family of files."""
