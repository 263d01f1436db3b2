"""Name what is wrong with a worktree. Everything here only reads."""
