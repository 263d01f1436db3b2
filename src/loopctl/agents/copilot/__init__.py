"""All that is particular to GitHub Copilot CLI."""
