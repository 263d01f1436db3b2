"""One module for each command, with its arguments and its help."""
