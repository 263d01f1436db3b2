"""The words and the JSON for what operations return."""
