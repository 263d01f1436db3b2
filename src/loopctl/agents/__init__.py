"""The coding agents that loopctl drives: a package for each, found through `registry`."""
