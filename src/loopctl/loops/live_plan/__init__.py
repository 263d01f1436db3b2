"""Keeping a loop in step with the plan file that it was started from."""
