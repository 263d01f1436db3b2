"""A reader for each family of plan files, which turns a parsed file into a `Plan`."""
