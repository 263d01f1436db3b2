"""The families of plans that are written in Markdown."""
