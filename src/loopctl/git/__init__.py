"""Running git, and reading and changing what it stores."""
