"""Landing a loop's work on its base. plan.py only reads, and merge.py takes the steps in order."""
