"""Create, diagnose, repair and remove git worktrees."""
