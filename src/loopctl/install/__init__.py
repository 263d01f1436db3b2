"""Installing and removing hooks, and proving that they work."""
