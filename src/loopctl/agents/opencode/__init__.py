"""All that is particular to OpenCode."""
