"""The state files that loopctl reads and writes: a package for each format, and a registry of them."""
