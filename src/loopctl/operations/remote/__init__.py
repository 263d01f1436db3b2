"""The commands that name a remote, and that move loops to it and from it."""
