"""Loops: their state files in each format, loopctl's record of them, and finding, changing and saving both."""
